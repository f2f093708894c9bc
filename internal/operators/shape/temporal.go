package shape

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/core"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

func init() {
	op.Register(op.Definition{Name: "temporal_shift", Types: op.Floats, Attach: attachTemporalShift})
}

// temporalShift takes a batch of clips' frames. A share of each frame's channels comes from the
// frame before it, and an equal share from the frame after it. Beyond a clip there are zeros.
type temporalShift struct {
	frames      int
	share       float32
	channelAxis int
}

var _ op.LayoutChanger = temporalShift{}

func attachTemporalShift(a *op.Attacher) op.Operator {
	a.Input("X")
	a.Output("Out")
	o := temporalShift{a.Int("seg_num", 0), float32(a.Float("shift_ratio", 0.25)), 1}
	if a.Choice("data_format", "NCHW", "NHWC") == "NHWC" {
		o.channelAxis = 3
	}
	if o.frames < 1 || !(o.share > 0 && o.share <= 0.5) {
		a.Failf("seg_num must be positive and shift_ratio in (0, 0.5], got %d and %v", o.frames, o.share)
	}
	return o
}

func (o temporalShift) Infer(in, out []*op.Tensor) error {
	if in[0].Rank() != 4 || in[0].Shape[0]%o.frames != 0 {
		return op.ShapeErrorf("the input must be maps, in clips of %d", o.frames)
	}
	out[0].SetLike(in[0])
	return nil
}

func (o temporalShift) Run(c *compute.Context, in, out []*op.Tensor) error {
	shape := in[0].Shape
	_, channels, inner := in[0].Around(o.channelAxis)
	frame := shape[1:].Len()
	bounds := [...]int{0, int(float32(channels) * o.share), int(float32(2*channels) * o.share), channels}
	core.Fill(c, out[0], op.Number{})
	for i, shift := range [...]int{-1, 1, 0} {
		block := strided.NewBlock(out[0], in[0])
		block.DstAt = bounds[i]*inner + max(-shift, 0)*frame
		block.SrcAt = block.DstAt + shift*frame
		block.Add(shape[0]/o.frames, o.frames*frame, o.frames*frame)
		block.Add(o.frames-max(shift, -shift), frame, frame)
		block.Add(shape[1:o.channelAxis].Len(), channels*inner, channels*inner)
		block.Add((bounds[i+1]-bounds[i])*inner, 1, 1)
		block.Copy(c)
	}
	return nil
}

func (o temporalShift) ChannelsLast() (op.Layout, bool) {
	layout, _ := mapLayout(temporalShift{o.frames, o.share, 3})
	return layout, o.channelAxis == 1
}
