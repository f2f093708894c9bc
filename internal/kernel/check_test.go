package kernel

import (
	"math"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
)

func floats(n int) []float32 { return make([]float32, n) }

func bytes(n int) []byte { return make([]byte, n) }

func ints(n int) []int32 { return make([]int32, n) }

func fullEpilogue(cols, output int) Epilogue {
	return Epilogue{Bias: floats(cols), Residual: floats(output), Scale: floats(cols), Shift: floats(cols)}
}

var (
	window = Window{
		InH: 3, InW: 4, OutH: 2, OutW: 2, Channels: 5, KernelH: 2, KernelW: 3,
		StrideH: 1, StrideW: 1, DilationH: 1, DilationW: 1,
	}
	rows    = Lines{Count: 3, Len: 4, Stride: 5}
	columns = Lines{Count: 3, Len: 4, Stride: 5, Columns: true}
)

// examples are valid arguments in which no buffer has an element to spare.
var examples = []any{
	Pack{Dst: floats(24), Src: floats(17), Depth: 3, Cols: 5, SrcRow: 6, SrcCol: 1},
	Pack{Dst: floats(24), Src: floats(19), Depth: 3, Cols: 5, SrcRow: 1, SrcCol: 4},
	Gemm{
		A: floats(37), B: floats(106), C: floats(37), Rows: 3, Cols: 5, ARow: 4, CRow: 6,
		Taps: []int32{7, 0}, Run: 2, BDepth: 7, BFirst: 3, Epilogue: fullEpilogue(5, 37),
		Batch: 2, ABatch: 20, BBatch: 50, CBatch: 20,
	},
	Balance{Dst: floats(20), Src: floats(14), Weights: floats(4), Rows: 3, Depth: 4, DstRow: 7, SrcRow: 5},
	PairedGemm{
		A: floats(20), B: floats(32), C: floats(17), Offsets: floats(8), Factors: floats(8),
		Rows: 3, Cols: 5, Depth: 4, ARow: 7, CRow: 6, Epilogue: fullEpilogue(5, 17),
	},
	Quantize{Dst: bytes(80), Src: floats(14), Weights: floats(4), Rows: 3, Depth: 4, DstRow: 28, SrcRow: 5},
	IntegerGemm{
		A: bytes(80), B: make([]int8, 128), C: floats(17), Sums: ints(8), Steps: floats(8), Dot: DotMixed,
		Rows: 3, Cols: 5, Depth: 16, ARow: 28, CRow: 6, Epilogue: fullEpilogue(5, 17),
	},
	Depthwise{Dst: floats(20), Src: floats(60), Weights: floats(30), Window: window, Epilogue: fullEpilogue(5, 20)},
	Pool{Dst: floats(20), Src: floats(60), Window: window},
	WinogradInput{Dst: floats(252), Src: floats(60), InH: 4, InW: 5, Channels: 3, Tiles: 2, DstPoint: 7, DstTile: 4},
	WinogradOutput{
		Dst: floats(49), Src: floats(252), Rows: 2, Cols: 5, Channels: 3, SrcPoint: 7, SrcTile: 4,
		DstRow: 30, DstPixel: 4, Epilogue: fullEpilogue(3, 49),
	},
	Resample{Dst: floats(6), Src: floats(15), Index: []int32{0, 4, 1, 2}, Weights: floats(4), Taps: 2, Cols: 3},
	Apply{Dst: floats(14), Src: floats(16), Rows: 3, Cols: 4, DstRow: 5, SrcRow: 6, Epilogue: fullEpilogue(4, 14)},
	Binary{Dst: floats(14), A: floats(16), B: floats(5), Rows: 3, Cols: 4, DstRow: 5, ARow: 6, ACol: 1, BRow: 2},
	Binary{Dst: floats(14), A: floats(1), B: floats(4), Rows: 3, Cols: 4, DstRow: 5, BCol: 1},
	Reduce{Dst: floats(3), Src: floats(14), Lines: rows},
	Reduce{Dst: floats(3), Src: floats(18), Lines: columns},
	Arg{Dst32: make([]int32, 3), Src: floats(14), Lines: rows},
	Arg{Dst64: make([]int64, 3), Src: floats(18), Lines: columns},
	Softmax{Dst: floats(14), Src: floats(14), Lines: rows},
	Softmax{Dst: floats(18), Src: floats(18), Lines: columns},
	LayerNorm{Dst: floats(12), Src: floats(12), Scale: floats(4), Shift: floats(4), Rows: 3, Cols: 4},
	LSTMCell{Hidden: floats(14), Cell: floats(12), Gates: floats(48), Rows: 3, Size: 4, HiddenRow: 5},
	Copy{Dst: floats(14), Src: floats(16), Rows: 3, Cols: 4, DstRow: 5, SrcRow: 6},
	Transpose{Dst: floats(18), Src: floats(16), Rows: 3, Cols: 4, DstRow: 5, SrcRow: 6},
	Interleave{Dst: floats(24), Src: floats(24), Rows: 3, Half: 4},
	Cast{Dst: bytes(24), Src: bytes(12), To: Int64, From: Float32, Count: 3},
	Conjugate{Dst: make([]byte, 16), Src: make([]byte, 16), Size: 8},
	Fill{Dst: make([]byte, 1)},
	InverseDCT{Dst: bytes(135), Src: make([]int16, 128), Quant: make([]int16, 64), Blocks: 2, DstRow: 17},
	Upsample{Dst: bytes(8), NearRow: bytes(4), FarRow: bytes(4), Cols: 4},
	YCbCr{Dst: bytes(12), Y: bytes(4), Cb: bytes(4), Cr: bytes(4), Cols: 4},
	FilterRow{Dst: ints(12), Src: bytes(15), First: ints(4), Weights: ints(8), Cols: 4, SrcCols: 5, Taps: 2},
	BlendRows{Dst: bytes(4), Src: ints(11), Taps: []int32{7, 0}, Weights: ints(2), Cols: 4},
	Remap{
		Dst: bytes(12), Src: bytes(20), Points: ints(8), Weights: make([]int16, RemapWeights),
		Cols: 4, SrcRows: 3, SrcCols: 2, SrcRow: 7,
	},
	SplitPixels{Dst: floats(33), Src: bytes(25), Rows: 2, Cols: 4, DstRow: 5, SrcRow: 13, Plane: 12},
}

// submit passes arguments to the method of their name, on a backend whose kernels do nothing.
// It returns what reached the kernels, and the message of any panic.
func submit(args any) (reached []any, refusal string) {
	table := &Table{Lanes: 4, PanelVectors: 2, MaxPanelVectors: 3, Dots: []Dot{DotMixed}}
	for field, function := range reflect.ValueOf(&table.Funcs).Elem().Fields() {
		function.Set(reflect.MakeFunc(field.Type, func(in []reflect.Value) []reflect.Value {
			reached = append(reached, in[0].Interface())
			return nil
		}))
	}
	defer func() {
		if value := recover(); value != nil {
			refusal = value.(string)
		}
	}()
	value := reflect.ValueOf(args)
	reflect.ValueOf(table).MethodByName(value.Type().Name()).Call([]reflect.Value{value})
	return reached, ""
}

func assertRefused(t *testing.T, args any, why string) {
	t.Helper()
	reached, refusal := submit(args)
	assert.Empty(t, reached, "%T with %s", args, why)
	assert.Regexp(t, "^kernel: ", refusal, "%T with %s", args, why)
}

// vary calls change on each field of each example, in a copy, and then check if it was changed.
func vary(change func(name string, field reflect.Value) bool, check func(args any, name string)) {
	for _, example := range examples {
		args := reflect.New(reflect.TypeOf(example)).Elem()
		var visit func(parent reflect.Value)
		visit = func(parent reflect.Value) {
			for field, value := range parent.Fields() {
				args.Set(reflect.ValueOf(example))
				if value.Kind() == reflect.Struct {
					visit(value)
				} else if change(field.Name, value) {
					check(args.Interface(), field.Name)
				}
			}
		}
		visit(args)
	}
}

func TestEveryKernelAcceptsExactBuffers(t *testing.T) {
	covered := map[string]bool{}
	for _, args := range examples {
		reached, refusal := submit(args)
		assert.Empty(t, refusal)
		assert.Equal(t, []any{args}, reached)
		covered[reflect.TypeOf(args).Name()] = true
	}
	for field := range reflect.TypeFor[Funcs]().Fields() {
		assert.Contains(t, covered, field.Name)
	}
}

func TestShortBuffersAreRefused(t *testing.T) {
	vary(func(name string, field reflect.Value) bool {
		if field.Kind() != reflect.Slice || field.Len() == 0 || name == "Taps" {
			return false
		}
		field.SetLen(field.Len() - 1)
		return true
	}, func(args any, name string) {
		if _, sizedByBuffer := args.(Fill); !sizedByBuffer {
			assertRefused(t, args, "a short "+name)
		}
	})
}

func TestNegativeAndOverflowingSizesAreRefused(t *testing.T) {
	unbounded := map[string]bool{"CountTop": true, "CountBottom": true, "CountLeft": true, "CountRight": true, "Low": true, "High": true}
	for _, size := range []int64{math.MinInt, math.MaxInt, math.MaxInt/2 + 2} {
		vary(func(name string, field reflect.Value) bool {
			if !field.CanInt() || unbounded[name] || name == "Batch" && size < 0 {
				return false
			}
			if field.OverflowInt(size) {
				field.SetInt(size >> 32)
			} else {
				field.SetInt(size)
			}
			return true
		}, func(args any, name string) { assertRefused(t, args, "an extreme "+name) })
	}
}

func TestMalformedArgumentsAreRefused(t *testing.T) {
	data := floats(1000)
	dilated := window
	dilated.DilationW = 2
	for why, args := range map[string]any{
		"no stride of 1":     Pack{Dst: data, Src: data, Depth: 2, Cols: 2, SrcRow: 4, SrcCol: 2},
		"a negative tap":     Gemm{A: data, B: data, C: data, Rows: 1, Cols: 1, Taps: []int32{-1}, Run: 1, BDepth: 1},
		"no depth":           Gemm{A: data, B: data, C: data, Rows: 1, Cols: 1, BDepth: 1},
		"rows beyond B":      Gemm{A: data, B: data, C: data, Rows: 1, Cols: 1, Run: 2, BFirst: 1, BDepth: 2},
		"folding four lanes": Gemm{A: data, B: data, C: data, Rows: 1, Cols: 6, Run: 4, BDepth: 4, Folded: true},
		"dilation":           Pool{Dst: data, Src: data, Window: dilated},
		"five rows":          WinogradOutput{Dst: data, Src: data, Rows: 5, Cols: 1, Channels: 1},
		"three taps":         Resample{Dst: data, Src: data, Index: []int32{0, 0, 0}, Weights: data, Taps: 3, Cols: 1},
		"a negative index":   Resample{Dst: data, Src: data, Index: []int32{-1}, Taps: 1, Cols: 1},
		"a scale alone":      Apply{Dst: data, Src: data, Rows: 1, Cols: 1, Epilogue: Epilogue{Scale: data}},
		"a column stride":    Binary{Dst: data, A: data, B: data, Rows: 1, Cols: 2, ACol: 2},
		"a product":          Reduce{Op: Mul, Dst: data, Src: data, Lines: rows},
		"an empty line":      Softmax{Dst: data, Src: data, Lines: Lines{Count: 1}},
		"nowhere for output": Arg{Src: data, Lines: rows},
	} {
		assertRefused(t, args, why)
	}
}

func TestEmptyProblemsReachNoKernel(t *testing.T) {
	for field := range reflect.TypeFor[Funcs]().Fields() {
		reached, refusal := submit(reflect.Zero(field.Type.In(0)).Interface())
		assert.Empty(t, reached, field.Name)
		assert.Empty(t, refusal, field.Name)
	}
}

func TestProducersAreGivenOnlyCheapActivations(t *testing.T) {
	vary(func(name string, field reflect.Value) bool {
		if name == "Kind" {
			field.SetInt(int64(Tanh))
		}
		return name == "Kind"
	}, func(args any, _ string) {
		if _, ok := args.(Apply); ok {
			return
		}
		reached, _ := submit(args)
		if !assert.Greater(t, len(reached), 1, "%T", args) {
			return
		}
		first := reflect.ValueOf(reached[0]).FieldByName("Epilogue").Interface().(Epilogue)
		assert.Equal(t, Epilogue{Bias: first.Bias, Residual: first.Residual}, first, "%T", args)
		assert.Equal(t, Tanh, reached[1].(Apply).Epilogue.Activation.Kind, "%T", args)
	})
}
