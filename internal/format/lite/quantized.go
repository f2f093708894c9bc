package lite

import (
	"maps"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/format/paddle"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// Quantised files run on the operators of Paddle's own quantised models. A scale in the file is
// the step between levels, where theirs is the magnitude of the highest.

func isQuantized(v graph.Value) bool { return v.DType == tensor.Int8 || v.DType == tensor.Int16 }

// scales adds a parameter that holds steps as Paddle's scales.
func (l *lowering) scales(steps []float64, bits int64) []string {
	scales := make([]float32, len(steps))
	for i, step := range steps {
		scales[i] = float32(step * float64(int(1)<<(bits-1)-1))
	}
	v := graph.Value{Name: l.newName(), DType: tensor.Float32, Shape: tensor.Shape{len(scales)}}
	v.Const, _ = tensor.New(scales, len(scales)) // The shape is the slice's own.
	l.parameters[v.Name] = v
	return []string{v.Name}
}

// stepsOf returns the first of some attributes that holds steps.
func stepsOf(op paddle.Op, names ...string) []float64 {
	for _, name := range names {
		switch steps := op.Attrs[name].(type) {
		case float64:
			return []float64{steps}
		case []float64:
			return steps
		}
	}
	return nil
}

// dequantizeWeights starts the program with an operator for each quantised weight. Where several operators
// share one, only the first may have its steps.
func (l *lowering) dequantizeWeights(desc programDesc) {
	for _, op := range slices.Concat(desc.blocks...) {
		for _, slot := range slices.Sorted(maps.Keys(op.Inputs)) {
			for _, name := range op.Inputs[slot] {
				if !isQuantized(l.parameters[name]) {
					continue
				}
				weight := l.parameters[name]
				if steps := stepsOf(op, name+"_quant_scale"); len(steps) > 0 {
					l.dequantize(weight, steps, channelAxis(op.Type, len(weight.Shape), false)) // It heeds no transposition.
				} else if steps := stepsOf(op, slot+"0_scale", name+"_scale", "weight_scale"); len(steps) > 0 {
					transposed := op.Attrs["transpose_Y"] == true || op.Attrs["trans_y"] == true
					l.dequantize(weight, steps, channelAxis(op.Type, len(weight.Shape), transposed))
				}
			}
		}
	}
}

// channelAxis returns the axis of a weight along which the operator's results lie.
func channelAxis(kind string, rank int, transposed bool) int {
	switch {
	case rank < 2, kind == "conv2d", kind == "depthwise_conv2d":
		return 0
	case transposed:
		return rank - 2
	case strings.HasSuffix(kind, "conv2d_transpose"):
		return 1
	}
	return rank - 1
}

// dequantize moves a weight's levels to a new name, and computes the old one from them.
func (l *lowering) dequantize(levels graph.Value, steps []float64, axis int) {
	name, bits := levels.Name, int64(8*levels.DType.Size())
	levels.Name = l.newName()
	l.parameters[levels.Name] = levels
	delete(l.parameters, name)
	if slices.Min(steps) == slices.Max(steps) {
		steps, axis = steps[:1], -1
	}
	l.block.Ops = append(l.block.Ops, paddle.Op{
		Type:    "dequantize_linear",
		Inputs:  paddle.Slots{"X": {levels.Name}, "Scale": l.scales(steps, bits)},
		Outputs: paddle.Slots{"Y": {name}},
		Attrs:   graph.Attrs{"quant_axis": int64(axis), "bit_length": bits},
	})
}

// round adds the step that stands for a conversion to int8.
func (c *chain) round(steps []float64) {
	if len(steps) != 1 {
		c.refuse("%d scales for an int8 result", len(steps))
		return
	}
	c.then("fake_quantize_dequantize_moving_average_abs_max", graph.Attrs{"is_test": true}, paddle.Slots{"InScale": c.scales(steps, 8)})
}

func (c *chain) roundOutput() {
	names := []string{"Output0_scale", "Out0_scale", "output_scale"}
	for _, result := range c.steps[len(c.steps)-1].Outputs[c.output] {
		names = append(names, result+"_scale")
	}
	c.round(stepsOf(c.op, names...))
}

// calibrate lowers a cast that the optimiser put between kernels of different types. Only one to int8 is kept:
// without the others, each operator gets the type that it had in Paddle.
func (c *chain) calibrate(alias string) {
	c.alias(c.op.Inputs["Input"], c.op.Outputs["Out"])
	switch from, to, ok := strings.Cut(alias, "_to_"); {
	case to == "int8" && (from == "fp32" || from == "fp16"):
		c.round(stepsOf(c.op, "scale"))
	case to == "int8" || !ok:
		c.refuse("kernel %s", alias)
	}
}
