package op

import (
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
)

// The interfaces in this file are optional. Each lets the engine or a pass do better with an
// operator; none changes what it computes.

// Viewer is an operator whose first output can be the very bytes of its first input. If IsView
// says so and its other outputs are empty, it is not run. Otherwise Run copies.
type Viewer interface {
	IsView(in, out []*Tensor) bool
}

// ShapeReader is an operator that never reads the elements of some inputs, which therefore need
// not be computed and may have no Data in Run.
type ShapeReader interface {
	ReadsOnlyShape(input int) bool
}

// ListReader marks an operator that accepts tensor arrays. Others are refused them.
type ListReader interface {
	ReadsLists()
}

// Overwriter is an operator whose first output may take the memory of an input that has the same
// type and number of elements.
type Overwriter interface {
	MayOverwrite(input int) bool
}

// Batcher is an operator that treats the samples along axis 0 independently.
type Batcher interface {
	// SplitInputs returns the inputs that have that axis, or nil if these shapes do not allow a
	// split. Run may then get one sample of those inputs and of every output, as tensors whose
	// first dimension is 1, together with the whole of the other inputs.
	SplitInputs(in, out []*Tensor) []int
}

// Preparer is an operator that can turn constant inputs, once, into a form that runs faster.
type Preparer interface {
	// Prepare gets nil for each input that is not a constant. It returns the operator to use from
	// then on, and the inputs that this one has no more need of and will get as nil. It returns nil
	// if there is nothing to prepare or the constants are malformed, which Infer then reports.
	Prepare(c *compute.Context, constants []*Tensor) (prepared Operator, released []int)
}

// Weighty is an operator that holds prepared weights, all of which it reads on every run.
type Weighty interface {
	WeightBytes() int
}

// Counter is an operator whose arithmetic is worth reporting in a profile.
type Counter interface {
	// FLOPs counts a multiply-add as two, for the direct algorithm.
	FLOPs(in, out []*Tensor) float64
}

// Laborious marks an operator whose work can be out of all proportion to its tensors, and that is
// no Counter. It is never folded, because a load cannot be cancelled.
type Laborious interface {
	Laborious()
}

// Spatial is an operator that can work on feature maps stored channels-last.
type Spatial interface {
	// ChannelsLast describes the operator that does to NHWC maps what this one does to NCHW maps
	// of rank 4. It returns false if the attributes allow none.
	ChannelsLast() (Layout, bool)
}

// Layout is the channels-last form of an operator. All of its outputs are maps.
type Layout struct {
	Operator Operator
	// Maps lists the inputs that are feature maps.
	Maps []int
	// Wanted is set if the operator takes rank 4 only and gains more than a transposition costs.
	// Others go channels-last only when an input already is.
	Wanted bool
}

// PlanarReader is a channels-last operator that may do better reading its first input as NCHW.
type PlanarReader interface {
	// ReadPlanar gets nil for each input that is not a constant. It returns the operator that reads
	// NCHW and writes NHWC, or nil if that is no better.
	ReadPlanar(constants []*Tensor) Operator
}

// Averager is an operator that may give the mean of each channel of a map, as a map of one pixel.
type Averager interface {
	AveragesPixels() bool
}

// Permuter is an operator that only reorders the axes of its first input.
type Permuter interface {
	// Permutation returns, for each axis of the output, the axis of the input; none is negative.
	Permutation() []int
}

// Activator is an operator of one input and one output that, on float32, may be a kernel's
// activation. Scaling by a constant is one, and so is a copy.
type Activator interface {
	Activation() (kernel.Activation, bool)
}

// Arithmetic is an operator that combines two inputs element by element, with broadcasting.
type Arithmetic interface {
	// Binary returns what it does to float32, if a kernel does that, and Paddle's axis attribute.
	// Its channels-last form is only ever given operands of equal rank.
	Binary() (operation kernel.BinaryOp, axis int, ok bool)
}

// Normalizer is an operator that scales and shifts each channel of its first input.
type Normalizer interface {
	// ChannelAffine gets nil for each input that is not a constant. The channel axis is 1, or the
	// last if channelsLast is set.
	ChannelAffine(constants []*Tensor) (scale, shift []float32, channelsLast, ok bool)
}

// Streamer is an operator that can compute a float32 output of shape [1,H,W,C] a few rows at a
// time. The engine runs chains of them in strips that stay in the cache.
type Streamer interface {
	// Stream is called once per plan, and returns nil if these inputs do not allow it. The results
	// must equal those of Run bit for bit. Only inputs known at that time have Data.
	Stream(in, out []*Tensor) *Stream
}

// Stream computes rows of an operator's only output, for one set of shapes.
type Stream struct {
	// Reads has, for each input of shape [1,H,W,C] that is read by rows, the rows of it that the
	// output's rows [lo, hi) need. They stay within [0, H] and never move back as lo and hi grow.
	// An input with a nil entry, or none, is given whole.
	Reads []func(lo, hi int) (int, int)
	// Align is the number of rows that are computed together, if more than one.
	Align int
	// Cost is that of one row, as for Parallel.
	Cost int
	// Resident is the bytes of weights and scratch memory that every call goes through.
	Resident int
	// Run writes the rows of out. Each input holds exactly the rows that Reads asked for.
	Run func(c *compute.Context, in []Band, out Band)
}

// Band is the rows [Lo, Hi) of a feature map, or the whole of another float32 input.
type Band struct {
	Data   []float32
	Lo, Hi int
}

// SameRows is the Reads entry of an input that has the rows of the output.
func SameRows(lo, hi int) (int, int) { return lo, hi }
