package paddle

import (
	"errors"
	"slices"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

var errNoOutputs = errors.New("the graph fetches no output: export it for inference, " +
	"with paddle.jit.save or paddle.static.save_inference_model")

func tooDeep(limits limit.Limits) error {
	return limit.Errorf("control flow is nested more than %d deep", limits.Nesting)
}

func tooManyOperators(limits limit.Limits) error {
	return limit.Errorf("the graph has more than %d operators", limits.Operators)
}

// maxDeclaredRank is far above what can run. A declaration is copied for each use, so a long one
// would take memory out of all proportion to the file.
const maxDeclaredRank = 64

func tooManyDimensions(shape tensor.Shape) error {
	return limit.Errorf("a tensor is declared with %d dimensions, and the limit is %d", len(shape), maxDeclaredRank)
}

// variable is a place that a program may write many times: by name in a legacy file, and through
// operators that work in place in PIR.
type variable struct {
	// declared is the pattern of the variable's values.
	declared graph.Value
	owner    *scope
	// value is what the owner sees now; nil until the first write.
	value *graph.Value
}

func (v *variable) newValue() *graph.Value {
	value := v.declared
	return &value
}

// scope builds one block. It turns reads and writes of variables into values that are written once,
// and a nested block's writes to outer variables into results of its node.
type scope struct {
	parent *scope
	depth  int
	block  *graph.Block
	// written lists the outer variables that the block writes, and latest has their values.
	written []*variable
	latest  map[*variable]*graph.Value
	// onEntry is nil unless the block is a loop's body. It has the values with which outer variables
	// start an iteration: stand-ins, since a read cannot know whether a write will follow it.
	onEntry map[*variable]*graph.Value
}

func newScope() *scope { return &scope{block: &graph.Block{}} }

// branch returns the scope of a block that runs at most once.
func (s *scope) branch() *scope {
	return &scope{parent: s, depth: s.depth + 1, block: &graph.Block{}, latest: map[*variable]*graph.Value{}}
}

// loop returns the scope of a block that runs any number of times.
func (s *scope) loop() *scope {
	body := s.branch()
	body.onEntry = map[*variable]*graph.Value{}
	return body
}

// sees reports whether v belongs to s or to a scope around it, as read and write require.
func (s *scope) sees(v *variable) bool {
	return s != nil && (v.owner == s || s.parent.sees(v))
}

// read returns the variable's present value, or nil if it has none.
func (s *scope) read(v *variable) *graph.Value {
	if v.owner == s {
		return v.value
	}
	if value, ok := s.latest[v]; ok {
		return value
	}
	if s.onEntry == nil {
		return s.parent.read(v)
	}
	return s.entryValue(v)
}

func (s *scope) entryValue(v *variable) *graph.Value {
	if s.onEntry[v] == nil {
		s.onEntry[v] = v.newValue()
	}
	return s.onEntry[v]
}

// write gives the variable a new value and returns it.
func (s *scope) write(v *variable) *graph.Value {
	return s.set(v, v.newValue())
}

func (s *scope) set(v *variable, value *graph.Value) *graph.Value {
	if v.owner == s {
		v.value = value
		return value
	}
	if s.latest[v] == nil {
		s.written = append(s.written, v)
	}
	s.latest[v] = value
	return value
}

func (s *scope) add(node *graph.Node) { s.block.Nodes = append(s.block.Nodes, node) }

// addWhile finishes a while node and adds it. The body already has the next condition among its
// results, and the node and the body any values that the file carries explicitly.
func (s *scope) addWhile(node *graph.Node, body *scope) {
	block := body.block
	for _, v := range body.written {
		block.Args = append(block.Args, body.entryValue(v))
		block.Results = append(block.Results, body.latest[v])
		node.Inputs["X"] = append(node.Inputs["X"], s.read(v))
		node.Outputs["Out"] = append(node.Outputs["Out"], s.write(v))
		delete(body.onEntry, v)
	}
	invariant := make(map[*graph.Value]*graph.Value, len(body.onEntry))
	for v, standIn := range body.onEntry {
		invariant[standIn] = s.read(v)
	}
	replaceReads(block, invariant)
	node.Blocks = []*graph.Block{block}
	s.add(node)
}

// addConditional finishes a conditional_block node and adds it. A branch that does not write a
// variable which the other one does yields its previous value.
func (s *scope) addConditional(node *graph.Node, ifTrue, ifFalse *scope) {
	onlyIfFalse := slices.DeleteFunc(ifFalse.written, func(v *variable) bool { return ifTrue.latest[v] != nil })
	for _, v := range append(ifTrue.written, onlyIfFalse...) {
		ifTrue.block.Results = append(ifTrue.block.Results, ifTrue.read(v))
		ifFalse.block.Results = append(ifFalse.block.Results, ifFalse.read(v))
		node.Outputs["Out"] = append(node.Outputs["Out"], s.write(v))
	}
	node.Blocks = []*graph.Block{ifTrue.block, ifFalse.block}
	s.add(node)
}

func replaceReads(block *graph.Block, replacements map[*graph.Value]*graph.Value) {
	replace := func(values []*graph.Value) {
		for i, value := range values {
			if replacement, ok := replacements[value]; ok {
				values[i] = replacement
			}
		}
	}
	replace(block.Results)
	block.Walk(func(node *graph.Node) {
		for _, values := range node.Inputs {
			replace(values)
		}
		for _, nested := range node.Blocks {
			replace(nested.Results)
		}
	})
}

// unknownType returns a node type that is in no registry, for an operator whose name in the file
// could be mistaken for that of a registered one.
func unknownType(source string) string { return "unknown:" + source }
