package document

import (
	"cmp"
	"math"
	"slices"
)

// Order returns the lines of an upright page in reading order, with their blocks and rows.
//
// Prose goes by columns, and all else by rows, which follow the page's skew. Vertical writing goes from right to
// left, as do the columns of a page and the cells of a row that are mostly in a right-to-left script.
func Order(lines []Line) []Line {
	if len(lines) == 0 {
		return lines
	}
	pieces := straighten(lines)
	excess := leftwardIn(pieces)
	if excess > 0 {
		for i := range pieces {
			pieces[i].x = -pieces[i].x
		}
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.baseline(), b.baseline()) })
	var page numbering
	for _, region := range regions(pieces) {
		rows := rowsOf(region)
		for _, row := range rows {
			if own := leftwardIn(row); own != 0 && own > 0 != (excess > 0) {
				slices.Reverse(row)
			}
		}
		page.add(rows)
	}
	return page.lines
}

// Number returns the lines of an upright page with their blocks and rows, in the order that they have.
func Number(lines []Line) []Line {
	if len(lines) == 0 {
		return lines
	}
	var rows []row
	for _, p := range straighten(lines) {
		if last := len(rows) - 1; last >= 0 && rows[last].misfit(p) < 1 {
			rows[last] = append(rows[last], p)
		} else {
			rows = append(rows, row{p})
		}
	}
	var page numbering
	page.add(rows)
	return page.lines
}

func leftwardIn(pieces []piece) (excess int) {
	for _, p := range pieces {
		excess += leftward(p.line.Text)
	}
	return excess
}

// row is the pieces that stand side by side.
type row []piece

// rowsOf groups pieces that are sorted by their baselines. Each row runs from left to right.
func rowsOf(pieces []piece) (rows []row) {
	const recent = 3 // Rows that are not quite straight overlap in height.
	for _, p := range pieces {
		best, least := -1, 1.0
		for i := max(len(rows)-recent, 0); i < len(rows); i++ {
			if misfit := rows[i].misfit(p); misfit < least {
				best, least = i, misfit
			}
		}
		if best < 0 {
			rows = append(rows, row{p})
		} else {
			rows[best] = append(rows[best], p)
		}
	}
	for _, r := range rows {
		slices.SortStableFunc(r, func(a, b piece) int { return cmp.Compare(a.x, b.x) })
	}
	return rows
}

// misfit is below 1 if a piece shares its baseline or its middle with its nearest neighbour in the row, and lies
// neither above nor below any.
func (r row) misfit(p piece) float64 {
	near := r[0]
	for _, other := range r {
		if min(p.right(), other.right())-max(p.left(), other.left()) > min(p.width, other.width)/2 {
			return math.Inf(1)
		}
		if math.Abs(other.x-p.x) < math.Abs(near.x-p.x) {
			near = other
		}
	}
	low, high := min(p.height, near.height), max(p.height, near.height)
	return min(math.Abs(p.y-near.y)/(0.55*low), math.Abs(p.baseline()-near.baseline())/min(0.3*high, low))
}

func (r row) middle() float64 { return median(r, func(p piece) float64 { return p.y }) }

// numbering collects a page's lines, and counts its blocks and rows.
type numbering struct {
	lines        []Line
	blocks, rows int
}

// add takes the rows of one region. A block ends at a gap that is wider than usual, and before an indented paragraph.
func (n *numbering) add(rows []row) {
	gaps := make([]float64, len(rows)-1) // in lines' heights
	for i := range gaps {
		above, below := lineHeight(rows[i]), lineHeight(rows[i+1])
		gaps[i] = (rows[i+1].middle() - rows[i].middle() - (above+below)/2) / min(above, below)
	}
	usual := min(median(gaps, func(gap float64) float64 { return gap }), 1.5)
	for i, r := range rows {
		if i == 0 || gaps[i-1] > usual+0.6 || i+1 < len(rows) && indented(rows[i-1], r, rows[i+1]) {
			n.blocks++
		}
		for _, p := range r {
			line := *p.line
			line.Block, line.Row = n.blocks-1, n.rows
			n.lines = append(n.lines, line)
		}
		n.rows++
	}
}

func indented(above, r, below row) bool {
	if len(above) > 1 || len(r) > 1 || len(below) > 1 || !r[0].prose || !below[0].prose {
		return false
	}
	p := r[0]
	indent := p.left() - max(above[0].left(), below[0].left())
	return 0.6*p.height < indent && indent < 4*p.height && p.right() > below[0].right()-indent/2
}
