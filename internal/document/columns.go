package document

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// isProse tells a line of running text from a label, a figure or a table's cell.
func isProse(text string) bool {
	letters, others := 0, 0
	for _, r := range text {
		switch {
		case standsAlone(r) || unicode.Is(unicode.Hangul, r):
			letters += 3
		case unicode.IsLetter(r) || unicode.IsMark(r):
			letters++
		case !unicode.IsSpace(r):
			others++
		}
	}
	return letters > others && (letters >= 21 || letters >= 13 && len(strings.Fields(text)) >= 3)
}

// regions cuts pieces, which are sorted by their baselines, into the parts that are each read by rows.
//
// The gutter that parts the most prose cuts them into what is above it, to its left, to its right and below it, and
// so on within each of those. Only prose makes a gutter, so tables and receipts stay whole.
func regions(pieces []piece) [][]piece {
	if len(pieces) == 0 {
		return nil
	}
	g := bestGutter(pieces)
	if g.strength == 0 {
		return [][]piece{pieces}
	}
	left, right, across := g.part(pieces[g.from:g.to])
	return slices.Concat(regions(pieces[:g.from]), regions(left), regions(right), regions(across), regions(pieces[g.to:]))
}

// gutter is an upright strip at x, that runs past the pieces from one index up to another.
type gutter struct {
	x        float64
	from, to int
	// strength is the lines of prose that face it on its poorer side, or 0 if it does not part columns.
	strength int
}

func (g gutter) crosses(p piece) bool { return p.left() < g.x && g.x < p.right() }

func (g gutter) part(pieces []piece) (left, right, across []piece) {
	for _, p := range pieces {
		switch {
		case g.crosses(p):
			across = append(across, p)
		case p.x < g.x:
			left = append(left, p)
		default:
			right = append(right, p)
		}
	}
	return left, right, across
}

func bestGutter(pieces []piece) (best gutter) {
	height := lineHeight(pieces)
	// A column's lines start in line, so a gutter is sought just before each such start.
	var starts []float64
	for _, p := range pieces {
		if p.prose {
			starts = append(starts, (math.Floor(2*p.left()/height)-0.5)*height/2)
		}
	}
	slices.Sort(starts)
	tables := tableRows(pieces)
	for _, x := range slices.Compact(starts) {
		g := gutter{x: x}
		for from, to := range runs(g.passes(pieces, tables), func(passes bool) bool { return passes }) {
			for _, section := range sections(pieces, from, to, height) {
				g.from, g.to = section[0], section[1]
				g.trim(pieces, height)
				if g.strength = g.measure(pieces[g.from:g.to]); g.strength > best.strength {
					best = g
				}
			}
		}
	}
	return best
}

// tableRows returns, for each line in a row with three or more short cells, those cells.
func tableRows(pieces []piece) map[*Line]row {
	tables := map[*Line]row{}
	for _, r := range rowsOf(pieces) {
		if cells := slices.DeleteFunc(slices.Clone(r), func(p piece) bool { return p.prose }); len(cells) >= 3 {
			for _, p := range r {
				tables[p.line] = cells
			}
		}
	}
	return tables
}

// passes says which pieces the gutter can run past: those that do not cross it, on their own or as a table's row, and
// those of an inset, such as a caption, around which the columns flow on both sides before they close in again.
func (g gutter) passes(pieces []piece, tables map[*Line]row) []bool {
	passes := make([]bool, len(pieces))
	first, last := math.Inf(1), math.Inf(-1) // the heights between which the right column is at the gutter
	for i, p := range pieces {
		cells := tables[p.line]
		passes[i] = !g.crosses(p) && (cells == nil || g.x < cells[0].x || cells[len(cells)-1].x < g.x)
		if passes[i] && p.prose && p.x > g.x && p.left() < g.x+2*p.height {
			first, last = min(first, p.y), max(last, p.y)
		}
	}
	for i, p := range pieces {
		if !passes[i] && first < p.y && p.y < last {
			passes[i] = !slices.Contains(proseBeside(pieces, i), false)
		}
	}
	return passes
}

// proseBeside reports whether a piece has prose to its left, and to its right.
func proseBeside(pieces []piece, i int) []bool {
	p := pieces[i]
	var left, right bool
	for _, way := range []int{-1, 1} {
		for j := i + way; 0 <= j && j < len(pieces) && math.Abs(pieces[j].baseline()-p.baseline()) < 1.5*pieces[j].height; j += way {
			left = left || pieces[j].prose && pieces[j].right() < p.left()
			right = right || pieces[j].prose && pieces[j].left() > p.right()
		}
	}
	return []bool{left, right}
}

// gapBefore returns the height of the blank band, right across the pieces, that lies above one of them.
func gapBefore(pieces []piece, i int) float64 {
	const neighbours = 4 // A taller piece may be sorted a little apart from its row.
	above, below := math.Inf(-1), math.Inf(1)
	for _, p := range pieces[max(i-neighbours, 0):i] {
		above = max(above, p.bottom())
	}
	for _, p := range pieces[i:min(i+neighbours, len(pieces))] {
		below = min(below, p.top())
	}
	return below - above
}

// sections cuts a range of pieces where all columns end: at a wide blank band, or at a narrower one before a heading.
// Gaps between paragraphs that happen to line up are too narrow for either.
func sections(pieces []piece, from, to int, height float64) (ranges [][2]int) {
	// A gutter that ends on a line of other columns has run on into their section.
	strays := from > 0 && slices.Contains(proseBeside(pieces, from-1), true) || to < len(pieces) && slices.Contains(proseBeside(pieces, to), true)
	for i := from + 1; i < to; i++ {
		heading := pieces[i].height > 1.25*height && (i+1 == to || pieces[i+1].top() > pieces[i].y)
		if gap := gapBefore(pieces, i); gap > 5*height || (heading || strays) && gap > 1.8*height {
			ranges, from = append(ranges, [2]int{from, i}), i
		}
	}
	return append(ranges, [2]int{from, to})
}

// trim leaves out what stands apart above or below the columns and is no paragraph, such as a running head, a
// footer or a table.
func (g *gutter) trim(pieces []piece, height float64) {
	cuts := []int{g.from}
	for i := g.from + 1; i < g.to; i++ {
		if gapBefore(pieces, i) > 0.75*height {
			cuts = append(cuts, i)
		}
	}
	cuts = append(cuts, g.to)
	usual := g.usualGap(pieces[g.from:g.to])
	// apart takes the pieces on the outer side of a cut.
	apart := func(cut int, outer []piece) bool {
		left, right, _ := g.part(outer)
		return gapBefore(pieces, cut) > usual+0.6*height && (max(countProse(left), countProse(right)) < 2 || isTable(rowsOf(outer)))
	}
	for _, cut := range cuts[1 : len(cuts)-1] {
		if apart(cut, pieces[g.from:cut]) {
			g.from = cut
		}
	}
	for _, cut := range slices.Backward(cuts[1 : len(cuts)-1]) {
		if cut <= g.from || !apart(cut, pieces[cut:g.to]) {
			continue
		}
		// A left column that is the longer may well end with a line of its own.
		_, right, _ := g.part(pieces[g.from:cut])
		level := len(right) == 0 || pieces[cut-1].y-right[len(right)-1].y < 2*height
		if level || gapBefore(pieces, cut) > usual+2*height {
			g.to = cut
		}
	}
}

// usualGap returns the median gap between the rows to the gutter's left.
func (g gutter) usualGap(pieces []piece) float64 {
	left, _, _ := g.part(pieces)
	var gaps []float64
	for i := 1; i < len(left); i++ {
		if left[i].top() > left[i-1].y {
			gaps = append(gaps, left[i].top()-left[i-1].bottom())
		}
	}
	return max(median(gaps, func(gap float64) float64 { return gap }), 0)
}

// measure returns the gutter's strength among the pieces that it runs past.
func (g gutter) measure(pieces []piece) int {
	const leastLines = 3
	left, right, _ := g.part(pieces)
	if min(countProse(left), countProse(right)) < leastLines-1 {
		return 0
	}
	var facing [2][]piece
	for _, r := range rowsOf(left) {
		facing[0] = append(facing[0], slices.MaxFunc(r, func(a, b piece) int { return cmp.Compare(a.right(), b.right()) }))
	}
	for _, r := range rowsOf(right) {
		facing[1] = append(facing[1], r[0])
	}
	before, after := countProse(facing[0]), countProse(facing[1])
	beside := left[0].top() < right[len(right)-1].y && right[0].top() < left[len(left)-1].y
	if !beside || max(before, after) < leastLines || 2*before < len(facing[0]) || 2*after < len(facing[1]) || isTable(rowsOf(pieces)) {
		return 0
	}
	return min(before, after)
}

// isTable reports whether most rows have several cells, of which one is no prose.
func isTable(rows []row) bool {
	count := 0
	for _, r := range rows {
		if len(r) > 1 && countProse(r) < len(r) {
			count++
		}
	}
	return 4*count > 3*len(rows)
}

func countProse(pieces []piece) (count int) {
	for _, p := range pieces {
		if p.prose {
			count++
		}
	}
	return count
}
