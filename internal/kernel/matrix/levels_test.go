package matrix_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
)

// onLevels gives each column its own step and its own highest level, which for some is 0.
func onLevels(r *rand.Rand, _, j int) float64 {
	top := j * 37 % 128
	return float64(r.IntN(2*top+1)-top) * decades(j) / 3
}

func TestLevelsGiveTheProductOfTheRoundedInput(t *testing.T) {
	const rows, depth, cols, step, gain = 31, 70, 130, 0x1p-6, 3
	a, b := draw(rows, depth, normal), draw(depth, cols, onLevels)
	for _, levels := range [][2]int{{-127, 127}, {-128, 127}, {0, 255}, {-255, 0}, {-7, 7}} {
		rounded := make([]float32, len(a))
		for i, x := range a {
			rounded[i] = min(max(float32(math.Round(float64(x/step))), float32(levels[0])), float32(levels[1])) * step
		}
		for _, usable := range kernel.Usable() {
			for _, dot := range usable.Dots {
				table := *usable
				table.FastDot = dot
				c := compute.NewContext(&table)
				weights, ok := matrix.Pack(c, matrix.RowMajor(b, cols), depth, cols).Levels(c, gain)
				if assert.True(t, ok) {
					got := make([]float32, rows*cols)
					weights = weights.OnGrid(step, levels[0], levels[1])
					weights.Multiply(c, matrix.Product{C: got, CRow: cols, A: matrix.RowMajor(a, depth), Rows: rows})
					requireProduct(t, got, rounded, b, slices.Repeat([]float32{gain}, depth))
				}
			}
		}
	}
}

func TestWeightsOffTheLevelsAreLeftAlone(t *testing.T) {
	const depth, cols = 256, 50
	usable := kernel.Usable()
	table := *usable[len(usable)-1] // purego has every dot product on any CPU.
	table.FastDot = table.Dots[0]
	c := compute.NewContext(&table)
	for _, odd := range []float64{-128, 0.5, 3.001, math.NaN(), math.Inf(1)} {
		b := draw(depth, cols, func(_ *rand.Rand, k, _ int) float64 { return float64(k%255 - 127) })
		b[len(b)-1] = float32(odd)
		packed := matrix.Pack(c, matrix.RowMajor(b, cols), depth, cols)
		_, ok := packed.Levels(c, 1)
		assert.False(t, ok, "a weight of %v", odd)
		assert.Contains(t, packed.Data, float32(-127))
	}
}
