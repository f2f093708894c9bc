package passes

import (
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
)

// prepareWeights lets operators pack their constants, in place where nothing else reads them, and
// drops the references to those that they have no more need of.
func prepareWeights(e *editor) {
	announceGrids(e)
	defer bypassGrids(e)
	uses := map[*byte]int{}
	countConstants(e.Nodes, e.Results, uses)
	for _, node := range e.Nodes {
		preparer, ok := node.Operator.(op.Preparer)
		if !ok {
			continue
		}
		constants := constantsOf(node)
		for _, t := range constants {
			if t != nil && len(t.Data) > 0 {
				// A body does not see the other uses of the constants around it.
				t.Spent = !e.nested && uses[&t.Data[0]] == 1
			}
		}
		mark := e.c.Mark()
		if prepared, released := preparer.Prepare(e.c, constants); prepared != nil {
			node.Operator = prepared
			for _, input := range released {
				node.In[input] = nil
			}
		}
		e.c.Release(mark)
	}
}

// countConstants counts uses by memory and not by value, because a folded view shares its input's.
func countConstants(nodes []*op.Node, results []*graph.Value, uses map[*byte]int) {
	count := func(values []*graph.Value) {
		for _, value := range values {
			if value != nil && value.Const != nil && value.Const.Len() > 0 {
				uses[&value.Const.Bytes()[0]]++
			}
		}
	}
	count(results)
	for _, node := range nodes {
		count(node.In)
		countConstants(node.Fallback, nil, uses)
		for _, body := range node.Bodies {
			countConstants(body.Nodes, body.Results, uses)
		}
	}
}
