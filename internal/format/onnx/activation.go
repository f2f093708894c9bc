package onnx

import (
	"slices"

	"github.com/tholepin/thole/tensor"
)

func init() {
	family := func(name, lowered string, attributes func(b *builder) attrs) {
		define(name, 1, 1, func(b *builder) value { return b.unary(lowered, b.in[0], attributes(b)) }, "")
	}
	family("LeakyRelu", "leaky_relu", func(b *builder) attrs { return attrs{"alpha": b.float("alpha", 0.01)} })
	family("Elu", "elu", func(b *builder) attrs { return attrs{"alpha": b.float("alpha", 1)} })
	family("Celu", "celu", func(b *builder) attrs { return attrs{"alpha": b.float("alpha", 1)} })
	family("Selu", "selu", func(b *builder) attrs {
		return attrs{"alpha": b.float("alpha", 1.6732632), "scale": b.float("gamma", 1.050701)}
	})
	family("HardSigmoid", "hard_sigmoid", func(b *builder) attrs {
		return attrs{"slope": b.float("alpha", 0.2), "offset": b.float("beta", 0.5)}
	})
	family("Gelu", "gelu", func(b *builder) attrs {
		return attrs{"approximate": b.choice("approximate", "none", "tanh") == "tanh"}
	})
	// Beyond this threshold, softplus(x) is x in float64 too.
	family("Softplus", "softplus", func(*builder) attrs { return attrs{"threshold": 40.0} })
	define("Relu", 1, 1, lowerRelu, "")
	define("PRelu", 2, 2, lowerPRelu, "")
	define("ThresholdedRelu", 1, 1, func(b *builder) value {
		x := b.in[0]
		return b.where(b.compare("greater_than", x, b.like(x, b.float("alpha", 1))), x, b.like(x, 0))
	}, "")
	define("Shrink", 1, 1, lowerShrink, "")
	define("Softmax", 1, 1, func(b *builder) value { return b.alongLines(b.softmax) },
		"A result below 1.6e-28 of its line's largest is raised to that. That is done only where it is an output, or goes into a product.")
	define("LogSoftmax", 1, 1, func(b *builder) value { return b.alongLines(b.logSoftmax) }, "")
	define("Hardmax", 1, 1, func(b *builder) value { return b.alongLines(b.hardmax) }, "")
	define("Log", 1, 1, lowerLog, "")
	define("Dropout", 1, 3, lowerDropout, "Inference only: training_mode must be absent or a constant false.")
}

func lowerRelu(b *builder) value {
	x := b.in[0]
	if isFloat(x.DType) {
		return b.unary("relu", x, nil)
	}
	return b.max(x, b.like(x, 0))
}

func lowerPRelu(b *builder) value {
	x, slope := b.in[0], b.in[1]
	if slope.Const != nil && isFloat(x.DType) && rank(slope) <= rank(x) {
		mode, channels := "", size(slope, int64(1-rank(x)))
		switch count := slope.Const.Len(); {
		case count == 1:
			mode = "all"
		case rank(x) > 1 && count == channels:
			mode = "channel"
		}
		if mode != "" {
			in := slots{"X": {x}, "Alpha": {b.reshape(slope, fixed(-1))}}
			return b.emit("prelu", in, attrs{"mode": mode}, "Out", x.DType, x.Shape)
		}
	}
	return b.where(b.compare("less_than", x, b.like(x, 0)), b.mul(x, slope), x)
}

func lowerShrink(b *builder) value {
	x := b.in[0]
	if !isFloat(x.DType) {
		x = b.cast(x, tensor.Float64)
	}
	bias, lambda := b.like(x, b.float("bias", 0)), b.float("lambd", 0.5)
	upper := b.where(b.compare("greater_than", x, b.like(x, lambda)), b.sub(x, bias), b.like(x, 0))
	return b.cast(b.where(b.compare("less_than", x, b.like(x, -lambda)), b.add(x, bias), upper), b.in[0].DType)
}

// alongLines applies a function of lines. Before opset 13, a line spans all axes from the given one on.
func (b *builder) alongLines(f func(x value, axis int64) value) value {
	x := b.in[0]
	if b.opset >= 13 {
		return f(x, b.int("axis", -1))
	}
	axis := b.int("axis", 1)
	if axis == -1 || axis == int64(rank(x)-1) && axis >= 0 {
		return f(x, -1)
	}
	return b.reshapeLike(f(b.flatten(x, axis), -1), x)
}

func (b *builder) softmax(x value, axis int64) value {
	y := b.unary("softmax", x, attrs{"axis": axis})
	if b.softmaxes == nil {
		b.softmaxes = map[value]lines{}
	}
	b.softmaxes[y] = lines{x, axis}
	return y
}

// lines is a tensor with the axis along which it is taken.
type lines struct {
	x    value
	axis int64
}

func (b *builder) logSoftmax(x value, axis int64) value {
	return b.unary("log_softmax", x, attrs{"axis": axis, "exact": true})
}

// lowerLog goes around a softmax, whose floor a logarithm would bring to light.
func lowerLog(b *builder) value {
	if logits, ok := b.softmaxes[b.in[0]]; ok {
		return b.logSoftmax(logits.x, logits.axis)
	}
	return b.unary("log", b.floatInput(), nil)
}

func (b *builder) hardmax(x value, axis int64) value {
	first := b.arg("arg_max", x, axis, true)
	return b.scatterAlong(b.fillLike(x, x.DType, 0), first, b.fillLike(first, x.DType, 1), axis, "assign")
}

func lowerDropout(b *builder) value {
	b.ignore("ratio", "seed")
	if training := b.input(2); training != nil {
		if flags, ok := intsOf(training); !ok || slices.Contains(flags, 1) {
			b.refuse("training_mode")
		}
	}
	x := b.in[0]
	if b.wants(1) && b.opset < 10 {
		b.set(1, b.fillLike(x, x.DType, 1))
	} else if b.wants(1) {
		b.set(1, b.fillLike(x, tensor.Bool, 1))
	}
	return x
}
