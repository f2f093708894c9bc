package passes

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/quant"
	"github.com/tholepin/thole/tensor"
)

// fuseQuantizers makes a grid of each way in which a model rounds a whole tensor to one step.
func fuseQuantizers(e *editor) {
	retyped := false
	for _, node := range e.Nodes {
		switch {
		case !hasOneOutput(node):
		case isCast(node):
			e.fuseCasts(node)
		case combines(node, kernel.Mul):
			retyped = e.fuseMeasured(node) || retyped
		default:
			e.fuseQuantizer(node)
		}
	}
	mergeGrids(e)
	if retyped {
		foldConstants(e)
	}
}

// rounder returns the node that rounds to a grid.
func rounder(grid op.Grid, out *graph.Value, in ...*graph.Value) op.Node {
	return op.Node{Name: "quantize", Operator: quant.Rounder(grid), In: in, Out: []*graph.Value{out}, Types: []tensor.DType{tensor.Float32}}
}

// usable reports whether the grid has levels as op.Grid requires, and numbers that float32 can invert and multiply.
func usable(grid op.Grid) bool {
	const far = 0x1p60
	return math.MinInt16 <= grid.Lowest && grid.Lowest <= 0 && 0 <= grid.Highest && grid.Highest <= math.MaxInt16 &&
		min(grid.Step, grid.Unit) > 1/far && max(grid.Step, grid.Unit) < far
}

func dequantizerOf(node *op.Node) (step float32, ok bool) {
	if dequantizer, ok := op.MeaningOf[op.Dequantizer](node); ok {
		return dequantizer(constantsOf(node))
	}
	return 0, false
}

// fuseQuantizer takes one of Paddle's, with the dequantiser that may follow it. One that no product or convolution
// reads keeps Paddle's order of operations.
func (e *editor) fuseQuantizer(node *op.Node) {
	quantizer, ok := op.MeaningOf[op.Quantizer](node)
	if !ok {
		return
	}
	grid, ok := quantizer(constantsOf(node))
	last, next := node, e.onlyReader(node.Out[0])
	if step, follows := dequantizerOf(next); follows {
		last, grid.Unit = next, grid.Unit*step
	}
	if ok && usable(grid) && slices.ContainsFunc(e.readers[last.Out[0]], isProducer) {
		*last = rounder(grid, last.Out[0], node.In[0])
	}
}

func isProducer(node *op.Node) bool {
	if node == nil {
		return false
	}
	_, ok := node.Operator.(op.Producer)
	return ok
}

// isCast reports whether node changes the type of its only input, and would change nothing if it kept the type.
func isCast(node *op.Node) bool {
	if node == nil || len(node.In) != 1 || node.In[0] == nil || !hasOneOutput(node) || node.In[0].DType == node.Out[0].DType {
		return false
	}
	elementwise, ok := node.Operator.(interface {
		op.Overwriter
		op.Viewer
	})
	same := []*op.Tensor{{DType: node.Out[0].DType}}
	return ok && elementwise.IsView(same, same)
}

// uncast returns the input of the cast that writes value, or nil.
func (e *editor) uncast(value *graph.Value) *graph.Value {
	if node := e.writer[value]; isCast(node) {
		return node.In[0]
	}
	return nil
}

// levels is clamp(round(x/step) + zero, lowest, highest), as an integer type that holds it. zero may be nil.
type levels struct {
	x, step, zero   *graph.Value
	lowest, highest int
}

var integerRanges = map[tensor.DType][2]float32{
	tensor.Uint8: {0, math.MaxUint8}, tensor.Int8: {math.MinInt8, math.MaxInt8},
	tensor.Uint16: {0, math.MaxUint16}, tensor.Int16: {math.MinInt16, math.MaxInt16},
}

// levelsOf matches ONNX's quantisers. The value may be nil.
func (e *editor) levelsOf(value *graph.Value) (l levels, ok bool) {
	clip := e.writer[e.uncast(value)]
	clamp, ok := op.MeaningOf[op.Activation](clip)
	if !ok || clamp.Kind != kernel.Clamp || clamp.Alpha == clamp.Beta || integerRanges[value.DType] != [2]float32{clamp.Alpha, clamp.Beta} {
		return l, false
	}
	l.lowest, l.highest = int(clamp.Alpha), int(clamp.Beta)
	round := e.writer[clip.In[0]]
	if rounded, zero, ok := operands(round, kernel.Add); ok {
		round, l.zero = e.writer[rounded], zero
	}
	if activation, ok := op.MeaningOf[op.Activation](round); !ok || activation.Kind != kernel.RoundEven {
		return l, false
	}
	l.x, l.step, ok = operands(e.writer[round.In[0]], kernel.Div)
	return l, ok && l.x.DType == tensor.Float32
}

// scalarOf returns the number in a float32 constant of rank 0, or NaN.
func scalarOf(value *graph.Value) float32 {
	if value.Const != nil && len(value.Const.Shape()) == 0 {
		if numbers, err := tensor.Data[float32](value.Const); err == nil {
			return numbers[0]
		}
	}
	return float32(math.NaN())
}

// fuseCasts takes ONNX's QuantizeLinear and DequantizeLinear, from the cast that starts the second.
func (e *editor) fuseCasts(cast *op.Node) {
	l, ok := e.levelsOf(cast.In[0])
	if !ok || cast.Out[0].DType != tensor.Float32 {
		return
	}
	last, zero := cast, float32(0)
	if l.zero != nil {
		last, zero = e.onlyReader(cast.Out[0]), scalarOf(l.zero)
		if _, again, ok := operands(last, kernel.Sub); !ok || scalarOf(again) != zero || float32(int32(zero)) != zero {
			return
		}
	}
	last = e.onlyReader(last.Out[0])
	if _, unit, ok := operands(last, kernel.Mul); ok {
		grid := op.Grid{Step: scalarOf(l.step), Unit: scalarOf(unit), Lowest: l.lowest - int(zero), Highest: l.highest - int(zero)}
		if usable(grid) {
			*last = rounder(grid, last.Out[0], l.x)
		}
	}
}

// fuseMeasured takes ONNX's dynamic form, float32(product(levels - zero, weights)) * (step * constant), from its last
// node. It becomes product(grid, weights) * constant, in float32.
func (e *editor) fuseMeasured(last *op.Node) bool {
	m := match{editor: e}
	sums, both := last.In[0], last.In[1]
	step, constant, ok := operands(e.writer[both], kernel.Mul)
	if !ok || constant.Const == nil || sums.DType != tensor.Float32 {
		return false
	}
	cast := m.private(sums)
	if !isCast(cast) {
		return false
	}
	product := m.private(cast.In[0])
	if isCast(product) && product.Out[0].DType == tensor.Int32 { // A convolution sums in float64.
		product = m.private(product.In[0])
	}
	if !isProducer(product) || len(product.In) != 2 || product.In[1].Const == nil {
		return false
	}
	centring, weights := m.private(product.In[0]), product.In[1]
	wide, wideZero, ok := operands(centring, kernel.Sub)
	if !ok || wide.DType != tensor.Int32 && wide.DType != tensor.Float64 || weights.Const.DType() != wide.DType {
		return false
	}
	l, ok := e.levelsOf(e.uncast(wide))
	zero := e.uncast(wideZero)
	if !ok || l.step != step || l.highest != math.MaxUint8 || zero == nil || zero != e.uncast(l.zero) ||
		zero.DType != tensor.Uint8 || !isScalar(zero) || !isScalar(step) {
		return false
	}
	// The cast takes the product's place, and the product the cast's.
	rounded := &graph.Value{Name: l.x.Name, DType: tensor.Float32, Shape: l.x.Shape}
	floats := &graph.Value{Name: weights.Name, DType: tensor.Float32, Shape: weights.Shape}
	*centring, *cast = rounder(op.Grid{}, rounded, l.x, step, l.zero), *product
	cast.In, cast.Out = []*graph.Value{rounded, floats}, []*graph.Value{sums}
	*product = *newNode("cast", graph.Attrs{"out_dtype": tensor.Float32}, weights, floats)
	last.In[1] = constant
	return true
}

func isScalar(value *graph.Value) bool { return value.Shape != nil && len(value.Shape) == 0 }
