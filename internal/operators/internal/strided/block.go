package strided

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// maxExtents allows for tile, which makes two axes of each.
const maxExtents = 2 * op.MaxRank

const (
	// TileBytes is the most that is written in one step: with its source, it stays in the cache.
	TileBytes = 32 << 10
	// A transposed tile is tileSide wide if it can be, and its sides are whole cache lines.
	tileSide = 64
	tileUnit = memory.CacheLine / wordSize
)

// Block is a copy of a box of elements between two strided layouts. A source stride of 0 repeats,
// and a negative stride reverses. No element may be written twice, or both read and written.
type Block struct {
	Dst, Src []byte
	// Size is the bytes in an element: 1, 2, 4, 8 or 16. Offsets and strides count elements.
	Size         int
	DstAt, SrcAt int

	rank    int
	extents [maxExtents]extent
}

// NewBlock returns a block of one element between two tensors of one type.
func NewBlock(dst, src *op.Tensor) Block {
	return Block{Dst: dst.Data, Src: src.Data, Size: dst.DType.Size()}
}

// Add appends an axis of n positions. Axes go in the order of the destination, outermost first.
func (b *Block) Add(n, dstStride, srcStride int) {
	b.extents[b.rank] = extent{n, dstStride, srcStride}
	b.rank++
}

// Repeat makes the given element the source at every position.
func (b *Block) Repeat(element []byte) {
	b.Src, b.SrcAt = element, 0
	for i := range b.rank {
		b.extents[i].src = 0
	}
}

// Copy performs the copy, on as many threads as it deserves.
func (b *Block) Copy(c *compute.Context) {
	t := tiling{plane: plane{dst: b.Dst, src: b.Src, size: b.Size, dstAt: b.DstAt, srcAt: b.SrcAt}}
	if !t.collapse(b.extents[:b.rank]) {
		return
	}
	t.choosePlane()
	if t.depth == 0 && t.rows.n*t.cols.n*t.size <= TileBytes {
		t.copy(c.Kernels)
		return
	}
	tiles := t.cut()
	compute.Parallel(c, tiles, CopyCost(t.tileRows*t.tileCols*t.size), t, copyTiles)
}

// CopyCost is the cost, for compute.Parallel, of moving some bytes.
func CopyCost(bytes int) int { return (bytes/wordSize + 1) * compute.CostStream }

// tiling is a block as planes, at every position of the outer axes, that are cut into tiles.
type tiling struct {
	plane
	depth              int
	outer              [maxExtents]extent
	tileRows, tileCols int
}

// collapse takes the axes as outer ones, leaving out those of length 1 and merging neighbours that
// step as one. It returns false if there is nothing to copy.
func (t *tiling) collapse(extents []extent) bool {
	for _, e := range extents {
		last := &t.outer[max(t.depth-1, 0)]
		switch {
		case e.n == 0:
			return false
		case e.n == 1:
		case t.depth > 0 && last.dst == e.n*e.dst && last.src == e.n*e.src:
			*last = extent{last.n * e.n, e.dst, e.src}
		default:
			t.outer[t.depth] = e
			t.depth++
		}
	}
	return true
}

// choosePlane takes the innermost axis for the columns. The rows are the next one or, if the
// columns stride through the source, the axis along which the source is dense.
func (t *tiling) choosePlane() {
	t.cols = t.take(t.depth - 1)
	rows := t.depth - 1
	for i, e := range t.outer[:t.depth] {
		if e.src == 1 && t.cols.src > 1 {
			rows = i
		}
	}
	t.rows = t.take(rows)
}

// take removes an outer axis. When none is left, it returns one of length 1.
func (t *tiling) take(i int) extent {
	if i < 0 {
		return extent{n: 1}
	}
	e := t.outer[i]
	copy(t.outer[i:], t.outer[i+1:t.depth])
	t.depth--
	return e
}

// cut chooses the size of a tile, and returns the number of tiles.
func (t *tiling) cut() int {
	area := TileBytes / t.size
	t.tileCols = min(t.cols.n, area)
	if t.transposes() && t.cols.n >= 2*tileSide {
		t.tileCols = min(t.cols.n, max(tileSide, memory.RoundUp(area/t.rows.n, tileUnit)))
	}
	t.tileRows = max(area/t.tileCols, 1)
	if t.transposes() {
		t.tileRows = memory.RoundUp(t.tileRows, tileUnit)
	}
	t.tileRows = min(t.tileRows, t.rows.n)

	// From here on, the tiles of a plane are two more outer axes.
	t.outer[t.depth], t.outer[t.depth+1] = t.rows.inSteps(t.tileRows), t.cols.inSteps(t.tileCols)
	t.depth += 2
	tiles := 1
	for _, e := range t.outer[:t.depth] {
		tiles *= e.n
	}
	return tiles
}

// inSteps returns the axis that visits every step'th position of e.
func (e extent) inSteps(step int) extent {
	return extent{(e.n-1)/step + 1, e.dst * step, e.src * step}
}

func copyTiles(c *compute.Context, t *tiling, lo, hi int) {
	var index [maxExtents]int
	tile := t.plane
	for axis, rest := t.depth-1, lo; rest > 0; axis-- {
		e := t.outer[axis]
		index[axis], rest = rest%e.n, rest/e.n
		tile.dstAt, tile.srcAt = tile.dstAt+index[axis]*e.dst, tile.srcAt+index[axis]*e.src
	}
	for range hi - lo {
		tile.rows.n = min(t.tileRows, t.rows.n-index[t.depth-2]*t.tileRows)
		tile.cols.n = min(t.tileCols, t.cols.n-index[t.depth-1]*t.tileCols)
		tile.copy(c.Kernels)
		for axis := t.depth - 1; axis >= 0; axis-- {
			e := &t.outer[axis]
			if index[axis]++; index[axis] < e.n {
				tile.dstAt, tile.srcAt = tile.dstAt+e.dst, tile.srcAt+e.src
				break
			}
			index[axis] = 0
			tile.dstAt, tile.srcAt = tile.dstAt-(e.n-1)*e.dst, tile.srcAt-(e.n-1)*e.src
		}
	}
}

// Permute writes to dst the dense tensor src, of the given shape, with its axes reordered: axis i
// of dst is axis perm[i] of src. The two must not overlap. It uses c's threads and does not allocate.
func Permute(c *compute.Context, dst, src []byte, elementSize int, shape, perm []int) {
	var permuted [op.MaxRank]int
	for i, axis := range perm {
		permuted[i] = shape[axis]
	}
	b := Block{Dst: dst, Src: src, Size: elementSize}
	to, from := Dense(permuted[:len(perm)], 0), Dense(shape, 0)
	for i, axis := range perm {
		b.Add(shape[axis], to[i], from[axis])
	}
	b.Copy(c)
}
