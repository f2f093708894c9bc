package op

import (
	"github.com/tholepin/thole/internal/kernel/compute"
)

// The interfaces in this file, meaning.go and tail.go are optional. Each lets the engine or a pass do
// better with an operator; none changes what it computes. An operator asserts those that it has, so
// that a misspelt method does not compile:
//
//	var _ op.Overwriter = Conj{}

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

// SampleSplitter is an operator that treats the samples along axis 0 independently.
type SampleSplitter interface {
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

// Costly is an operator whose work is out of proportion to its tensors.
type Costly interface {
	Cost(in, out []*Tensor) Cost
}

// Cost is what one run of an operator takes.
type Cost struct {
	// FLOPs counts a multiply-add as two, for the direct algorithm.
	FLOPs float64
	// WeightBytes is the size of the prepared weights, all of which every run reads.
	WeightBytes int
	// Uncounted is set if FLOPs does not measure the work. The operator is then never folded, because
	// a load cannot be cancelled.
	Uncounted bool
}

// LayoutChanger is an operator that can work on feature maps stored channels-last.
type LayoutChanger interface {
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
