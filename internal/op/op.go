// Package op is the contract between operators and whatever runs them, and the registry of their
// definitions.
//
// An operator is attached once, to a node's slots and attributes; infers its outputs once per set
// of input shapes; and runs any number of times, from any number of goroutines.
package op

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/tensor"
)

// MaxRank is the most dimensions that an operator's tensor may have, as in Paddle.
const MaxRank = limit.MostRank

// Operator is an attached operator. It is immutable. Its inputs and outputs come in the order in
// which it attached them, with nil for an absent optional one.
type Operator interface {
	// Infer checks the inputs and sets each output's type, shape and LoD. It makes every check that
	// needs no data, so that Run can trust the shapes. It reads elements only through Ints and
	// Scalar, and passes on their ErrNeedsData. If the outputs' shapes come only from the
	// computation itself, it sets their types and returns ErrValueDependent.
	//
	// Its errors need not repeat the operator's name or the inputs' shapes: the caller adds them.
	Infer(in, out []*Tensor) error

	// Run writes every element of the outputs, whose memory starts out holding anything, and never
	// writes an input. It takes temporary memory from Scratch and otherwise does not allocate.
	// After ErrValueDependent it gives the outputs their shapes and memory with Tensor.Allocate.
	// It is not called if Infer found that every output is empty.
	Run(c *compute.Context, in, out []*Tensor) error
}

// Definition is all that is known of one kind of operator.
type Definition struct {
	// Name is Paddle's legacy name, or the PIR name if there is no legacy one.
	Name string
	// Types lists the element types that the first input may have; nil allows all.
	Types []tensor.DType
	// Limits tells users, in a sentence or two, what is refused or differs from Paddle.
	Limits string
	// Reference says what the operator is checked against if no installable Paddle runs it.
	Reference string
	// Checkpoints are the changes that Paddle has made to the operator, oldest first.
	Checkpoints []Checkpoint
	// Gradient is nil if the operator has none.
	Gradient GradientMaker
	// Attach reads the node's slots and attributes. It reports faults through the Attacher, and
	// its result is then discarded.
	Attach func(a *Attacher) Operator
}

// FromONNX is the Reference of an operator that Paddle does not have, and only ONNX models use.
const FromONNX = "ONNX Runtime; Paddle has no such operator."

// Checkpoint is one step in an operator's version history.
type Checkpoint struct {
	Note string
	// Before has the values that absent attributes take in a graph from before this checkpoint.
	Before graph.Attrs
}

// GradientMaker returns the node that computes inputGrad, the gradient of forward's input, from
// outputGrad and from forward's own inputs and outputs.
type GradientMaker func(forward *graph.Node, outputGrad, inputGrad *graph.Value) *graph.Node

var registry = map[string]*Definition{}

// Register adds definitions to the registry. It is called only from init functions.
func Register(definitions ...Definition) {
	for _, definition := range definitions {
		if registry[definition.Name] != nil {
			panic(fmt.Sprintf("operator %s is registered twice", definition.Name))
		}
		registry[definition.Name] = &definition
	}
}

// Lookup returns the definition with the given name, or nil.
func Lookup(name string) *Definition { return registry[name] }

// Definitions returns every definition, sorted by name.
func Definitions() []*Definition {
	var all []*Definition
	for _, name := range slices.Sorted(maps.Keys(registry)) {
		all = append(all, registry[name])
	}
	return all
}

// Common values of Definition.Types.
var (
	Floats = []tensor.DType{tensor.Float32, tensor.Float64}
	// Numbers are the types that Paddle registers for most arithmetic.
	Numbers = []tensor.DType{tensor.Float32, tensor.Float64, tensor.Int32, tensor.Int64}
)

// Float is the Go counterpart of Floats.
type Float interface{ float32 | float64 }

// Integer lists the integer element types.
type Integer interface {
	int8 | uint8 | int16 | uint16 | int32 | int64
}

// Real lists the ordered element types.
type Real interface{ Float | Integer }
