package nn

import (
	"math"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/window"
)

const (
	// A large map is averaged in blocks of about this many elements, and at least this many pixels.
	averageBlockElements = 32 << 10
	averageBlockPixels   = 64
	// planesAtOnce is how many planes of a channels-first map are interleaved for the kernel.
	planesAtOnce = 16
	// pollCost is the work between two polls in large planes: about a millisecond.
	pollCost = 1 << 25
)

type poolJob[T op.Float] struct {
	pooling
	dst, src []T
	mask     []int32
}

func (p *pooling) isGlobalAverage() bool { return p.average && p.h.isWhole() && p.w.isWhole() }

// cost returns that of the given number of outputs, for Parallel.
func (p *pooling) cost(outputs int) int {
	return compute.Cost(outputs, min(p.h.Size, p.h.in), min(p.w.Size, p.w.in), compute.CostStream/2)
}

func poolByKernels(c *compute.Context, p pooling, dst, src []float32) {
	job := poolJob[float32]{pooling: p, dst: dst, src: src}
	switch channelsLast := p.Attrs.ChannelsLast; {
	case p.isGlobalAverage() && channelsLast:
		averagePixels(c, p.in, dst, src)
	case p.isGlobalAverage():
		compute.Parallel(c, len(dst), p.cost(1), job, averagePlanes)
	case channelsLast:
		compute.Parallel(c, p.out.N*p.out.H, p.cost(p.out.Row()), job, poolInterleavedRows)
	default:
		bundles := (p.in.N*p.in.C + planesAtOnce - 1) / planesAtOnce
		compute.Parallel(c, bundles, p.cost(planesAtOnce*p.out.H*p.out.W), job, poolBundles)
	}
}

func poolInterleavedRows(c *compute.Context, j *poolJob[float32], lo, hi int) {
	for sample, rows := range byGroup(lo, hi, j.out.H) {
		j.poolRows(c, j.out.Rows(j.dst, sample, rows.lo, rows.hi), j.in.Rows(j.src, sample, 0, j.in.H), j.in.C)
	}
}

// poolBundles pools channels-first planes by turning a few at a time into a channels-last map.
func poolBundles(c *compute.Context, j *poolJob[float32], lo, hi int) {
	inPlane, outPlane, planes := j.in.H*j.in.W, j.out.H*j.out.W, j.in.N*j.in.C
	in := op.Band{Data: compute.Scratch[float32](c, inPlane*min(planes, planesAtOnce)), Hi: j.in.H}
	out := op.Band{Data: compute.Scratch[float32](c, outPlane*min(planes, planesAtOnce)), Hi: j.out.H}
	band := max(pollCost/max(j.cost(planesAtOnce*j.out.W), 1), 1)
	for first := lo * planesAtOnce; first < hi*planesAtOnce; first += planesAtOnce {
		count := min(planes-first, planesAtOnce)
		transpose(c, in.Data, j.src[first*inPlane:], count, inPlane, count, inPlane)
		for y := 0; y < j.out.H; y += band {
			c.Poll()
			j.poolRows(c, op.Band{Data: out.Data[y*j.out.W*count:], Lo: y, Hi: min(y+band, j.out.H)}, in, count)
		}
		transpose(c, j.dst[first*outPlane:], out.Data, outPlane, count, outPlane, count)
	}
}

// poolRows computes rows of a channels-last map from rows of the input that hold their windows.
func (p *pooling) poolRows(c *compute.Context, out, in op.Band, channels int) {
	k := kernel.Pool{
		Dst: out.Data, Src: in.Data, Average: p.average,
		Window:   window.Strip(p.h.Axis, p.w.Axis, p.in.W, p.out.W, channels, in, out),
		CountTop: -in.Lo, CountBottom: p.in.H - in.Lo, CountRight: p.in.W,
	}
	if p.countPadding {
		k.CountTop, k.CountBottom = k.CountTop-p.h.Before, p.h.end-in.Lo
		k.CountLeft, k.CountRight = k.CountLeft-p.w.Before, p.w.end
	}
	if !p.h.uneven && !p.w.uneven {
		c.Kernels.Pool(k)
		if p.average {
			p.settleStrayWindows(out, channels)
		}
		return
	}
	k.OutH, k.OutW = 1, 1
	for y := out.Lo; y < out.Hi; y++ {
		rows := p.h.reach(y)
		for x := range p.out.W {
			cols := p.w.reach(x)
			k.KernelH, k.KernelW, k.PadTop, k.PadLeft = rows.len(), cols.len(), in.Lo-rows.lo, -cols.lo
			c.Kernels.Pool(k)
			k.Dst = k.Dst[channels:]
		}
	}
}

// settleStrayWindows gives windows with a negative number of cells Paddle's average, which is zero
// where the kernel's is NaN. Only the outermost windows can tell that there are any.
func (p *pooling) settleStrayWindows(out op.Band, channels int) {
	h, w, padded := &p.h, &p.w, p.countPadding
	if min(h.cells(out.Lo, padded), h.cells(out.Hi-1, padded), w.cells(0, padded), w.cells(w.out-1, padded)) >= 0 {
		return
	}
	for pixel := range (out.Hi - out.Lo) * w.out {
		rows, cols := h.cells(out.Lo+pixel/w.out, padded), w.cells(pixel%w.out, padded)
		if min(rows, cols) < 0 && rows != 0 && cols != 0 {
			clear(out.Data[pixel*channels:][:channels])
		}
	}
}

func averagePlanes(c *compute.Context, j *poolJob[float32], lo, hi int) {
	plane := j.in.H * j.in.W
	c.Kernels.Reduce(kernel.Reduce{
		Op: kernel.Add, Dst: j.dst[lo:], Src: j.src[lo*plane:], Scale: 1 / float32(plane),
		Lines: kernel.Lines{Count: hi - lo, Len: plane, Stride: plane},
	})
}

// pixelSums adds up each block of pixels of each channels-last map, and scales the sums.
type pixelSums struct {
	dst, src                []float32
	pixels, channels, block int
	scale                   float32
}

func (s *pixelSums) blocks() int { return (s.pixels + s.block - 1) / s.block }

// averagePixels averages channels-last maps. The blocks depend on the size of one map alone.
func averagePixels(c *compute.Context, m window.Map, dst, src []float32) {
	sums := pixelSums{
		src: src, pixels: m.H * m.W, channels: m.C, block: max(averageBlockElements/m.C, averageBlockPixels), scale: 1,
	}
	if blocks := sums.blocks(); blocks > 1 {
		sums.dst = compute.Scratch[float32](c, m.N*blocks*m.C)
		compute.Parallel(c, m.N*blocks, compute.Cost(sums.block, m.C, compute.CostStream), sums, sumBlocks)
		sums.src, sums.pixels, sums.block = sums.dst, blocks, blocks
	}
	sums.dst, sums.scale = dst, 1/float32(m.H*m.W)
	compute.Parallel(c, m.N, compute.Cost(sums.pixels, m.C, compute.CostStream), sums, sumBlocks)
}

func sumBlocks(c *compute.Context, s *pixelSums, lo, hi int) {
	blocks := s.blocks()
	for item := lo; item < hi; item++ {
		sample, first := item/blocks, item%blocks*s.block
		c.Kernels.Reduce(kernel.Reduce{
			Op: kernel.Add, Dst: s.dst[item*s.channels:], Src: s.src[(sample*s.pixels+first)*s.channels:], Scale: s.scale,
			Lines: kernel.Lines{Count: s.channels, Len: min(s.block, s.pixels-first), Stride: s.channels, Columns: true},
		})
	}
}

// poolPlainly does what the kernels do not: float64, dilation, and the places of the maxima.
func poolPlainly[T op.Float](c *compute.Context, p pooling, dst, src []T, mask []int32) {
	job := poolJob[T]{p, dst, src, mask}
	compute.Share(c, p.in.N*p.in.C, p.cost(compute.Cost(p.out.H, p.out.W, compute.CostScalar/compute.CostStream)), job)
}

func (j *poolJob[T]) Work(c *compute.Context, lo, hi int) {
	step := 1
	if j.Attrs.ChannelsLast {
		step = j.in.C
	}
	for plane := lo; plane < hi; plane++ {
		outer, inner := plane/step*step, plane%step
		src, at := j.src[outer*j.in.H*j.in.W+inner:], outer*j.out.H*j.out.W+inner
		for y := range j.out.H {
			c.Poll()
			for x := range j.out.W {
				value, place := j.poolWindow(src, step, y, x)
				j.dst[at] = value
				if j.mask != nil {
					j.mask[at] = int32(place)
				}
				at += step
			}
		}
	}
}

// poolWindow returns one window's result, and the pixel of its first maximum or -1.
func (j *poolJob[T]) poolWindow(src []T, step, outY, outX int) (result T, place int) {
	rows, _ := j.h.taps(outY, 0, j.in.H)
	cols, _ := j.w.taps(outX, 0, j.in.W)
	sum, best, place := T(0), T(-math.MaxFloat32), -1
	for y := rows.lo; y < rows.hi; y += j.h.Dilation {
		for pixel := y*j.in.W + cols.lo; pixel < y*j.in.W+cols.hi; pixel += j.w.Dilation {
			v := src[pixel*step]
			if sum += v; v > best {
				best, place = v, pixel
			}
		}
	}
	if !j.average {
		return best, place
	}
	return sum / (T(j.h.cells(outY, j.countPadding)) * T(j.w.cells(outX, j.countPadding))), place
}
