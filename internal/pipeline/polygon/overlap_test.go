package polygon

import (
	"image"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOverlap(t *testing.T) {
	square := [4]image.Point{{0, 0}, {10, 0}, {10, 10}, {0, 10}}
	for other, want := range map[[4]image.Point]float64{
		square:                                 100,
		{{5, 0}, {10, 5}, {5, 10}, {0, 5}}:     50,
		{{5, -2}, {12, 5}, {5, 12}, {-2, 5}}:   82,
		{{8, 5}, {20, 5}, {20, 20}, {8, 20}}:   10,
		{{10, 0}, {20, 0}, {20, 10}, {10, 10}}: 0,
	} {
		assert.InDelta(t, want, Overlap(square, other), 1e-9, "%v", other)
		assert.InDelta(t, want, Overlap(other, square), 1e-9, "%v", other)
	}
}
