package passes

import (
	"github.com/tholepin/thole/internal/op"
)

// absorbJoins lets a convolution read two maps where they lie, in place of a copy that joins their channels.
func absorbJoins(e *editor) {
	for _, node := range e.Nodes {
		conv, ok := node.Operator.(op.Convolution)
		if !ok {
			continue
		}
		join := e.writer[node.In[0]]
		if _, ok := op.MeaningOf[op.ChannelJoin](join); !ok || len(join.In) != 2 || e.onlyReader(node.In[0]) != node {
			continue
		}
		// A wrong count costs only speed: the fused operator refuses the maps.
		var counts [2]int
		for i, part := range join.In {
			if writer := e.writer[part]; writer != nil {
				_, channels, _ := producerOf(writer)
				counts[i] = channels.Count
			}
		}
		mark := e.c.Mark()
		if joined := conv.Joined(e.c, constantsOf(node), counts); joined != nil {
			node.Fallback = []*op.Node{join, new(*node)}
			node.Name, node.Operator, node.In = join.Name+"+"+node.Name, joined, join.In
		}
		e.c.Release(mark)
	}
}
