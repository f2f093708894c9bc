package linear

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
)

var (
	_ op.GridReader = (*conv)(nil)
	_ op.GridReader = (*MatMul)(nil)
)

// weightsFor is Packed.Weights, but keeps a quantised model's own levels where they and those of the grid fit in bytes.
func weightsFor(c *compute.Context, p matrix.Packed, grid *op.Grid, run int, whole bool) matrix.Weights {
	if grid != nil && whole && grid.Highest-grid.Lowest <= 255 {
		gain := float32(1)
		if grid.Unit != grid.Step {
			gain = grid.Unit / grid.Step
		}
		if levels, ok := p.Levels(c, gain); ok {
			return levels.OnGrid(grid.Step, grid.Lowest, grid.Highest)
		}
	}
	return p.Weights(c, run, whole)
}

// OnGrid takes no measured grid.
func (o *conv) OnGrid(grid op.Grid) op.Operator {
	told := *o
	if grid != (op.Grid{}) {
		told.grid = &grid
	}
	return &told
}

func (o *conv) Rounds() bool { return o.filter.matrix.HasLevels() }

// OnGrid implements op.GridReader.
func (o *MatMul) OnGrid(grid op.Grid) op.Operator {
	told := *o
	if !o.transposeX {
		told.grid = &grid
	}
	return &told
}

// Rounds implements op.GridReader.
func (o *MatMul) Rounds() bool { return o.packed.HasLevels() }

// measures reports whether the grid comes with each run.
func (o *MatMul) measures() bool { return o.Rounds() && *o.grid == op.Grid{} }

// weightsAt returns the prepared weights for a run.
func (o *MatMul) weightsAt(in []*op.Tensor) matrix.Weights {
	if !o.measures() {
		return o.packed
	}
	grid := op.MeasuredGrid(in[2].Float32s(), in[3].Float32s())
	return o.packed.OnGrid(grid.Step, grid.Lowest, grid.Highest)
}
