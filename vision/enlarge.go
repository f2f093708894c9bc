package vision

import (
	"image"
	"math"

	"github.com/tholepin/thole/internal/pipeline"
)

// tap is where a pixel of the source lies along one axis of a map: between two of its pixels.
type tap struct {
	low, high int
	// weight is high's.
	weight float32
}

// taps places the centres of count source pixels on a side of a map. Of the input's side only the first
// used pixels count, as PaddleSeg cuts the padding off. With nearest, each takes the pixel that it is in.
func taps(count int, a pipeline.Axis, side, input, used int, nearest bool) []tap {
	a = a.Times(float64(side) / float64(input))
	last := math.Ceil(float64(used)*float64(side)/float64(input)) - 1
	result := make([]tap, count)
	for i := range result {
		at := (float64(i)+0.5)*a.Scale + a.Offset
		if nearest {
			at = math.Floor(at)
		} else {
			at -= 0.5
		}
		at = max(0, min(at, last))
		result[i] = tap{int(at), int(math.Ceil(at)), float32(at - math.Floor(at))}
	}
	return result
}

// enlarge returns the classes at the source's size, and the pixels of each. Scores are interpolated
// bilinearly before the best is chosen. That is needed only at edges: between four pixels that agree,
// any mixture of their scores agrees too.
func (m *classMap) enlarge(placed *pipeline.Placement) (*image.Gray, *[maxClasses]int) {
	size, nearest := placed.Source, m.scores == nil
	xs := taps(size.Width, placed.X, m.width, placed.Input.Width, placed.Resized.Width, nearest)
	ys := taps(size.Height, placed.Y, m.height, placed.Input.Height, placed.Resized.Height, nearest)
	// ends[x] is past the last column that lies between the same two pixels as x.
	ends := make([]int, len(xs))
	for x := len(xs) - 1; x >= 0; x-- {
		if ends[x] = x + 1; x+1 < len(xs) && xs[x].low == xs[x+1].low && xs[x].high == xs[x+1].high {
			ends[x] = ends[x+1]
		}
	}

	mask, counts := image.NewGray(image.Rect(0, 0, size.Width, size.Height)), new([maxClasses]int)
	for y, down := range ys {
		row := mask.Pix[y*mask.Stride:][:size.Width]
		above, below := m.classes[down.low*m.width:], m.classes[down.high*m.width:]
		for x := 0; x < len(row); x = ends[x] {
			span, across := row[x:ends[x]], xs[x]
			if class := above[across.low]; above[across.high] == class && below[across.low] == class && below[across.high] == class {
				for i := range span {
					span[i] = class
				}
				counts[class] += len(span)
				continue
			}
			for i := range span {
				span[i] = m.between(xs[x+i], down)
				counts[span[i]]++
			}
		}
	}
	return mask, counts
}

func (m *classMap) between(across, down tap) uint8 {
	above, below := m.scores[down.low*m.width*m.pixel:], m.scores[down.high*m.width*m.pixel:]
	left, right := across.low*m.pixel, across.high*m.pixel
	mix := func(a, b, weight float32) float32 { return a*(1-weight) + b*weight }
	return m.best(func(offset int) float32 {
		return mix(mix(above[offset+left], above[offset+right], across.weight), mix(below[offset+left], below[offset+right], across.weight), down.weight)
	})
}
