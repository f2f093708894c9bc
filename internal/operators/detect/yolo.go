package detect

import (
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// A YOLO head has, for each anchor, planes for x, y, width, height and objectness, and then one for
// each class. A head that predicts overlaps starts with a plane of them for each anchor.
const (
	objectnessPlane = 4
	firstClassPlane = 5
)

// yoloBox decodes a YOLOv3 head. A box that is not confident enough is all zeros, with its scores.
type yoloBox struct {
	anchors             []int // width and height of each
	classes, downsample int
	threshold, stretch  float32
	clip, overlapAware  bool
	overlapWeight       float32
}

var _ op.SampleSplitter = (*yoloBox)(nil)

func attachYOLOBox(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Input("ImgSize")
	a.Output("Boxes")
	a.Output("Scores")
	y := &yoloBox{
		anchors: a.Ints("anchors"), classes: positive(a, "class_num", 1), downsample: positive(a, "downsample_ratio", 32),
		threshold: float32(a.Float("conf_thresh", 0.01)), stretch: float32(a.Float("scale_x_y", 1)),
		clip: a.Bool("clip_bbox", true), overlapAware: a.Bool("iou_aware", false),
		overlapWeight: float32(a.Float("iou_aware_factor", 0.5)),
	}
	if len(y.anchors) == 0 || len(y.anchors)%2 != 0 {
		a.Failf("anchors has %d values, want pairs of width and height", len(y.anchors))
	}
	if y.overlapAware && !(y.overlapWeight >= 0 && y.overlapWeight <= 1) {
		a.Failf("iou_aware_factor is %v, want 0 to 1", y.overlapWeight)
	}
	return y
}

func (y *yoloBox) overlapPlanes() int {
	if y.overlapAware {
		return len(y.anchors) / 2
	}
	return 0
}

func (y *yoloBox) Infer(in, out []*op.Tensor) error {
	head, sizes, anchors := in[0], in[1], len(y.anchors)/2
	planes := float64(y.overlapPlanes()) + float64(anchors)*(firstClassPlane+float64(y.classes))
	if head.Rank() != 4 || float64(head.Shape[1]) != planes {
		return op.ShapeErrorf("%d anchors and %d classes need X to be [N,%.0f,H,W]", anchors, y.classes, planes)
	}
	if sizes.Rank() != 2 || sizes.Shape[0] != head.Shape[0] || sizes.Shape[1] != 2 {
		return op.ShapeErrorf("ImgSize is %v, want [%d,2]", sizes.Shape, head.Shape[0])
	}
	boxes := anchors * head.Shape[2] * head.Shape[3]
	out[0].Set(head.DType, head.Shape[0], boxes, 4)
	out[1].Set(head.DType, head.Shape[0], boxes, y.classes)
	return checkIntegers("ImgSize", sizes)
}

var bothInputs = []int{0, 1}

func (*yoloBox) SplitInputs(in, out []*op.Tensor) []int { return bothInputs }

type yoloDecoding struct {
	*yoloBox
	head, sizes, boxes, scores *op.Tensor
}

func (y *yoloBox) Run(c *compute.Context, in, out []*op.Tensor) error {
	decode := decodeYOLO[float32]
	if in[0].DType == tensor.Float64 {
		decode = decodeYOLO[float64]
	}
	compute.Parallel(c, out[0].Len()/4, 3*costExp+y.classes*compute.CostExp, yoloDecoding{y, in[0], in[1], out[0], out[1]}, decode)
	return nil
}

func sigmoid[T op.Float](x T) T { return T(1 / (1 + float64(exp(-x)))) }

func pow[T op.Float](x, y T) T { return T(math.Pow(float64(x), float64(y))) }

func decodeYOLO[T op.Float](c *compute.Context, job *yoloDecoding, lo, hi int) {
	shape, boxes, scores := job.head.Shape, op.Data[[4]T](job.boxes), op.Data[T](job.scores)
	cells, anchors := shape[2]*shape[3], len(job.anchors)/2
	clear(boxes[lo:hi])
	clear(scores[lo*job.classes : hi*job.classes])
	for i := lo; i < hi; i++ {
		image, anchor, cell := i/cells/anchors, i/cells%anchors, i%cells
		head := op.Data[T](job.head)[image*shape[1]*cells+cell:]
		planes := head[(job.overlapPlanes()+anchor*(firstClassPlane+job.classes))*cells:]
		confidence := sigmoid(planes[objectnessPlane*cells])
		if weight := T(job.overlapWeight); job.overlapAware {
			confidence = pow(confidence, 1-weight) * pow(sigmoid(head[anchor*cells]), weight)
		}
		if confidence < T(job.threshold) {
			continue
		}
		for x, place := range [2]int{cell % shape[3], cell / shape[3]} {
			gridSide, imageSide := T(shape[3-x]), T(job.sizes.At(2*image+1-x).Float)
			centre := (T(place) + product(sigmoid(planes[x*cells]), T(job.stretch)) - T(job.stretch-1)/2) * imageSide / gridSide
			side := exp(planes[(2+x)*cells]) * T(job.anchors[2*anchor+x]) * imageSide / (T(job.downsample) * gridSide)
			low, high := centre-side/2, centre+side/2
			if inside := low > 0; job.clip && !inside {
				low = 0
			}
			if inside := high < imageSide-1; job.clip && !inside {
				high = imageSide - 1
			}
			boxes[i][x], boxes[i][x+2] = low, high
		}
		row := scores[i*job.classes:][:job.classes]
		for class := range row {
			row[class] = planes[(firstClassPlane+class)*cells]
		}
		scoreClasses(c, row, confidence)
	}
}
