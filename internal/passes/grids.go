package passes

import (
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
)

// The passes in this file find the cheapest place to round to a grid: in its readers, in its producer, or by itself.

// mergeGrids rounds a value once, where a model does so for each reader.
func mergeGrids(e *editor) {
	type rounding struct {
		op.Grid
		in [3]*graph.Value
	}
	firsts, merged := map[rounding]*graph.Value{}, map[*graph.Value]*graph.Value{}
	for _, node := range e.Nodes {
		for i, value := range node.In {
			if first := merged[value]; first != nil {
				node.In[i] = first
			}
		}
		if grid, ok := op.MeaningOf[op.Grid](node); ok {
			key := rounding{Grid: grid}
			copy(key.in[:], node.In)
			if firsts[key] == nil {
				firsts[key] = node.Out[0]
			} else {
				merged[node.Out[0]] = firsts[key]
			}
		}
	}
}

// announceGrids tells each operator that is about to be prepared of the grid that its input lies on.
func announceGrids(e *editor) {
	for _, node := range e.Nodes {
		if reader, ok := node.Operator.(op.GridReader); ok {
			if grid, ok := op.MeaningOf[op.Grid](e.writer[node.In[0]]); ok {
				node.Operator = reader.OnGrid(grid)
			}
		}
	}
}

// bypassGrids drops a grid whose readers all round for themselves. If only some do, and rounding twice changes
// nothing, they read it all the same, so that its producer may absorb it.
func bypassGrids(e *editor) {
	for _, node := range e.Nodes {
		grid, ok := op.MeaningOf[op.Grid](node)
		if !ok {
			continue
		}
		rounded := node.Out[0]
		rounders := slices.DeleteFunc(slices.Clone(e.readers[rounded]), func(reader *op.Node) bool { return !rounds(reader) })
		for _, reader := range rounders {
			reader.In = append(slices.Clone(reader.In), node.In[1:]...)
			if len(rounders) == len(e.readers[rounded]) || grid.Unit != grid.Step || grid == (op.Grid{}) {
				reader.Name, reader.In[0] = node.Name+"+"+reader.Name, node.In[0]
			}
		}
	}
}

func rounds(node *op.Node) bool {
	if node == nil {
		return false
	}
	reader, ok := node.Operator.(op.GridReader)
	return ok && reader.Rounds()
}

// absorbGrids makes a fixed grid the activation of its producer. A clamp before it narrows its levels.
func absorbGrids(e *editor) {
	for _, node := range e.Nodes {
		producer, ok := node.Operator.(op.Producer)
		if !ok || !hasOneOutput(node) {
			continue
		}
		next, tail := e.onlyReader(node.Out[0]), producer.Tail()
		grid, ok := op.MeaningOf[op.Grid](next)
		if !ok || grid == (op.Grid{}) || tail.Scale != nil {
			continue
		}
		if _, _, ok := producerOf(node); !ok {
			continue
		}
		activation := grid.Activation()
		if before := tail.Activation; before.Kind == kernel.Clamp && before.Alpha <= before.Beta {
			grid.Unit = 1
			ends := []float32{before.Alpha, before.Beta}
			e.c.Kernels.Activate(ends, ends, grid.Activation())
			activation.Low, activation.High = int16(ends[0]), int16(ends[1])
		} else if before.Kind != kernel.Identity {
			continue
		}
		if node.Fallback != nil {
			node.Fallback = append(node.Fallback, new(*next))
		}
		tail.Activation = activation
		node.Name, node.Operator, node.Out, next.Out = node.Name+"+"+next.Name, producer.WithTail(tail), next.Out, nil
	}
}
