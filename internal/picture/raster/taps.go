package raster

import (
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
)

// In this package a conversion around a product keeps the compiler from fusing it with a sum, which
// would round differently on some processors.

// The fractional bits in each library's weights.
const (
	openCVBits = 11
	pillowBits = 22
)

// taps gives each pixel along an axis of the result the weights of count adjacent source pixels.
// The first of those never moves back, and may lie outside the source, whose edges repeat.
type taps struct {
	first, weights []int32
	count          int
}

func newTaps(c *compute.Context, size, count int) taps {
	t := taps{compute.Scratch[int32](c, size), compute.Scratch[int32](c, size*count), count}
	clear(t.weights)
	return t
}

func (t *taps) of(i int) []int32 { return t.weights[i*t.count:][:t.count] }

// foldEdges moves the weights of pixels outside a source of the given size to its edges.
func (t *taps) foldEdges(c *compute.Context, size int) {
	wide, saved := *t, compute.Scratch[int32](c, t.count)
	t.count = min(t.count, size)
	for i := range t.first {
		from := int(t.first[i])
		if from >= 0 && from+wide.count <= size {
			continue
		}
		first, weights := min(max(from, 0), size-t.count), t.of(i)
		copy(saved, wide.of(i))
		clear(weights)
		for k, weight := range saved {
			weights[min(max(from+k, 0), size-1)-first] += weight
		}
		t.first[i] = int32(first)
	}
}

// stretch is the resizing of one axis.
type stretch struct {
	from, to int
	factor   float64
}

func (s stretch) nearest(c *compute.Context, filter Filter) []int32 {
	picks := compute.Scratch[int32](c, s.to)
	step := float64(s.from) / float64(s.to)
	centre := step / 2
	for i := range picks {
		at := centre
		if filter == Nearest {
			at = float64(i) * (1 / s.factor)
		}
		picks[i] = int32(min(int(at), s.from-1))
		centre += step
	}
	return picks
}

// interpolate gives the taps of OpenCV's filters of fixed width. Area is one of them when it enlarges.
func (s stretch) interpolate(c *compute.Context, filter Filter, horizontal bool) taps {
	count := 2
	switch filter {
	case Cubic:
		count = 4
	case Lanczos:
		count = 8
	}
	t, step := newTaps(c, s.to, count), 1/s.factor
	for i := range s.to {
		at := float32(float64((float64(i)+0.5)*step) - 0.5)
		whole := math.Floor(float64(at))
		if filter == Area {
			whole = math.Floor(float64(i) * step)
			at = max(float32(float64(i+1)-float64((whole+1)*s.factor)), 0)
		}
		fraction := at - float32(math.Floor(float64(at)))
		if horizontal && count == 2 && (whole < 0 || int(whole) >= s.from-1) {
			whole, fraction = max(whole, 0), 0
		}
		weights := [8]float32{1 - fraction, fraction}
		switch filter {
		case Cubic:
			*(*[4]float32)(weights[:]) = cubicWeights(fraction)
		case Lanczos:
			weights = lanczosWeights(fraction)
		}
		t.first[i] = int32(int(whole) + 1 - count/2)
		for k, weight := range weights[:count] {
			t.weights[i*count+k] = int32(math.RoundToEven(float64(weight) * (1 << openCVBits)))
		}
	}
	return t
}

// cubicWeights samples Keys's kernel with a = -3/4, around a point x past the second of four pixels.
func cubicWeights(x float32) [4]float32 {
	const a = -0.75
	inner := func(d float32) float32 { return float32((float32((a+2)*d)-(a+3))*d*d) + 1 }
	d := x + 1
	w := [4]float32{float32((float32((float32(a*d)-5*a)*d)+8*a)*d) - 4*a, inner(x), inner(1 - x)}
	w[3] = 1 - w[0] - w[1] - w[2]
	return w
}

// lanczosWeights samples the kernel of four lobes around a point x past the fourth of eight pixels.
func lanczosWeights(x float32) (w [8]float32) {
	// Each tap's sine is the first one's, turned by a further 5/8 of a circle.
	const r = math.Sqrt2 / 2
	turns := [8][2]float64{{1, 0}, {-r, -r}, {0, 1}, {r, -r}, {-1, 0}, {r, r}, {0, -1}, {-r, r}}
	sin, cos := math.Sincos(-float64(x+3) * math.Pi / 4)
	var sum float32
	for k, turn := range turns {
		w[k] = 1e30 // The point is on this pixel.
		if distance := float64(x + 3 - float32(k)); math.Abs(distance) >= 1e-6 {
			angle := distance * math.Pi / 4
			w[k] = float32((float64(turn[0]*sin) + float64(turn[1]*cos)) / (angle * angle))
		}
		sum += w[k]
	}
	for k := range w {
		w[k] *= 1 / sum
	}
	return w
}

// area weighs each source pixel by how much of it a pixel of the result covers. It rounds the running
// total of the weights, so that they add up to exactly 1 << bits.
func (s stretch) area(c *compute.Context, bits int) taps {
	step := 1 / s.factor
	count := int(math.Ceil(step))
	if step != float64(count) {
		count++
	}
	t := newTaps(c, s.to, count)
	for i := range s.to {
		start := float64(float64(i) * step)
		first, length := math.Floor(start), min(step, float64(s.from)-start)
		t.first[i] = int32(first)
		var before int32
		for k := range count {
			covered := min((first+float64(k+1)-start)/length, 1)
			total := int32(math.Round(math.Ldexp(covered, bits)))
			t.weights[i*count+k], before = total-before, total
		}
	}
	return t
}

// pillow gives the taps of Pillow's filters, which leave out what lies beyond the source.
func (s stretch) pillow(c *compute.Context, filter Filter) taps {
	if s.from == s.to {
		t := newTaps(c, s.to, 1)
		for i := range s.to {
			t.first[i], t.weights[i] = int32(i), 1<<pillowBits
		}
		return t
	}
	step := float64(s.from) / float64(s.to)
	width, curve := max(step, 1), pillowCurves[filter-PillowBox]
	reach := float64(curve.reach * width)
	// The margin is for the rounding of a window's ends.
	t := newTaps(c, s.to, min(int(2*reach+1e-6)+1, s.from))
	exact := compute.Scratch[float64](c, t.count)
	for i := range s.to {
		centre := float64((float64(i) + 0.5) * step)
		first, end := max(int(centre-reach+0.5), 0), min(int(centre+reach+0.5), s.from)
		var sum float64
		for k := range end - first {
			exact[k] = curve.at((float64(first+k) - centre + 0.5) * (1 / width))
			sum += exact[k]
		}
		t.first[i] = int32(first)
		for k, weight := range exact[:end-first] {
			t.weights[i*t.count+k] = int32(math.Round(weight / sum * (1 << pillowBits)))
		}
	}
	return t
}

// pillowCurves has the filters from PillowBox on. Each is 0 beyond its reach.
var pillowCurves = [...]struct {
	reach float64
	at    func(x float64) float64
}{
	{0.5, func(x float64) float64 { return only(x > -0.5 && x <= 0.5, 1) }},
	{1, func(x float64) float64 { return max(1-math.Abs(x), 0) }},
	{1, func(x float64) float64 {
		const level, swing = float64(float32(0.54)), float64(float32(0.46))
		return only(math.Abs(x) < 1, sinc(x)*(level+float64(swing*math.Cos(math.Pi*x))))
	}},
	{2, func(x float64) float64 { // Keys's kernel with a = -1/2
		if x = math.Abs(x); x < 1 {
			return float64((float64(1.5*x)-2.5)*x*x) + 1
		}
		return only(x < 2, (float64((float64((x-5)*x)+8)*x)-4)/-2)
	}},
	{3, func(x float64) float64 { return only(math.Abs(x) < 3, sinc(x)*sinc(x/3)) }},
}

func only(within bool, value float64) float64 {
	if within {
		return value
	}
	return 0
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}
