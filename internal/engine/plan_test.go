package engine

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func TestLiveBuffersNeverOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 200 {
		steps, lifetime := 30, 6
		if trial == 0 {
			steps, lifetime = 6*mostExtents, 4*mostExtents
		}
		var s schedule
		total := 0
		for step := range steps {
			b := &buffer{size: random.IntN(1000), first: step, last: step + random.IntN(lifetime)}
			s.placed, total = append(s.placed, b), total+b.size
		}
		s.place()
		assert.Less(t, s.size, total, "memory is reused")
		for i, a := range s.placed {
			require.Zero(t, a.offset%memory.CacheLine)
			require.LessOrEqual(t, a.offset+a.size, s.size)
			for _, b := range s.placed[:i] {
				apart := b.last < a.first || a.offset+a.size <= b.offset || b.offset+b.size <= a.offset
				if !apart {
					t.Fatalf("%+v overlaps %+v", a, b)
				}
			}
		}
	}
}

func TestPlansAreReusedAndBounded(t *testing.T) {
	r := runner{options: &Options{Limits: limit.Limits{}.Resolved()}, code: &code{args: []int{0}, results: []int{0}, constants: []*op.Tensor{nil}, lastRead: []int{0}}}
	c := compute.NewContext(nil)
	planFor := func(size int, lod tensor.LoD) *plan {
		p, err := r.firstPlan(c, new(execution), []*op.Tensor{{DType: tensor.Float32, Shape: tensor.Shape{size}, LoD: lod}})
		require.NoError(t, err)
		return p
	}
	often := planFor(4, nil)
	assert.NotSame(t, often, planFor(4, tensor.LoD{{0, 1, 4}}))
	for size := range 100 {
		planFor(10+size, nil)
		require.Same(t, often, planFor(4, nil))
	}
	assert.Len(t, r.plans, maxPlans)
}

// stub is an operator whose output is like its input, unless infer says otherwise.
type stub struct{ infer func(out *op.Tensor) error }

func (s stub) Infer(in, out []*op.Tensor) error {
	out[0].SetLike(in[0])
	return s.infer(out[0])
}

func (stub) Run(*compute.Context, []*op.Tensor, []*op.Tensor) error { return nil }

// ReadsOnlyShape has the planner compute the output, which the plan then holds.
func (stub) ReadsOnlyShape(int) bool { return true }

func stubProgram(infer func(*op.Tensor) error) *op.Program {
	x, y := []*graph.Value{{Name: "x"}}, []*graph.Value{{Name: "y"}}
	return &op.Program{Args: x, Results: y, Nodes: []*op.Node{{Name: "stub", Operator: stub{infer}, In: x, Out: y}}}
}

func runOn(t *testing.T, e *Engine, bytes int) error {
	c, err := compute.Borrow(t.Context(), nil, 1)
	require.NoError(t, err)
	defer c.Return()
	return e.Run(c, []*op.Tensor{{DType: tensor.Uint8, Shape: tensor.Shape{bytes}, Data: make([]byte, bytes)}}, make(collector, 1))
}

func TestOnlyUnsuitableInputsTakeTheFallback(t *testing.T) {
	for name, test := range map[string]struct {
		infer func(*op.Tensor) error
		want  error
	}{
		"unfused": {func(*op.Tensor) error { return op.ErrUnfused }, nil},
		"a shape": {func(*op.Tensor) error { return op.ShapeErrorf("odd") }, nil},
		"a type":  {func(*op.Tensor) error { return op.TypeErrorf("odd") }, nil},
		"a panic": {func(*op.Tensor) error { panic(op.ShapeErrorf("odd")) }, compute.ErrInternal},
		"a limit": {func(*op.Tensor) error { return op.CheckRank(2, 1) }, limit.Err},
		"a fault": {func(*op.Tensor) error { return io.EOF }, io.EOF},
	} {
		program, fellBack := stubProgram(test.infer), false
		plain := *program.Nodes[0]
		plain.Operator = stub{func(*op.Tensor) error { fellBack = true; return nil }}
		program.Nodes[0].Fallback = []*op.Node{&plain}
		assert.ErrorIs(t, runOn(t, New(program, Options{}), 1), test.want, name)
		assert.Equal(t, test.want == nil, fellBack, name)
	}
}

func TestPlansForOtherShapesCountAgainstTheLimit(t *testing.T) {
	const size = 100 << 10 // A run holds it twice: in its plan, and as its result.
	for most, want := range map[int64]int{20 * size: maxPlans, 11 * size / 2: 4, 5 * size / 2: 1} {
		e := New(stubProgram(func(*op.Tensor) error { return nil }), Options{Limits: limit.Limits{Memory: most}})
		kept := 0
		for more := range 20 {
			require.NoError(t, runOn(t, e, size+more), "the plans go before a run is refused")
			s := e.idle.Take()
			kept = max(kept, len(s.plans))
			e.idle.Put(s)
		}
		assert.Equal(t, want, kept, "within %d bytes", most)
	}
}
