package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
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
		p, err := r.firstPlan(c, []*op.Tensor{{DType: tensor.Float32, Shape: tensor.Shape{size}, LoD: lod}})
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
