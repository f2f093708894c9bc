package onnx

import "github.com/tholepin/thole/tensor"

func init() {
	define("NegativeLogLikelihoodLoss", 2, 3, func(b *builder) value { return b.likelihoodLoss(b.in[0]) }, "")
	define("SoftmaxCrossEntropyLoss", 2, 3, func(b *builder) value {
		logs := b.logSoftmax(b.in[0], 1)
		b.set(1, logs)
		return b.likelihoodLoss(logs)
	}, "")
}

// likelihoodLoss takes the logarithms of the classes' probabilities along axis 1.
func (b *builder) likelihoodLoss(logs value) value {
	classes := b.cast(b.in[1], tensor.Int64)
	ignored := b.fillLike(classes, tensor.Bool, 0)
	if b.has("ignore_index") {
		ignored = b.equal(classes, b.index(b.int("ignore_index", 0)))
	}
	classes = b.where(ignored, b.index(0), classes)
	weights, zero := b.like(logs, 1), b.like(logs, 0)
	if given := b.input(2); given != nil {
		weights = b.gather(given, classes, 0)
	}
	picked := b.squeeze(b.gatherAlong(logs, b.unsqueeze(classes, fixed(1)), 1), fixed(1))
	losses := b.where(ignored, zero, b.sub(zero, b.mul(picked, weights)))
	sum := func(x value) value { return b.reduce("reduce_sum", x, list{}, false) }
	switch b.choice("reduction", "mean", "sum", "none") {
	case "mean":
		return b.div(sum(losses), sum(b.where(ignored, zero, weights)))
	case "sum":
		return sum(losses)
	}
	return losses
}
