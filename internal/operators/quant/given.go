package quant

import (
	"fmt"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// given applies a formula to its first input with the scales in its second. A third input is a
// further factor for dequantising.
type given struct {
	formula formula
	axis    int
}

var (
	_ op.Describer      = given{}
	_ op.LayoutChanger  = given{}
	_ op.Overwriter     = given{}
	_ op.SampleSplitter = given{}
	_ op.Streamer       = given{}
)

func attachGiven(a *op.Attacher, f formula, axis int, scale, out string) op.Operator {
	a.Input("X")
	a.Input(scale)
	a.Output(out)
	return given{f, axis}
}

func checkAxis(x *op.Tensor, axis int) error {
	if axis >= x.Rank() {
		return op.ShapeErrorf("the channel axis %d is out of range for rank %d", axis, x.Rank())
	}
	return nil
}

func (g given) Infer(in, out []*op.Tensor) error {
	if err := checkAxis(in[0], g.axis); err != nil {
		return err
	}
	want, _ := channelsOf(in[0], g.axis)
	for _, scales := range in[1:] {
		if scales.DType != tensor.Float32 {
			return op.TypeErrorf("the scales are %v, want float32", scales.DType)
		}
		if scales.Len() != want {
			return op.ShapeErrorf("got %d scales, want %d", scales.Len(), want)
		}
		want = 1
	}
	out[0].SetLike(in[0])
	out[0].DType = tensor.Float32
	return nil
}

func (g given) checkScales(scales []float32) error {
	if i := slices.IndexFunc(scales, func(s float32) bool { return s < 0 }); i >= 0 && g.formula.top != 0 {
		return fmt.Errorf("the scale %v is negative", scales[i])
	}
	return nil
}

func (g given) Run(c *compute.Context, in, out []*op.Tensor) error {
	if err := g.checkScales(in[1].Float32s()); err != nil {
		return err
	}
	var factor []float32
	if len(in) > 2 {
		factor = in[2].Float32s()
	}
	s := sweep{recipe: g.formula.recipe(c, in[1].Float32s(), factor), dst: out[0].Float32s()}
	s.src = asFloat32(in[0], s.dst)
	s.channels, s.inner = channelsOf(in[0], g.axis)
	s.inParallel(c)
	return nil
}

// asFloat32 returns the elements of x, converted into room if they are integers.
func asFloat32(x *op.Tensor, room []float32) []float32 {
	switch x.DType {
	case tensor.Int8:
		return widen(room, op.Data[int8](x))
	case tensor.Uint8:
		return widen(room, x.Data)
	case tensor.Int16:
		return widen(room, op.Data[int16](x))
	case tensor.Int32:
		return widen(room, op.Data[int32](x))
	default:
		return x.Float32s()
	}
}

func widen[T op.Integer](dst []float32, src []T) []float32 {
	for i, level := range src {
		dst[i] = float32(level)
	}
	return dst
}

// Meaning gives none for scales by channel.
func (g given) Meaning() op.Meaning {
	f := g.formula
	switch {
	case g.axis != perTensor:
		return nil
	case f.top == 0:
		return op.Dequantizer(func(constants []*op.Tensor) (float32, bool) {
			scale, ok := onlyScale(constants)
			return scale / f.divisor, ok
		})
	}
	return op.Quantizer(func(constants []*op.Tensor) (op.Grid, bool) {
		scale, ok := onlyScale(constants)
		grid := op.Grid{Step: scale / f.top, Unit: 1, Lowest: -int(f.top), Highest: int(f.top)}
		if f.tiesAway {
			grid.Gain = f.top * inverse(scale)
		} else {
			grid.Lowest--
		}
		if f.divisor != 0 {
			grid.Unit = scale / f.divisor
		}
		return grid, ok
	})
}

func onlyScale(constants []*op.Tensor) (scale float32, ok bool) {
	if t := constants[1]; len(constants) == 2 && t != nil && t.DType == tensor.Float32 && t.Len() == 1 {
		return t.Float32s()[0], true
	}
	return 0, false
}

var firstInput = []int{0}

func (given) MayOverwrite(input int) bool { return input == 0 }

func (g given) SplitInputs(in, out []*op.Tensor) []int {
	if g.axis == 0 || in[0].Rank() == 0 {
		return nil
	}
	return firstInput
}

func (g given) ChannelsLast() (op.Layout, bool) {
	switch g.axis {
	case perTensor:
	case 1:
		g.axis = 3
	default:
		return op.Layout{}, false
	}
	return op.Layout{Operator: g, Maps: firstInput}, true
}

func (g given) Stream(in, out []*op.Tensor) *op.Stream {
	x := in[0]
	switch {
	case x.DType != tensor.Float32 || x.Rank() != 4 || x.Shape[0] != 1 || x.Len() == 0:
		return nil
	case g.axis != perTensor && g.axis != 3:
		return nil
	case !in[1].Known() || g.checkScales(in[1].Float32s()) != nil:
		return nil
	}
	channels, inner := channelsOf(x, g.axis)
	return &op.Stream{
		Reads: []func(lo, hi int) (int, int){op.SameRows},
		Cost:  x.Shape[2] * x.Shape[3] * elementCost,
		Run: func(c *compute.Context, in []op.Band, out op.Band) {
			defer c.Release(c.Mark())
			var factor []float32
			if len(in) > 2 {
				factor = in[2].Data
			}
			s := sweep{g.formula.recipe(c, in[1].Data, factor), out.Data, in[0].Data, channels, inner}
			s.cover(c.Kernels, 0, len(out.Data))
		},
	}
}
