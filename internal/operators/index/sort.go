package index

import (
	"cmp"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/ranking"
	"github.com/tholepin/thole/tensor"
)

// sorter gives the first elements, in some order, of each line along an axis, and their indices.
type sorter struct {
	axis       int
	descending bool
	// arrange moves the k entries that are wanted to the front.
	arrange func(c *compute.Context, entries []ranking.Entry, k int)
	// k is nil if all are wanted.
	k *op.NumberParam
}

var _ op.SampleSplitter = (*sorter)(nil)

func attachSorter(a *op.Attacher, descending bool) *sorter {
	a.Input("X")
	a.OptionalOutput("Out")
	a.OptionalOutput("Indices")
	return &sorter{axis: a.Int("axis", -1), descending: descending}
}

func attachArgsort(a *op.Attacher) op.Operator {
	s := attachSorter(a, a.Bool("descending", false))
	s.arrange = func(c *compute.Context, entries []ranking.Entry, _ int) { ranking.Sort(c, entries) }
	if a.Bool("stable", false) {
		s.arrange = func(c *compute.Context, entries []ranking.Entry, _ int) { ranking.Stable(c, entries) }
	}
	return s
}

func attachTopK(a *op.Attacher) op.Operator {
	s := attachSorter(a, a.Bool("largest", true))
	k, sorted := a.NumberParam("k", op.IntNumber(1), "K"), a.Bool("sorted", true)
	s.k = &k
	if a.Bool("stable", false) {
		s.arrange = firstInOrder
		return s
	}
	s.arrange = func(c *compute.Context, entries []ranking.Entry, k int) {
		// Paddle's choice of algorithm decides which of tied elements are taken.
		const fewest = 64
		if k <= (len(entries)-1)/fewest {
			ranking.SortFirst(c, entries, k)
			return
		}
		ranking.Select(c, entries, k-1)
		if sorted {
			ranking.Sort(c, entries[:k-1])
		}
	}
	return s
}

// firstInOrder takes, of tied entries, those with the lower indices, and puts them first.
func firstInOrder(c *compute.Context, entries []ranking.Entry, k int) {
	// Only the entries up to the kth key, with all its ties, need sorting.
	mark := c.Mark()
	selected := compute.Scratch[ranking.Entry](c, len(entries))
	copy(selected, entries)
	ranking.Select(c, selected, k-1)
	last := selected[k-1].Key
	c.Release(mark)
	ranking.Stable(c, slices.DeleteFunc(entries, func(e ranking.Entry) bool { return e.Key > last }))
}

func (s *sorter) Infer(in, out []*op.Tensor) error {
	axis, err := op.Axis(s.axis, in[0].Rank())
	if err != nil {
		return err
	}
	_, length, _ := in[0].Around(axis)
	if s.k != nil {
		k, err := s.k.Get(in)
		switch {
		case err != nil:
			return err
		case k.Int < 0 || k.Index() > length || k.Int == 0 && in[0].Rank() == 0:
			return op.ShapeErrorf("k is %d, but axis %d has size %d", k.Int, axis, length)
		}
		length = k.Index()
	}
	for _, t := range out {
		if t != nil {
			setResized(t, in[0], axis, length)
			inheritLoD(t, in[0])
		}
	}
	if out[1] != nil {
		out[1].DType = tensor.Int64
	}
	return nil
}

func (s *sorter) SplitInputs(in, out []*op.Tensor) []int {
	if axis, err := op.Axis(s.axis, in[0].Rank()); err != nil || axis == 0 {
		return nil
	}
	return firstInput
}

type sorting struct {
	*sorter
	x, values, indices *op.Tensor
	length, k, inner   int
}

func (s *sorter) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := op.Axis(s.axis, in[0].Rank())
	if err != nil {
		return err
	}
	outer, length, inner := in[0].Around(axis)
	_, k, _ := cmp.Or(out[0], out[1]).Around(axis)
	run := sortLines[int64]
	switch in[0].DType {
	case tensor.Float32:
		run = sortLines[float32]
	case tensor.Float64:
		run = sortLines[float64]
	case tensor.Int32:
		run = sortLines[int32]
	}
	const comparisons = 16 // for each element that is sorted
	cost := compute.Cost(length/comparisons+k, comparisons, compute.CostScalar)
	compute.Parallel(c, outer*inner, cost, sorting{s, in[0], out[0], out[1], length, k, inner}, run)
	return nil
}

func sortLines[T op.Real](c *compute.Context, job *sorting, lo, hi int) {
	entries, inner, flip := compute.Scratch[ranking.Entry](c, job.length), job.inner, int64(0)
	if job.descending {
		flip = -1
	}
	for line := lo; line < hi; line++ {
		src, start := op.Data[T](job.x)[line/inner*job.length*inner+line%inner:], line/inner*job.k*inner+line%inner
		for i := range entries {
			c.PollAt(i)
			entries[i] = ranking.Entry{Key: ranking.Key(src[i*inner]) ^ flip, Index: i}
		}
		job.arrange(c, entries, job.k)
		if job.values != nil {
			values := op.Data[T](job.values)[start:]
			for i, entry := range entries[:job.k] {
				c.PollAt(i)
				values[i*inner] = src[entry.Index*inner]
			}
		}
		if job.indices != nil {
			indices := op.Data[int64](job.indices)[start:]
			for i, entry := range entries[:job.k] {
				c.PollAt(i)
				indices[i*inner] = int64(entry.Index)
			}
		}
	}
}
