package linear

import (
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/kernel/matrix"
	"github.com/tholepin/thole/internal/op"
)

const (
	// A block of weights stays in the L2 cache, and a band of its scores near L1.
	bestBlockCols = 512
	bestBandRows  = 30
	// mostClasses is the count up to which a float32 holds each index exactly.
	mostClasses = 1 << 24
)

// bestClass is a product, a softmax over its columns, and the search for each row's greatest
// probability. A row of its output is that class and its probability, or 0 and NaN if the softmax
// would be NaN. The other probabilities are never stored.
type bestClass struct{ product *MatMul }

var (
	_ op.Costly         = bestClass{}
	_ op.SampleSplitter = bestClass{}
)

// BestClassOf returns that operator and the number of classes, or nil unless the product is a
// prepared one of X's rows with no residual and no measured grid.
func BestClassOf(product op.Operator) (best op.Operator, classes int) {
	o, ok := product.(*MatMul)
	if !ok || o.y == nil || o.transposeX || o.tail.Residual || o.measures() {
		return nil, 0
	}
	if _, classes = o.packed.Size(); classes > mostClasses {
		return nil, 0
	}
	return bestClass{o}, classes
}

func (o bestClass) Infer(in, out []*op.Tensor) error {
	err := o.product.Infer(in, out)
	if err == nil {
		out[0].Shape[out[0].Rank()-1] = 2
	}
	return err
}

func (o bestClass) Cost(in, _ []*op.Tensor) op.Cost {
	_, cols := o.product.packed.Size()
	return op.Cost{FLOPs: 2 * float64(in[0].Len()) * float64(cols), WeightBytes: o.product.packed.Bytes()}
}

func (o bestClass) SplitInputs(in, out []*op.Tensor) []int { return o.product.SplitInputs(in, out) }

// peak is the best class among some, its score, and its probability among them.
type peak struct {
	class              int32
	score, probability float32
}

type bestJob struct {
	product      *MatMul
	x            []float32
	rows, blocks int
	peaks        []peak // for each row, those of its blocks
}

func (o bestClass) Run(c *compute.Context, in, out []*op.Tensor) error {
	results := out[0].Float32s()
	depth, cols := o.product.packed.Size()
	j := bestJob{product: o.product, x: in[0].Float32s(), rows: len(results) / 2}
	j.blocks = min(memory.CeilDiv(cols, bestBlockCols), c.Kernels.Panels(cols))
	j.peaks = compute.Scratch[peak](c, j.rows*j.blocks)
	compute.Parallel(c, j.blocks, compute.Cost(j.rows, depth+compute.CostExp, cols/j.blocks), j, findPeaks)
	for row := range j.rows {
		c.PollAt(row)
		results[2*row], results[2*row+1] = highest(j.peaks[row*j.blocks:][:j.blocks])
	}
	return nil
}

func findPeaks(c *compute.Context, j *bestJob, lo, hi int) {
	k := c.Kernels
	depth, total := j.product.packed.Size()
	classes := compute.Scratch[int32](c, bestBandRows)
	for block := lo; block < hi; block++ {
		mark, panels := c.Mark(), int64(k.Panels(total))
		start := func(block int) int { return k.PanelStart(int(panels*int64(block)/int64(j.blocks)), total) }
		first, cols := start(block), start(block+1)-start(block)
		weights, stride := j.product.packed.Columns(first, first+cols), k.PackedCols(cols)
		scores := compute.Scratch[float32](c, bestBandRows*stride)
		for row := 0; row < j.rows && c.Err() == nil; row += bestBandRows {
			lines := kernel.Lines{Count: min(bestBandRows, j.rows-row), Len: cols, Stride: stride}
			weights.Multiply(c, matrix.Product{
				C: scores, CRow: stride, A: matrix.RowMajor(j.x[row*depth:], depth), Rows: lines.Count,
				Epilogue: j.product.tail.Epilogue(nil).From(first, 0),
			})
			k.Arg(kernel.Arg{Dst32: classes, Src: scores, Lines: lines, Max: true})
			for i, class := range classes[:lines.Count] {
				j.peaks[(row+i)*j.blocks+block] = peak{class: int32(first) + class, score: scores[i*stride+int(class)]}
			}
			k.Softmax(kernel.Softmax{Dst: scores, Src: scores, Lines: lines})
			for i, class := range classes[:lines.Count] {
				j.peaks[(row+i)*j.blocks+block].probability = scores[i*stride+int(class)]
			}
		}
		c.Release(mark)
	}
}

// highest joins the blocks of one row. A block's terms add up to 1/probability of its peak's own.
func highest(peaks []peak) (class, probability float32) {
	best := peaks[0]
	for _, p := range peaks[1:] {
		if p.score > best.score {
			best = p
		}
	}
	sum := 0.0
	for _, p := range peaks {
		if !math.IsInf(float64(p.score), -1) {
			sum += math.Exp(float64(p.score)-float64(best.score)) / float64(p.probability)
		}
	}
	if !(sum > 0) {
		return 0, float32(math.NaN())
	}
	return float32(best.class), float32(1 / sum)
}
