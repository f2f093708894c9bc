package engine

import (
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
)

// absent is the number of a value that is not there.
const absent = -1

// code is a program with its values numbered, as planning wants it.
type code struct {
	instructions  []instruction
	args, results []int
	// constants has a header for each value that is one, and otherwise nil.
	constants []*op.Tensor
	// lastRead has the index of the last instruction that reads each value, which for a result is
	// one past the end.
	lastRead []int
	// operands counts the inputs and outputs of all instructions.
	operands int
}

// instruction is a node. A fused one is followed by its fallback.
type instruction struct {
	node     *op.Node
	in, out  []int
	fallback int // the number of instructions in the fallback
	bodies   []*code
	// deciding lists, for a loop, the carried values on which its condition depends.
	deciding []int
}

type compiler struct {
	*code
	numbers map[*graph.Value]int
}

func compile(program *op.Program) *code {
	c := compiler{new(code), map[*graph.Value]int{nil: absent}}
	c.args = c.number(program.Args)
	c.add(program.Nodes)
	c.results = c.read(program.Results)
	return c.code
}

func (c compiler) add(nodes []*op.Node) {
	for _, node := range nodes {
		next := instruction{node: node, in: c.read(node.In), out: c.number(node.Out)}
		for _, body := range node.Bodies {
			next.bodies = append(next.bodies, compile(body))
		}
		if _, ok := node.Operator.(loop); ok {
			next.deciding = decidingValues(node.Bodies[0])
		}
		c.operands += len(node.In) + len(node.Out)
		index := len(c.instructions)
		c.instructions = append(c.instructions, next)
		c.add(node.Fallback)
		c.instructions[index].fallback = len(c.instructions) - index - 1
	}
}

// read numbers the values that the next instruction reads.
func (c compiler) read(values []*graph.Value) []int {
	numbers := c.number(values)
	for _, number := range numbers {
		if number != absent {
			c.lastRead[number] = len(c.instructions)
		}
	}
	return numbers
}

func (c compiler) number(values []*graph.Value) []int {
	numbers := make([]int, len(values))
	for i, value := range values {
		number, ok := c.numbers[value]
		if !ok {
			number = len(c.constants)
			c.numbers[value] = number
			var constant *op.Tensor
			if value.Const != nil {
				constant = new(op.Of(value.Const))
			}
			c.constants, c.lastRead = append(c.constants, constant), append(c.lastRead, -1)
		}
		numbers[i] = number
	}
	return numbers
}
