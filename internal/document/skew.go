package document

import (
	"cmp"
	"image"
	"math"
	"slices"
)

// piece is a line as a rectangle on the straightened page, where text runs to the right and lines follow downwards.
type piece struct {
	line          *Line
	x, y          float64 // the centre
	width, height float64
	slope         float64 // in radians, before the page was straightened
	prose         bool
}

func (p piece) top() float64    { return p.y - p.height/2 }
func (p piece) bottom() float64 { return p.y + p.height/2 }

// A detector's box has a margin around its text, which these leave out.
func (p piece) left() float64     { return p.x - p.width/2 + p.margin() }
func (p piece) right() float64    { return p.x + p.width/2 - p.margin() }
func (p piece) margin() float64   { return min(p.width, p.height) / 4 }
func (p piece) baseline() float64 { return p.y + p.height/4 }

func lineHeight(pieces []piece) float64 {
	return median(pieces, func(p piece) float64 { return p.height })
}

// straighten returns the pieces of a page's lines. Vertical writing is laid on its side.
func straighten(lines []Line) []piece {
	pieces, vertical := make([]piece, len(lines)), isVertical(lines)
	for i := range lines {
		box := lines[i].Box
		if vertical {
			for c := range box {
				corner := lines[i].Box[(c+1)%4]
				box[c] = image.Pt(corner.Y, -corner.X)
			}
		}
		sum := box[0].Add(box[1]).Add(box[2]).Add(box[3])
		along, down := sides(box)
		pieces[i] = piece{
			line: &lines[i], x: float64(sum.X) / 4, y: float64(sum.Y) / 4,
			width: max(length(along)/2, 1), height: max(length(down)/2, 1),
			slope: math.Atan2(float64(along.Y), float64(along.X)), prose: isProse(lines[i].Text),
		}
	}
	slope, lean := skew(pieces)
	for i, p := range pieces {
		pieces[i] = p.straightened(slope, lean)
	}
	return pieces
}

// straightened undoes the clockwise slope of the rows, and the lean of the columns.
func (p piece) straightened(slope, lean float64) piece {
	p.x, p.y = p.x*math.Cos(lean)+p.y*math.Sin(lean), p.y*math.Cos(slope)-p.x*math.Sin(slope)
	return p
}

// sides returns the sums of a box's top and bottom sides, and of its left and right ones.
func sides(box [4]image.Point) (along, down image.Point) {
	return box[1].Sub(box[0]).Add(box[2].Sub(box[3])), box[3].Sub(box[0]).Add(box[2].Sub(box[1]))
}

func length(p image.Point) float64 { return math.Hypot(float64(p.X), float64(p.Y)) }

// isVertical reports whether most of the text is Chinese or Japanese in columns.
func isVertical(lines []Line) bool {
	excess := 0
	for _, line := range lines {
		along, down := sides(line.Box)
		switch text := []rune(line.Text); {
		case len(text) < 2:
		case length(down) > length(along) && slices.ContainsFunc(text, standsAlone):
			excess += len(text)
		default:
			excess -= len(text)
		}
	}
	return excess > 0
}

const degree = math.Pi / 180

// skew returns the clockwise slope of a page's rows and the lean of its columns, in radians. Perspective parts the two.
//
// Long lines show the slope themselves. The box of a short one, such as a table's cell, is level or off by degrees.
// So the slopes that the boxes allow are searched for the one at which the most baselines line up. Each row may also
// line up with the next, and then the boxes and the columns' edges decide.
func skew(pieces []piece) (slope, lean float64) {
	middle, elongation := medianSlope(pieces)
	aligned, count := newAlignment(pieces), float64(len(pieces))
	edges := func(lean float64) float64 { return aligned.pairs(lean, piece.left) + aligned.pairs(lean, piece.right) }
	slope = search(middle, min(math.Atan(0.6/elongation), 10*degree),
		evidence{1, count / 4, func(slope float64) float64 { return aligned.pairs(slope, piece.baseline) }},
		evidence{0.2, count, edges},
		evidence{0.3, count / 4, func(slope float64) (agreement float64) {
			for _, p := range pieces { // A box speaks for its own slope, as far as another would move its ends.
				agreement += max(1-math.Abs(p.slope-slope)*p.width/p.height, 0)
			}
			return agreement
		}})
	return slope, search(slope, 2*degree, evidence{1, count, edges})
}

// evidence scores angles. The scores count by a weight, relative to the best of them, or to ample if that is more.
type evidence struct {
	weight, ample float64
	score         func(angle float64) float64
}

// search returns the angle within reach of a middle that has the most evidence, and of equals the nearest.
func search(middle, reach float64, kinds ...evidence) float64 {
	const step = degree / 10
	angles := []float64{middle}
	for offset := step; offset <= reach; offset += step {
		angles = append(angles, middle-offset, middle+offset)
	}
	totals, scores := make([]float64, len(angles)), make([]float64, len(angles))
	for _, kind := range kinds {
		for i, angle := range angles {
			scores[i] = kind.score(angle)
		}
		best := max(slices.Max(scores), kind.ample)
		for i, score := range scores {
			totals[i] += kind.weight * score / best
		}
	}
	return angles[slices.Index(totals, slices.Max(totals))]
}

// medianSlope weighs each line by the square of its elongation, and also returns a typical elongation by that weight.
func medianSlope(pieces []piece) (slope, elongation float64) {
	weight := func(p piece) float64 { return p.width * p.width / (p.height * p.height) }
	total := 0.0
	for _, p := range pieces {
		total += weight(p)
		elongation += weight(p) * p.width / p.height
	}
	below := 0.0
	for _, p := range slices.SortedFunc(slices.Values(pieces), func(a, b piece) int { return cmp.Compare(a.slope, b.slope) }) {
		if below += weight(p); 2*below >= total {
			return p.slope, elongation / total
		}
	}
	return 0, 1
}

// alignment scores angles by histograms of where the pieces would lie.
type alignment struct {
	pieces []piece
	// A bin is so many pixels wide, and no piece is further than radius from the origin.
	bin, radius float64
	counts      []float64
}

// Two places count as aligned, less and less, up to this many bins apart, which is half of a line's height.
const alignedBins = 6

var nearness = func() (weights [2*alignedBins - 1]float64) {
	for i := range weights {
		weights[i] = 1 - math.Abs(float64(i+1-alignedBins))/alignedBins
	}
	return weights
}()

func newAlignment(pieces []piece) alignment {
	a := alignment{pieces: pieces}
	for _, p := range pieces {
		a.radius = max(a.radius, math.Hypot(p.x, p.y)+p.width+p.height)
	}
	const mostBins = 1 << 16
	a.bin = max(lineHeight(pieces)/(2*alignedBins), 2*a.radius/mostBins)
	a.counts = make([]float64, int(2*a.radius/a.bin)+2*alignedBins+2)
	return a
}

// pairs returns how many pairs of pieces have about the same place, when the page is turned back by an angle.
func (a alignment) pairs(angle float64, place func(piece) float64) (count float64) {
	sin, cos := math.Sincos(angle)
	clear(a.counts)
	for _, p := range a.pieces {
		p.x, p.y = p.x*cos+p.y*sin, p.y*cos-p.x*sin
		bin := int((place(p)+a.radius)/a.bin) + alignedBins
		count += a.counts[bin]
		near := a.counts[bin+1-alignedBins:][:len(nearness)]
		for i := range near {
			near[i] += nearness[i]
		}
	}
	return count
}
