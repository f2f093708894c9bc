package op

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// Producer is an operator that can absorb the elementwise operators that follow it.
type Producer interface {
	// Channels describes the float32 output. It gets nil for each input that is not a constant, and
	// returns false if nothing can be absorbed.
	Channels(constants []*Tensor) (Channels, bool)
	Tail() Tail
	// WithTail returns a copy of the operator that ends in tail. Gain and Bias do not change once
	// the operator has been prepared.
	WithTail(tail Tail) Operator
}

// Channels says where a producer's channels lie in its output.
type Channels struct {
	Count int
	// Rank is 0 if it depends on the input, and the channels are then on the last axis.
	Rank int
	// Last is set if the channels are on the last axis, and not on axis 1.
	Last bool
	// TakesResidual is set if the tail may have one.
	TakesResidual bool
}

// Tail is what a producer does to its sums, with one factor or term per channel:
//
//	Activation(sum*Gain + Bias + residual) * Scale + Shift
//
// Nil slices are left out. Gain is folded into the weights.
type Tail struct {
	Gain, Bias []float32
	// Residual is set if the operator has a further, last input, with the shape of its output.
	Residual     bool
	Activation   kernel.Activation
	Scale, Shift []float32
	// DropsLoD is set if the tail has arithmetic with a constant as X, whose LoD Paddle passes on.
	DropsLoD bool
}

// Epilogue returns the part of the tail that kernels apply.
func (t *Tail) Epilogue(residual []float32) kernel.Epilogue {
	return kernel.Epilogue{Bias: t.Bias, Residual: residual, Activation: t.Activation, Scale: t.Scale, Shift: t.Shift}
}

// ResidualOf returns the residual among an operator's inputs, or nil.
func (t *Tail) ResidualOf(in []*Tensor) *Tensor {
	if !t.Residual {
		return nil
	}
	return in[len(in)-1]
}

// CheckResidual refuses a residual that would have to be broadcast. The node's fallback does that.
func (t *Tail) CheckResidual(in []*Tensor, out *Tensor) error {
	if !t.Residual {
		return nil
	}
	if r := in[len(in)-1]; r == nil || r.DType != out.DType || !r.Shape.Equal(out.Shape) || !r.LoD.Equal(out.LoD) {
		return ErrUnfused
	}
	return nil
}

// GridReader is a Preparer that can multiply in integers if its first input and its weights both lie on grids.
type GridReader interface {
	// OnGrid returns a copy of the operator that is to be prepared for inputs on the grid.
	OnGrid(grid Grid) Operator
	// Rounds reports whether the prepared operator rounds its input to that grid itself. For a measured grid,
	// it then needs the two scalars as its third and fourth inputs.
	Rounds() bool
}

// Convolution is a producer that the passes can give another kind of input.
type Convolution interface {
	Producer
	// ReadPlanar gets nil for each input that is not a constant. It returns the operator that reads
	// NCHW and writes NHWC, or nil if that is no better.
	ReadPlanar(constants []*Tensor) Operator
	// Pointwise returns the numbers of channels if it is prepared, channels-last, 1x1 and does not round,
	// or else zeros.
	Pointwise() (in, out int)
	// Gated returns the pointwise operator whose second input is a gate, in the place of the filter. The gate
	// multiplies the map or, with after, the result of a tail that has only a bias. It refuses all but a gate of
	// shape [N,1,1,C].
	Gated(after bool) Operator
	// Joined gets nil for each input that is not a constant. It returns the prepared operator that convolves two
	// channels-last maps as if their channels were joined, or nil if that is no better. One of the counts of their
	// channels may be 0, for unknown.
	Joined(c *compute.Context, constants []*Tensor, channels [2]int) Operator
}
