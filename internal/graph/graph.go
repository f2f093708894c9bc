// Package graph is the one form that every model file is read into: nodes in execution order over
// values that are each written once. Operators, slots and attributes bear Paddle's legacy names,
// whatever the file's format.
package graph

import (
	"math"
	"slices"

	"github.com/tholepin/thole/tensor"
)

// Format names the kind of file that a graph came from.
type Format string

// The formats.
const (
	Legacy Format = "legacy" // a ProgramDesc protobuf
	PIR    Format = "pir"    // Paddle 3's JSON
	ONNX   Format = "onnx"
	Lite   Format = "lite" // Paddle Lite's .nb
)

// Graph is a whole model. The arguments of Main are its inputs and the results its outputs.
type Graph struct {
	Format Format
	Main   *Block
	// OutputNames has the name by which users know each of Main's results.
	OutputNames []string
	// WeightBytes is the size of the parameters, once they have been read.
	WeightBytes int64
	// Metadata has the texts that the file's writer attached to the model, by key.
	Metadata map[string]string
	// Operators counts the file's operators by name. It is nil if each of them is one node.
	Operators map[string]int
}

// OperatorCounts counts the file's operators by name, in any format. It must come before the passes.
func (g *Graph) OperatorCounts() map[string]int {
	if g.Operators != nil {
		return g.Operators
	}
	counts := map[string]int{}
	g.Main.Walk(func(node *Node) { counts[node.Source]++ })
	return counts
}

// Block is a list of nodes in execution order. Its nodes and results may also read the values of
// the blocks around it.
type Block struct {
	Args    []*Value
	Nodes   []*Node
	Results []*Value // nil where a nested block leaves a result unset
}

// Value is a tensor that is written once: by a node, as a block's argument, or as a constant.
type Value struct {
	Name string
	// DType and Shape are what the file declares: zero and nil if it does not say, and -1 for a free
	// dimension. Sizes are hints. A declared rank of 0 is an empty Shape that is not nil.
	DType tensor.DType
	Shape tensor.Shape
	// LoDLevels is the declared number of LoD levels.
	LoDLevels int
	// Const holds a parameter or a folded result. No run writes its elements. At load, its only
	// reader may pack it in place, and the value is then dropped.
	Const *tensor.Tensor
	// ChannelsLast marks a feature map that a pass has moved from NCHW to NHWC.
	ChannelsLast bool
}

// PaddleShape returns a copy of stored, the shape of one of v's tensors, in Paddle's layout.
func (v *Value) PaddleShape(stored tensor.Shape) tensor.Shape {
	if v != nil && v.ChannelsLast && len(stored) == 4 {
		return tensor.Shape{stored[0], stored[3], stored[1], stored[2]}
	}
	return slices.Clone(stored)
}

// LatestVersion is the Version of a node that has passed all of its operator's checkpoints.
const LatestVersion = math.MaxInt32

// Node is one use of an operator.
//
// Control flow has one form. A "while" node has inputs Condition and X (the carried values),
// outputs Out, and one block, whose arguments match X and whose results are the next condition and
// then the next X. A "conditional_block" node has input Cond, outputs Out, and two blocks without
// arguments, for true and false, whose results match Out. A nil in X is a value not yet set.
type Node struct {
	// Type is the operator's name in the registry; Source is its name in the file. A node that a
	// reader refuses has no Type, and its Source also says what is refused.
	Type, Source string
	// Version counts the operator's checkpoints that the file's writer had passed.
	Version int
	// Inputs maps a slot to its values. An attribute whose value is computed is an input too, in a
	// slot with the attribute's name.
	Inputs  Slots
	Outputs Slots
	Attrs   Attrs
	Blocks  []*Block
}

// Slots maps slot names to values. An absent optional slot has no entry or an empty one.
type Slots map[string][]*Value

// Attrs maps attribute names to values. A value is a bool, int64, float64, complex128, string or
// tensor.DType, or a slice of one of the first five. Readers need not know which type an operator
// wants: numbers and booleans are coerced when they are attached.
type Attrs map[string]any

// Walk calls visit on each node of b and of the blocks nested in it, in file order.
func (b *Block) Walk(visit func(*Node)) {
	for _, node := range b.Nodes {
		visit(node)
		for _, nested := range node.Blocks {
			nested.Walk(visit)
		}
	}
}
