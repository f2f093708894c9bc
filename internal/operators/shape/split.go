package shape

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

func init() {
	op.Register(
		op.Definition{Name: "split", Attach: attachSplit},
		op.Definition{Name: "unstack", Attach: unstacker("Y", false)},
		op.Definition{Name: "unbind", Attach: unstacker("Out", true)},
	)
}

// split cuts an axis into sections, one of which may be -1, or else into equal parts.
type split struct {
	axis     axisParam
	sections op.IntsParam
	// uneven rounds the equal parts up, and leaves the last one shorter.
	uneven bool
}

var (
	_ op.LayoutChanger  = (*split)(nil)
	_ op.SampleSplitter = (*split)(nil)
	_ op.Viewer         = (*split)(nil)
)

func attachSplit(a *op.Attacher) op.Operator {
	a.Input("X")
	count := a.Outputs("Out").Len()
	s := &split{axis: attachAxis(a), uneven: a.Bool("uneven", false)}
	switch num := a.Int("num", 0); {
	case count == 0:
		a.Failf("output Out is missing")
	case num <= 0:
		s.sections = a.IntsParam("sections", "SectionsTensorList")
	case num != count:
		a.Failf("num is %d, but there are %d outputs", num, count)
	}
	return s
}

func (s *split) Infer(in, out []*op.Tensor) error {
	var buffer [32]int
	x := in[0]
	if x.Rank() == 0 {
		return op.ShapeErrorf("a tensor of rank 0 has no axis to split")
	}
	axis, err := s.axis.get(in, x.Rank())
	if err != nil {
		return err
	}
	sections, err := s.sections.Get(in, buffer[:0])
	if err != nil {
		return err
	}
	if s.uneven && len(sections) == 0 {
		for range len(out) - 1 {
			sections = append(sections, memory.CeilDiv(x.Shape[axis], len(out)))
		}
		sections = append(sections, -1)
	}
	rest, err := restOf(x.Shape[axis], sections, len(out))
	if err != nil {
		return err
	}
	for i, part := range out {
		part.SetLike(x)
		part.Shape[axis] = rest
		if len(sections) > 0 && sections[i] >= 0 {
			part.Shape[axis] = sections[i]
		}
		if axis == 0 {
			part.LoD = nil
		}
	}
	return nil
}

// restOf checks the sections, and returns the length of a part for which they give none.
func restOf(length int, sections []int, count int) (int, error) {
	if len(sections) == 0 {
		if length%count != 0 {
			return 0, op.ShapeErrorf("an axis of %d cannot be split into %d equal parts", length, count)
		}
		return length / count, nil
	}
	rest, free, fits := length, 0, len(sections) == count
	for _, n := range sections {
		if n == -1 {
			free++
			continue
		}
		fits = fits && n >= 0 && n <= rest
		rest -= n
	}
	if !fits || free > 1 || free == 0 && rest != 0 {
		return 0, op.ShapeErrorf("the sections %s do not split an axis of %d into %d parts", text(sections), length, count)
	}
	return rest, nil
}

func (s *split) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := s.axis.get(in, in[0].Rank())
	if err == nil {
		cut(c, in[0], out, axis)
	}
	return err
}

func (s *split) IsView(in, out []*op.Tensor) bool { return in[0].Len() == out[0].Len() }

func (s *split) SplitInputs(in, _ []*op.Tensor) []int {
	axis, err := s.axis.get(in, in[0].Rank())
	return firstInputIf(err == nil && axis > 0)
}

func (s *split) ChannelsLast() (op.Layout, bool) {
	moved := *s
	moved.axis.channelsLast = true
	return mapLayout(&moved)
}

// unstack has an output for each position along an axis.
type unstack struct {
	axis     int
	keepsLoD bool
}

var (
	_ op.SampleSplitter = unstack{}
	_ op.Viewer         = unstack{}
)

func unstacker(slot string, keepsLoD bool) func(*op.Attacher) op.Operator {
	return func(a *op.Attacher) op.Operator {
		a.Input("X")
		if a.Outputs(slot).Len() == 0 {
			a.Failf("output %s is missing", slot)
		}
		return unstack{a.Int("axis", 0), keepsLoD}
	}
}

func (u unstack) Infer(in, out []*op.Tensor) error {
	x := in[0]
	axis, err := op.Axis(u.axis, x.Rank())
	if err != nil {
		return err
	}
	if x.Rank() == 0 || x.Shape[axis] != len(out) {
		return op.ShapeErrorf("axis %d must have a position for each of the %d outputs", u.axis, len(out))
	}
	for _, part := range out {
		part.Set(x.DType, x.Shape[:axis]...)
		part.Shape = append(part.Shape, x.Shape[axis+1:]...)
		if u.keepsLoD && axis > 0 {
			part.LoD = x.LoD
		}
	}
	return nil
}

func (u unstack) Run(c *compute.Context, in, out []*op.Tensor) error {
	axis, err := op.Axis(u.axis, in[0].Rank())
	if err == nil {
		cut(c, in[0], out, axis)
	}
	return err
}

func (unstack) IsView(_, out []*op.Tensor) bool { return len(out) == 1 }

func (u unstack) SplitInputs(in, _ []*op.Tensor) []int {
	axis, _ := op.Axis(u.axis, in[0].Rank())
	return firstInputIf(axis > 0)
}
