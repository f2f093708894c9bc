package raster

import (
	"github.com/tholepin/thole/internal/kernel/compute"
)

// converting is the passes over a source. An opaque one needs only the first.
type converting struct {
	source
	dst    RGB
	ground int
	// tallies has one for each seat.
	tallies []tally
}

type tally struct {
	// all and some are the bits that every alpha has, and that any has.
	all, some byte
	// The contrast on each ground: the sum of the squared steps in brightness between neighbours.
	onWhite, onBlack int64
}

func (s *source) convert(c *compute.Context, dst *RGB) {
	j := converting{source: *s, dst: *dst, ground: 0xff, tallies: compute.Scratch[tally](c, c.Threads())}
	for i := range j.tallies {
		j.tallies[i] = tally{all: 0xff}
	}
	if total := j.pass(c, compute.CostExp, copyColours); total.all == 0xff || total.some == 0 {
		return
	}
	// Light glyphs have contrast only on black. A label has its own, and keeps the usual white.
	if total := j.pass(c, 2*compute.CostScalar, measureContrast); total.onBlack > 2*total.onWhite {
		j.ground = 0
	}
	j.pass(c, 2*compute.CostScalar, layOnGround)
}

// pass runs rows over the picture, at the given cost for a pixel, and returns the tallies so far.
func (j *converting) pass(c *compute.Context, each int, rows func(*compute.Context, *converting, int, int)) tally {
	if j.foreign {
		job := *j // Only this copy escapes to the heap.
		for y := 0; y < j.dst.Height && c.Err() == nil; y++ {
			rows(c, &job, y, y+1)
		}
	} else {
		compute.Parallel(c, j.dst.Height, compute.Cost(j.dst.Width, each), *j, rows)
	}
	total := tally{all: 0xff}
	for _, t := range j.tallies {
		total = tally{total.all & t.all, total.some | t.some, total.onWhite + t.onWhite, total.onBlack + t.onBlack}
	}
	return total
}

// tally returns the one for c's seat. Inside another Parallel there is only one, whatever the seat.
func (j *converting) tally(c *compute.Context) *tally { return &j.tallies[c.Seat()%len(j.tallies)] }

func copyColours(c *compute.Context, j *converting, lo, hi int) {
	t, mark := j.tally(c), c.Mark()
	for y := lo; y < hi; y++ {
		all, some := j.rgb(c, j.dst.Row(y), y)
		t.all, t.some = t.all&all, t.some|some
		c.Release(mark)
	}
}

func measureContrast(c *compute.Context, j *converting, lo, hi int) {
	t, mark := j.tally(c), c.Mark()
	for y := lo; y < hi; y++ {
		var onWhite, onBlack int64
		row := j.rgba(c, y)
		lastWhite, lastBlack := j.brightness(row)
		for ; len(row) >= 8; row = row[4:] {
			if [4]byte(row) == [4]byte(row[4:]) {
				continue
			}
			white, black := j.brightness(row[4:])
			onWhite += int64((white - lastWhite) * (white - lastWhite))
			onBlack += int64((black - lastBlack) * (black - lastBlack))
			lastWhite, lastBlack = white, black
		}
		t.onWhite, t.onBlack = t.onWhite+onWhite, t.onBlack+onBlack
		c.Release(mark)
	}
}

// brightness returns the luma of a pixel on each ground.
func (s *source) brightness(pixel []byte) (onWhite, onBlack int) {
	alpha := int(pixel[3])
	luma := (77*int(pixel[0]) + 150*int(pixel[1]) + 29*int(pixel[2])) >> 8
	if s.straight {
		luma = scaleByte(luma, alpha)
	}
	return luma + 0xff - alpha, luma
}

// scaleByte returns v*alpha/255, rounded.
func scaleByte(v, alpha int) int { return (v*alpha + 128) * 257 >> 16 }

// layOnGround changes the colours that copyColours left wherever they are not opaque.
func layOnGround(c *compute.Context, j *converting, lo, hi int) {
	mark := c.Mark()
	for y := lo; y < hi; y++ {
		dst := j.dst.Row(y)
		for src := j.rgba(c, y); len(src) >= 4; dst, src = dst[Channels:], src[4:] {
			alpha := int(src[3])
			if alpha == 0xff {
				continue
			}
			if alpha == 0 {
				dst[0], dst[1], dst[2] = byte(j.ground), byte(j.ground), byte(j.ground)
				continue
			}
			r, g, b := int(src[0]), int(src[1]), int(src[2])
			if j.straight {
				r, g, b = scaleByte(r, alpha), scaleByte(g, alpha), scaleByte(b, alpha)
			}
			behind := (0xff - alpha) & j.ground
			dst[0], dst[1], dst[2] = byte(min(r, alpha)+behind), byte(min(g, alpha)+behind), byte(min(b, alpha)+behind)
		}
		c.Release(mark)
	}
}
