package op

import "github.com/tholepin/thole/internal/kernel"

// Describer is an operator that can say what it computes. The passes match their patterns by that,
// so they serve every operator and every format that has the meaning.
type Describer interface {
	// Meaning returns nil if the attributes give the operator none of those in this file.
	Meaning() Meaning
}

// Meaning is what an operator makes of float32 inputs.
type Meaning interface{ meaning() }

// MeaningOf returns the meaning of a node's operator if that is an M. The node may be nil.
func MeaningOf[M Meaning](node *Node) (meaning M, ok bool) {
	if node == nil {
		return meaning, false
	}
	if describer, describes := node.Operator.(Describer); describes {
		meaning, ok = describer.Meaning().(M)
	}
	return meaning, ok
}

// Activation is a kernel's activation of the only input. Scaling by a constant is one, and so is a copy.
type Activation kernel.Activation

// Binary combines two inputs element by element, with broadcasting. Its channels-last form is only
// ever given operands of equal rank.
type Binary struct {
	// Op is OtherBinary if no kernel does the operation.
	Op kernel.BinaryOp
	// Axis is Paddle's attribute.
	Axis int
}

// OtherBinary is the operation of a comparison, a remainder and the like.
const OtherBinary kernel.BinaryOp = -1

// ChannelAffine scales and shifts each channel of the first input. It gets nil for each input that is
// not a constant. The channel axis is 1, or the last if channelsLast is set.
type ChannelAffine func(constants []*Tensor) (scale, shift []float32, channelsLast, ok bool)

// Mean averages over the Axes, which may count from the end, and leaves each with a size of 1.
type Mean struct{ Axes []int }

// Power raises the only input to a constant.
type Power struct{ Exponent float64 }

// PixelMean is the mean of each channel of a map, as a map of one pixel.
type PixelMean struct{}

// Permutation reorders the axes of the first input. It has, for each axis of the output, the axis of
// the input; none is negative.
type Permutation []int

// Product multiplies two stacks of matrices, and the result by Alpha.
type Product struct {
	TransposeX, TransposeY bool
	Alpha                  float64
}

// ChannelJoin joins the channels of its inputs, which are all channels-last maps.
type ChannelJoin struct{}

// Softmax normalises the lines along Axis, which may count from the end.
type Softmax struct{ Axis int }

// Quantizer rounds the first input to one grid. It gets nil for each input that is not a constant.
type Quantizer func(constants []*Tensor) (Grid, bool)

// Dequantizer multiplies the first input by one step. It gets nil for each input that is not a constant.
type Dequantizer func(constants []*Tensor) (step float32, ok bool)

// Grid is clamp(round(x/Step), Lowest, Highest) * Unit, with ties to even. Its levels include 0, and fit in 16 bits.
// The zero value stands for a grid that is found at run time: see MeasuredGrid.
type Grid struct {
	Step, Unit      float32
	Lowest, Highest int
	// Gain, if not 0, is Paddle's own inverse of Step. x is then multiplied by it, and ties go away from 0.
	Gain float32
}

// Activation returns the kernel's form of the grid.
func (g Grid) Activation() kernel.Activation {
	a := kernel.Activation{Kind: kernel.GridEven, Alpha: g.Step, Beta: g.Unit, Low: int16(g.Lowest), High: int16(g.Highest)}
	if g.Gain != 0 {
		a.Kind, a.Alpha = kernel.GridAway, g.Gain
	}
	return a
}

// MeasuredGrid returns the 256 levels that two scalars give: the step, and the count of levels below 0.
func MeasuredGrid(step, zero []float32) Grid {
	return Grid{Step: step[0], Unit: step[0], Lowest: -int(zero[0]), Highest: 255 - int(zero[0])}
}

func (Quantizer) meaning()     {}
func (Dequantizer) meaning()   {}
func (Grid) meaning()          {}
func (Activation) meaning()    {}
func (Binary) meaning()        {}
func (ChannelAffine) meaning() {}
func (Mean) meaning()          {}
func (Power) meaning()         {}
func (PixelMean) meaning()     {}
func (Permutation) meaning()   {}
func (Product) meaning()       {}
func (Softmax) meaning()       {}
func (ChannelJoin) meaning()   {}
