package passes

import (
	"slices"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
)

// withShuffles lets the pass that chooses the layout go through a shuffle of channels that is spelt
// out: a reshape into groups, a transposition, and a reshape back.
func withShuffles(layout func(*editor)) func(*editor) {
	return func(e *editor) {
		var fused []*op.Node
		for _, node := range e.Nodes {
			if fuseShuffle(e, node) {
				fused = append(fused, node)
			}
		}
		if fused != nil {
			e.prune()
			e.index()
		}
		layout(e)
		for _, node := range fused {
			if s := node.Operator.(spelledShuffle); s.channelsLast && node.Out != nil {
				// The fallback stays in NCHW, in values of its own.
				first, last := node.Fallback[0], node.Fallback[2]
				first.In[0], last.Out[0] = &graph.Value{Name: node.In[0].Name}, &graph.Value{Name: node.Out[0].Name}
				before, after := relayout(toNCHW, node.In[0], first.In[0]), relayout(toNHWC, last.Out[0], node.Out[0])
				node.Fallback = slices.Concat([]*op.Node{before}, node.Fallback, []*op.Node{after})
			}
		}
	}
}

func isViewer(node *op.Node) bool {
	if node == nil || len(node.In) == 0 || node.In[0] == nil || len(node.Out) != 1 || node.Out[0] == nil || node.Fallback != nil {
		return false
	}
	_, ok := node.Operator.(op.Viewer)
	return ok
}

// fuseShuffle goes by the declared shapes, which the fused operator checks.
func fuseShuffle(e *editor, last *op.Node) bool {
	m := match{editor: e, parts: []*op.Node{last}}
	if !isViewer(last) || !slices.Equal(permutationOf(m.private(last.In[0])), []int{0, 2, 1, 3, 4}) {
		return false
	}
	grouped := m.take(last.In[0]).In[0]
	if !isViewer(m.private(grouped)) {
		return false
	}
	first := m.take(grouped)
	x, y := first.In[0], last.Out[0]
	if len(x.Shape) != mapRank || len(y.Shape) != mapRank || len(grouped.Shape) != mapRank+1 || grouped.Shape[1] < 1 {
		return false
	}
	groups := grouped.Shape[1]
	fused := newNode("channel_shuffle", graph.Attrs{"groups": int64(groups)}, x, y)
	fused.Operator = spelledShuffle{
		shuffler: fused.Operator.(shuffler), groups: groups,
		first: first.Operator, last: last.Operator, firstInputs: len(first.In),
	}
	fused.In = slices.Concat(first.In, last.In[1:])
	m.replace(*fused)
	return true
}

type shuffler interface {
	op.Operator
	op.LayoutChanger
	op.SampleSplitter
}

// spelledShuffle has the inputs of the first reshape, and then those that give the last its shape.
type spelledShuffle struct {
	shuffler
	first, last         op.Operator
	groups, firstInputs int
	channelsLast        bool
}

// Infer refuses a map for which the reshapes do something else.
func (s spelledShuffle) Infer(in, out []*op.Tensor) error {
	if in[0].Rank() != mapRank {
		return op.ErrUnfused
	}
	x := &op.Tensor{DType: in[0].DType, Shape: slices.Clone(in[0].Shape)}
	if s.channelsLast {
		for i, axis := range toNCHW {
			x.Shape[i] = in[0].Shape[axis]
		}
	}
	batch, width, rows, cols := x.Shape[0], x.Shape[1]/s.groups, x.Shape[2], x.Shape[3]
	if err := checkView(s.first, x, in[1:s.firstInputs], batch, s.groups, width, rows, cols); err != nil {
		return err
	}
	swapped := &op.Tensor{DType: x.DType, Shape: []int{batch, width, s.groups, rows, cols}}
	if err := checkView(s.last, swapped, in[s.firstInputs:], x.Shape...); err != nil {
		return err
	}
	return s.shuffler.Infer(in, out)
}

// checkView fails unless the operator only gives x the wanted shape.
func checkView(viewer op.Operator, x *op.Tensor, others []*op.Tensor, want ...int) error {
	in, out := append([]*op.Tensor{x}, others...), []*op.Tensor{{}}
	if err := viewer.Infer(in, out); err != nil {
		return err
	}
	if out[0].DType != x.DType || out[0].LoD != nil || !slices.Equal(out[0].Shape, want) || !viewer.(op.Viewer).IsView(in, out) {
		return op.ErrUnfused
	}
	return nil
}

func (s spelledShuffle) ChannelsLast() (op.Layout, bool) {
	layout, ok := s.shuffler.ChannelsLast()
	s.shuffler, s.channelsLast = layout.Operator.(shuffler), true
	layout.Operator = s
	return layout, ok
}
