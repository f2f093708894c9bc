package onnx

import "slices"

func init() {
	define("BatchNormalization", 5, 5, lowerBatchNorm, "Inference only, and spatial must be 1.")
	define("InstanceNormalization", 3, 3, func(b *builder) value {
		return b.normalize("instance_norm", b.in[1], b.in[2], attrs{})
	}, "")
	define("GroupNormalization", 3, 3, lowerGroupNorm, "")
	define("LayerNormalization", 2, 3, lowerLayerNorm, "")
	define("LpNormalization", 1, 1, lowerLpNorm, "")
	define("MeanVarianceNormalization", 1, 1, lowerMeanVarianceNorm, "")
	define("LRN", 1, 1, lowerLRN, "Rank 4 and an odd size only.")
}

func (b *builder) normalize(name string, scale, bias value, attributes attrs) value {
	x := b.in[0]
	attributes["epsilon"] = b.float("epsilon", 1e-5)
	return b.emit(name, slots{"X": {x}, "Scale": {scale}, "Bias": {bias}}, attributes, "Y", x.DType, x.Shape)
}

func lowerBatchNorm(b *builder) value {
	b.ignore("momentum")
	b.only("spatial", true)
	b.only("training_mode", false)
	x := b.in[0]
	in := slots{"X": {x}}
	for i, slot := range []string{"Scale", "Bias", "Mean", "Variance"} {
		in[slot] = []value{b.cast(b.in[1+i], x.DType)}
	}
	return b.emit("batch_norm", in, attrs{"epsilon": b.float("epsilon", 1e-5)}, "Y", x.DType, x.Shape)
}

func lowerGroupNorm(b *builder) value {
	b.ignore("stash_type")
	groups, scale, bias := b.int("num_groups", 0), b.in[1], b.in[2]
	if b.opset < 21 {
		// The scale and the bias have a value for each group, not for each channel.
		channels := b.sizeAlong(b.in[0], 1)
		group := b.div(b.mul(b.upTo(channels), b.index(groups)), channels)
		scale, bias = b.gather(scale, group, 0), b.gather(bias, group, 0)
	}
	return b.normalize("group_norm", scale, bias, attrs{"groups": groups})
}

func lowerLayerNorm(b *builder) value {
	stash := b.element("stash_type", float32Element).dtype()
	x, scale, bias, axis := b.in[0], b.in[1], b.input(2), b.int("axis", -1)
	if b.wants(1) || b.wants(2) {
		axes, terms := b.axesFrom(x, axis), b.cast(x, stash)
		mean := b.reduce("reduce_mean", terms, axes, true)
		variance := b.reduce("reduce_mean", b.unary("square", b.sub(terms, mean), nil), axes, true)
		b.set(1, mean)
		b.set(2, b.unary("rsqrt", b.add(variance, b.like(variance, b.float("epsilon", 1e-5))), nil))
	}
	attributes := attrs{"begin_norm_axis": axis}
	isLine := func(v value) bool { return v == nil || rank(v) == 1 && size(v, 0) > 1 }
	if (axis == -1 || axis >= 0 && axis == int64(rank(x)-1)) && isLine(scale) && isLine(bias) {
		return b.normalize("layer_norm", scale, bias, attributes)
	}
	y := b.mul(b.normalize("layer_norm", nil, nil, attributes), scale)
	if bias != nil {
		y = b.add(y, bias)
	}
	return y
}

// lowerLpNorm leaves a line of zeros as it is.
func lowerLpNorm(b *builder) value {
	x, axes := b.in[0], fixed(b.int("axis", -1))
	var length value
	switch p := b.int("p", 2); p {
	case 1:
		length = b.reduce("reduce_sum", b.unary("abs", x, nil), axes, true)
	case 2:
		length = b.unary("sqrt", b.reduce("reduce_sum", b.unary("square", x, nil), axes, true), nil)
	default:
		b.refuse("p %d", p)
	}
	return b.div(x, b.where(b.equal(length, b.like(x, 0)), b.like(x, 1), length))
}

func lowerMeanVarianceNorm(b *builder) value {
	const epsilon = 1e-9
	x, axes := b.in[0], fixed(0, 2, 3)
	if b.has("axes") {
		axes = fixed(b.ints("axes")...)
	}
	centred := b.sub(x, b.mean(x, axes, true))
	deviation := b.unary("sqrt", b.mean(b.unary("square", centred, nil), axes, true), nil)
	return b.div(centred, b.add(deviation, b.like(x, epsilon)))
}

func lowerLRN(b *builder) value {
	x, n := b.in[0], b.int("size", 0)
	if n%2 != 1 {
		b.refuse("size %d", n)
	}
	if !slices.Contains([]int{-1, 4}, rank(x)) {
		b.refuse("rank %d", rank(x))
	}
	return b.unary("lrn", x, attrs{
		"n": n, "k": b.float("bias", 1), "alpha": b.float("alpha", 1e-4) / float64(n), "beta": b.float("beta", 0.75),
	})
}
