// Package quant holds the operators of quantised models, which hold their levels as float32. A scale is the
// magnitude that maps to the highest level. Since these operators round, each keeps Paddle's order
// of operations and gives its results exactly. The passes may put a Rounder in a quantiser's place.
package quant

import (
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// perTensor is the axis of an operator that has one scale for all elements.
const perTensor = -1

const (
	storedLimits = "Inference only: is_test must be true. A negative scale is an error."
	absMaxLimits = "A NaN makes its scale, and so all that shares it, NaN."
	linearLimits = "As in Paddle, ZeroPoint and qmin have no effect. The scale must be float32."
)

// OverBatch returns the name of a quantiser, among a file's operators, that takes one scale from a whole batch, or "".
// With one, a sample's result depends on its neighbours.
func OverBatch(operators map[string]int) string {
	for _, name := range []string{"DynamicQuantizeLinear", "fake_quantize_abs_max", "fake_quantize_dequantize_abs_max"} {
		if operators[name] > 0 {
			return name
		}
	}
	return ""
}

func init() {
	float := []tensor.DType{tensor.Float32}
	op.Register(
		op.Definition{Name: "fake_quantize_abs_max", Types: float, Limits: absMaxLimits, Attach: func(a *op.Attacher) op.Operator {
			return attachMeasured(a, fakeQuantizer(a), perTensor)
		}},
		op.Definition{Name: "fake_quantize_dequantize_abs_max", Types: float, Limits: absMaxLimits, Attach: func(a *op.Attacher) op.Operator {
			return attachMeasured(a, fakeQuantizer(a).andBack(), perTensor)
		}},
		op.Definition{Name: "fake_channel_wise_quantize_abs_max", Types: float, Limits: absMaxLimits, Attach: attachChannelQuantize},
		op.Definition{Name: "fake_channel_wise_quantize_dequantize_abs_max", Types: float, Limits: absMaxLimits, Attach: func(a *op.Attacher) op.Operator {
			return attachMeasured(a, fakeQuantizer(a).andBack(), channelAxis(a, "quant_axis", 0))
		}},
		op.Definition{Name: "fake_quantize_moving_average_abs_max", Types: float, Limits: storedLimits, Attach: func(a *op.Attacher) op.Operator {
			return attachTrained(a, fakeQuantizer(a))
		}},
		op.Definition{Name: "fake_quantize_range_abs_max", Types: float, Limits: storedLimits, Attach: func(a *op.Attacher) op.Operator {
			return attachTrained(a, fakeQuantizer(a))
		}},
		op.Definition{Name: "fake_quantize_dequantize_moving_average_abs_max", Types: float, Limits: storedLimits, Attach: func(a *op.Attacher) op.Operator {
			return attachTrained(a, fakeQuantizer(a).andBack())
		}},
		op.Definition{Name: "fake_dequantize_max_abs", Types: float, Attach: attachDequantize},
		op.Definition{Name: "fake_channel_wise_dequantize_max_abs", Types: float, Attach: attachChannelDequantize},
		op.Definition{
			Name: "quantize_linear", Types: float, Attach: attachQuantizeLinear,
			Limits: storedLimits + " The float8 formats are refused. " + linearLimits,
		},
		op.Definition{
			Name: "dequantize_linear", Attach: attachDequantizeLinear,
			Limits: linearLimits + " It dequantises under PIR too, where Paddle 3.3.1 without its passes quantises instead.",
			Types:  []tensor.DType{tensor.Float32, tensor.Int8, tensor.Uint8, tensor.Int16, tensor.Int32},
		},
		op.Definition{
			Name: "moving_average_abs_max_scale", Limits: "Inference only: it passes X on and gathers no statistics.",
			Attach: func(a *op.Attacher) op.Operator { return attachObserver(a, "Out") },
		},
	)
}

// topLevel returns the highest signed integer of the given number of bits.
func topLevel(a *op.Attacher, bits int) int {
	if bits < 2 || bits > 16 {
		a.Failf("%d bits are outside the range 2 to 16", bits)
		return 1
	}
	return 1<<(bits-1) - 1
}

func quantizer(a *op.Attacher, top, defaultRounding int) formula {
	rounding := a.Int("round_type", defaultRounding)
	if rounding != 0 && rounding != 1 {
		a.Failf("round_type is %d, want 0 or 1", rounding)
	}
	return formula{top: float32(top), tiesAway: rounding == 1}
}

func fakeQuantizer(a *op.Attacher) formula {
	return quantizer(a, topLevel(a, a.Int("bit_length", 8)), 1)
}

func channelAxis(a *op.Attacher, name string, fallback int) int {
	axis := a.Int(name, fallback)
	if axis < 0 {
		a.Failf("%s is %d, want an axis counted from the front", name, axis)
	}
	return axis
}

func requireInference(a *op.Attacher, fallback bool) {
	if !a.Bool("is_test", fallback) {
		a.Failf("is_test is false, and training a scale is not implemented; export the model for inference")
	}
}

// attachTrained attaches a quantiser whose scale was found in training.
func attachTrained(a *op.Attacher, f formula) op.Operator {
	requireInference(a, false)
	return attachGiven(a, f, perTensor, "InScale", "Out")
}

// attachChannelQuantize attaches the one quantiser that measures its scales in training, and at
// inference reads them back from its output. Readers give it that variable as InScale.
func attachChannelQuantize(a *op.Attacher) op.Operator {
	f, axis := fakeQuantizer(a), channelAxis(a, "quant_axis", 0)
	if a.Bool("is_test", false) {
		return attachGiven(a, f, axis, "InScale", "Out")
	}
	return attachMeasured(a, f, axis)
}

func attachDequantize(a *op.Attacher) op.Operator {
	divisor := float32(a.Float("max_range", 0))
	if divisor == 0 {
		a.Failf("max_range is missing or 0")
	}
	return attachGiven(a, formula{divisor: divisor}, perTensor, "Scale", "Out")
}

// attachChannelDequantize takes one list of scales for weights. For the result of a quantised
// product it takes the weights' scales and then the one scale of the other factor.
func attachChannelDequantize(a *op.Attacher) op.Operator {
	a.Input("X")
	scales, bits := a.Inputs("Scales").Len(), a.Ints("quant_bits", 8)
	a.Output("Out")
	switch {
	case scales == 1 && len(bits) >= 1:
		return given{formula{divisor: float32(topLevel(a, bits[0]))}, channelAxis(a, "quant_axis", 0)}
	case scales == 2 && len(bits) >= 2:
		return given{formula{divisor: float32(topLevel(a, bits[0]) * topLevel(a, bits[1]))}, channelAxis(a, "x_num_col_dims", 1)}
	}
	a.Failf("want one or two Scales and quant_bits for each, got %d and %d", scales, len(bits))
	return nil
}

// linearTop returns qmax. Graphs from before that attribute give only bit_length.
func linearTop(a *op.Attacher) int {
	if !a.Has("qmax") {
		return topLevel(a, a.Int("bit_length", 8))
	}
	top := a.Int("qmax", 0)
	if top <= 0 {
		a.Failf("qmax is %d, want a positive number", top)
	}
	return top
}

func attachQuantizeLinear(a *op.Attacher) op.Operator {
	const topE4M3, topE5M2 = 448, 57344
	if a.Bool("only_observer", false) {
		return attachObserver(a, "Y")
	}
	requireInference(a, true)
	top := linearTop(a)
	if top == topE4M3 || top == topE5M2 {
		a.Failf("qmax %d stands for a float8 format, which is not implemented", top)
	}
	return attachLinear(a, quantizer(a, top, 0))
}

func attachDequantizeLinear(a *op.Attacher) op.Operator {
	if a.Bool("only_observer", false) {
		return attachObserver(a, "Y")
	}
	return attachLinear(a, formula{divisor: float32(linearTop(a))})
}

func attachLinear(a *op.Attacher, f formula) op.Operator {
	return attachGiven(a, f, max(a.Int("quant_axis", 0), perTensor), "Scale", "Y")
}
