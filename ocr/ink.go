package ocr

import (
	"image"
	"math"
	"math/bits"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/polygon"
	"github.com/tholepin/thole/internal/pipeline/textbox"
)

// level returns about the brightness of a pixel.
func level(pixel []byte) int { return (int(pixel[0]) + 2*int(pixel[1]) + int(pixel[2])) / 4 }

// inkedColumns says which columns of a line's crop have ink. It leaves out the top and the bottom, where the lines
// above and below reach in.
func inkedColumns(crop *raster.RGB) []bool {
	margin := crop.Height / 6
	low, high := slices.Repeat([]int{math.MaxUint8}, crop.Width), make([]int, crop.Width)
	var counts [256]int
	for y := margin; y < crop.Height-margin; y++ {
		row := crop.Row(y)
		for x := range crop.Width {
			l := level(row[x*raster.Channels:])
			low[x], high[x] = min(low[x], l), max(high[x], l)
			counts[l]++
		}
	}
	paper := medianLevel(&counts)
	contrast := max(paper-slices.Min(low), slices.Max(high)-paper)
	inked := make([]bool, crop.Width)
	for x := range inked {
		inked[x] = 5*max(paper-low[x], high[x]-paper) > 2*contrast
	}
	return inked
}

func medianLevel(counts *[256]int) (median int) {
	total := 0
	for _, count := range counts {
		total += count
	}
	for below := counts[0]; 2*below < total; below += counts[median] {
		median++
	}
	return median
}

// ground returns the median of each channel, which is the colour behind a picture's text.
func ground(picture *raster.RGB) (colour [raster.Channels]byte) {
	var counts [raster.Channels][256]int
	for y := range picture.Height {
		for i, level := range picture.Row(y) {
			counts[i%raster.Channels][level]++
		}
	}
	for c := range colour {
		colour[c] = byte(medianLevel(&counts[c]))
	}
	return colour
}

const (
	// A view is searched for print in cells of this many samples a side.
	cellSide = 32
	// leastContrast is the least difference of level between print and its paper.
	leastContrast = 56
)

// inkFinder finds print that no line accounts for, by its pixels alone. It samples points and does not average them,
// so that print keeps its contrast however small it is.
type inkFinder struct {
	// anyMark takes a single stroke for print.
	anyMark bool
	// The sample at (x, y) is at pixels[columns[x]+rows[y]].
	pixels        []byte
	columns, rows []int
	// covered has a bit for each sample, and a word for each row of a cell.
	covered []uint32
	cells   int // in a row
	spans   []polygon.Span
}

// find returns the places in a part of a view that look like print and lie in none of the boxes. It takes scale
// samples to a pixel.
func (f *inkFinder) find(v view, part image.Rectangle, scale float64, boxes []textbox.Box) (places []image.Rectangle) {
	size := scaled(part.Size(), scale)
	f.aim(v, part, size, scale)
	for _, box := range boxes {
		for i, corner := range box {
			box[i] = scaled(corner.Sub(part.Min), scale)
		}
		f.cover(box, size)
	}
	// A ragged rule has strokes in up to three rows. Print that is not shrunk has them in more.
	leastRows := 3
	if scale == 1 {
		leastRows = 4
	}
	var prints []image.Rectangle
	busy := map[image.Point]bool{}
	for y := 0; y < size.Y; y += cellSide {
		for x := 0; x < size.X; x += cellSide {
			cell := image.Rect(x, y, min(x+cellSide, size.X), min(y+cellSide, size.Y))
			if !f.hasContrast(cell) {
				continue
			}
			if ink, plain := f.print(cell, leastRows); !plain {
				busy[cell.Min.Div(cellSide)] = true
			} else if !ink.Empty() {
				prints = append(prints, ink)
			}
		}
	}
	for _, ink := range prints {
		// Here and there a photograph looks like print, but not the cells around.
		const mostBusy = 1
		around := 0
		for i := range 9 {
			if busy[ink.Min.Div(cellSide).Add(image.Pt(i%3-1, i/3-1))] {
				around++
			}
		}
		if around <= mostBusy {
			places = append(places, image.Rectangle{scaled(ink.Min, 1/scale), scaled(ink.Max, 1/scale)}.Add(part.Min))
		}
	}
	return places
}

func (f *inkFinder) aim(v view, part image.Rectangle, size image.Point, scale float64) {
	last := v.picture.Bounds().Size().Sub(image.Pt(1, 1))
	offset := func(x, y int) int {
		p := v.turn.point(image.Pt(x, y), last)
		return p.Y*v.picture.Stride + p.X*raster.Channels
	}
	f.pixels, f.columns, f.rows = v.picture.Pix, f.columns[:0], f.rows[:0]
	for x := range size.X {
		f.columns = append(f.columns, offset(min(part.Min.X+int(float64(x)/scale), part.Max.X-1), 0)-offset(0, 0))
	}
	for y := range size.Y {
		f.rows = append(f.rows, offset(0, min(part.Min.Y+int(float64(y)/scale), part.Max.Y-1)))
	}
	f.cells = memory.CeilDiv(size.X, cellSide)
	f.covered = append(f.covered[:0], make([]uint32, f.cells*size.Y)...)
}

// cover marks the samples in a box, and those just outside it, where accents and descenders may reach.
func (f *inkFinder) cover(box textbox.Box, size image.Point) {
	thickness := cropSize(box)
	margin := min(thickness.X, thickness.Y)/8 + 1
	bounds := textbox.Bounds(box).Inset(-margin).Intersect(image.Rectangle{Max: size})
	if bounds.Empty() {
		return
	}
	for i, outward := range cornersOf(image.Rect(-margin, -margin, margin, margin)) {
		box[i] = box[i].Add(outward).Sub(bounds.Min)
	}
	f.spans = polygon.Fill(f.spans, box[:], bounds.Size())
	for y, span := range f.spans {
		row := f.covered[(bounds.Min.Y+y)*f.cells:]
		for x, end := bounds.Min.X+span.Start, bounds.Min.X+span.End; x < end; {
			count := min(cellSide-x%cellSide, end-x)
			row[x/cellSide] |= (1<<count - 1) << (x % cellSide)
			x += count
		}
	}
}

// hasContrast is a quick test of a few samples, which most cells fail.
func (f *inkFinder) hasContrast(cell image.Rectangle) bool {
	low, high := byte(math.MaxUint8), byte(0)
	for y := cell.Min.Y; y < cell.Max.Y; y += 3 {
		covered, row := f.covered[y*f.cells+cell.Min.X/cellSide], f.rows[y]+1
		for x := y % 2; x < cell.Dx() && covered != math.MaxUint32; x += 2 {
			if covered>>x&1 == 0 {
				green := f.pixels[row+f.columns[cell.Min.X+x]]
				low, high = min(low, green), max(high, green)
			}
		}
	}
	return int(high)-int(low) >= leastContrast/2
}

// print returns the bounds of a cell's ink, if that looks like print: separate strokes, and not a rule or an edge.
// It also reports whether the cell is plain paper but for its ink, as most of a photograph is not.
func (f *inkFinder) print(cell image.Rectangle, leastRows int) (bounds image.Rectangle, plain bool) {
	var levels [cellSide][cellSide]int16
	var counts [256]int
	low, high, total := math.MaxUint8, 0, 0
	for y := range cell.Dy() {
		covered, row := f.covered[(cell.Min.Y+y)*f.cells+cell.Min.X/cellSide], f.rows[cell.Min.Y+y]
		for x := range cell.Dx() {
			levels[y][x] = -1
			if covered>>x&1 == 0 {
				l := level(f.pixels[row+f.columns[cell.Min.X+x]:])
				levels[y][x], low, high, total = int16(l), min(low, l), max(high, l), total+1
				counts[l]++
			}
		}
	}
	paper := medianLevel(&counts)
	contrast, bare := max(paper-low, high-paper), 0
	for _, count := range counts[max(paper-contrast/8, 0):min(paper+contrast/8+1, len(counts))] {
		bare += count
	}
	if plain = 3*min(paper-low, high-paper) <= contrast && 5*bare >= 2*total; !plain || contrast < leastContrast {
		return bounds, plain || contrast < leastContrast
	}
	// A row through print meets several strokes, and one through a rule or a corner of two meets one.
	leastStrokes := 3
	if f.anyMark {
		leastStrokes = 1
	}
	var inked [cellSide]uint32
	rows := 0
	for y := range cell.Dy() {
		for x, l := range levels[y][:cell.Dx()] {
			if l >= 0 && 5*max(paper-int(l), int(l)-paper) > 2*contrast {
				inked[y] |= 1 << x
			}
		}
		if bits.OnesCount32(inked[y]&^(inked[y]<<1)) >= leastStrokes {
			rows++
			bounds = bounds.Union(image.Rect(bits.TrailingZeros32(inked[y]), y, bits.Len32(inked[y]), y+1))
		}
	}
	if rows < leastRows {
		return image.Rectangle{}, true
	}
	return bounds.Add(cell.Min), true
}

func scaled(p image.Point, scale float64) image.Point {
	return image.Pt(int(math.Round(float64(p.X)*scale)), int(math.Round(float64(p.Y)*scale)))
}
