package engine

import (
	"bytes"
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
)

// No operator is random or keeps state. So a trip that changes none of the values on which a loop's
// condition depends will be repeated for ever, and the loop can be refused without waiting for its
// trips to run out, however long each of them takes.

// decidingValues returns the indices of the carried values on which the condition depends, in this
// trip or a later one.
func decidingValues(body *op.Program) []int {
	sources := map[*graph.Value]*op.Node{}
	for _, node := range body.Nodes {
		for _, value := range node.Out {
			sources[value] = node
		}
	}
	carried := map[*graph.Value]int{}
	for i := range body.Results[1:] {
		carried[body.Args[i]] = i
	}
	var deciding []int
	seen := map[*op.Node]bool{nil: true}
	for pending := []*graph.Value{body.Results[0]}; len(pending) > 0; {
		value := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if i, ok := carried[value]; ok {
			delete(carried, value)
			deciding, pending = append(deciding, i), append(pending, body.Results[1+i])
		} else if node := sources[value]; value != nil && !seen[node] {
			seen[node], pending = true, append(pending, node.In...)
		}
	}
	return deciding
}

// unchanged reports whether a trip has left the deciding values as they were.
func unchanged(deciding []int, before, after []*op.Tensor) bool {
	return !slices.ContainsFunc(deciding, func(i int) bool { return !identical(before[i], after[i]) })
}

func identical(a, b *op.Tensor) bool {
	if a == nil || b == nil {
		return a == b
	}
	return sameHeader(a, b) && bytes.Equal(a.Data, b.Data) && slices.Equal(a.Items, b.Items)
}
