package sequence

import (
	"cmp"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/generic"
	"github.com/tholepin/thole/tensor"
)

func init() {
	op.Register(
		op.Definition{Name: "crf_decoding", Types: op.Floats, Attach: attachCRFDecoding},
		op.Definition{Name: "viterbi_decode", Types: op.Floats, Attach: attachViterbiDecode},
	)
}

// The inputs of both decoders after the emissions, and the one that crf_decoding adds.
const (
	decodeTransition = 1 + iota
	decodeLength
	decodeLabel
)

// checkChain checks the emissions, the lengths, and transitions that have extra rows above.
func checkChain(in []*op.Tensor, rank, extraRows int) error {
	x := in[0]
	if x.Rank() != rank || x.Shape[rank-1] == 0 {
		return op.ShapeErrorf("the emissions must have rank %d and at least one tag", rank)
	}
	tags := x.Shape[rank-1]
	return cmp.Or(
		op.SameType(x, in[decodeTransition]), needShape("Transition", in[decodeTransition], tags+extraRows, tags),
		needLengths("Length", in[decodeLength], x.Shape[0]),
	)
}

// lengthOf returns that of sequence i of a padded batch.
func lengthOf(in []*op.Tensor, i int) (int, error) {
	length, steps := in[decodeLength].At(i).Index(), in[0].Shape[1]
	if length < 0 || length > steps {
		return 0, op.ShapeErrorf("sequence %d has length %d, want 0 to %d", i, length, steps)
	}
	return length, nil
}

// newDecodeJob describes the emissions, which are padded if there are lengths and otherwise ragged.
func newDecodeJob[T op.Float](c *compute.Context, in []*op.Tensor, paths *op.Tensor) (j decodeJob[T], err error) {
	x := in[0]
	rows, tags, _ := x.Around(x.Rank() - 1)
	j = decodeJob[T]{emissions: dense(op.Data[T](x), rows, tags), paths: op.Data[int64](paths)}
	if in[decodeLength] == nil {
		j.members = raggedBatch(c, x.LoD[0]).members
		return j, nil
	}
	j.members, j.pathRow = compute.Scratch[member](c, x.Shape[0]), paths.Shape[1]
	for i := 0; i < len(j.members) && err == nil; i++ {
		j.members[i] = member{index: i, first: i * x.Shape[1]}
		j.members[i].length, err = lengthOf(in, i)
	}
	return j, err
}

// crfDecoding gives the best tags or, with labels, 1 where they are those and 0 elsewhere.
type crfDecoding struct{}

var _ op.Costly = crfDecoding{}

func attachCRFDecoding(a *op.Attacher) op.Operator {
	a.Input("Emission")
	a.Input("Transition")
	a.OptionalInput("Length")
	a.OptionalInput("Label")
	a.Output("ViterbiPath")
	return crfDecoding{}
}

// crfEndRows is the number of rows, for the start and the stop, above the transitions.
const crfEndRows = 2

func (crfDecoding) Infer(in, out []*op.Tensor) error {
	x := in[0]
	if in[decodeLength] != nil {
		if err := checkChain(in, 3, crfEndRows); err != nil {
			return err
		}
		out[0].Set(tensor.Int64, x.Shape[:2]...)
	} else {
		_, err := offsetsOf("Emission", x, 1)
		if err := cmp.Or(err, checkChain(in, 2, crfEndRows)); err != nil {
			return err
		}
		out[0].Set(tensor.Int64, x.Shape[0], 1)
	}
	out[0].LoD = x.LoD
	if label := in[decodeLabel]; label != nil && label.Len() != out[0].Len() {
		return op.ShapeErrorf("Label must have %d elements, got %s", out[0].Len(), label.Shape.String())
	}
	return op.SameType(out[0], in[decodeLabel])
}

func (crfDecoding) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float64 {
		return runCRFDecoding[float64](c, in, out)
	}
	return runCRFDecoding[float32](c, in, out)
}

func (crfDecoding) Cost(_, _ []*op.Tensor) op.Cost { return op.Cost{Uncounted: true} }

func runCRFDecoding[T op.Float](c *compute.Context, in, out []*op.Tensor) error {
	j, err := newDecodeJob[T](c, in, out[0])
	if err != nil {
		return err
	}
	tags := j.emissions.cols
	all := dense(op.Data[T](in[decodeTransition]), tags+crfEndRows, tags)
	j.chain = chain[T]{transitions: all.lines(crfEndRows, tags), start: all.line(0), stop: all.line(1)}
	j.spread(c)
	if labels := generic.Data[int64](in[decodeLabel]); labels != nil {
		for _, m := range j.members {
			for i := m.first; i < m.first+m.length; i++ {
				j.paths[i] = op.BoolNumber(j.paths[i] == labels[i]).Int
			}
		}
	}
	return nil
}

// viterbiDecode gives the score and the tags of the best path through each padded sequence.
type viterbiDecode struct {
	// endTags is set if the last row of the transitions starts a path, and the one before stops it.
	endTags bool
}

var _ op.Costly = viterbiDecode{}

func attachViterbiDecode(a *op.Attacher) op.Operator {
	a.Input("Input")
	a.Input("Transition")
	a.Input("Length")
	a.Output("Scores")
	a.Output("Path")
	return viterbiDecode{a.Bool("include_bos_eos_tag", true)}
}

func (o viterbiDecode) Infer(in, out []*op.Tensor) error {
	x := in[0]
	switch err := checkChain(in, 3, 0); {
	case err != nil:
		return err
	case x.Shape[0] > 0 && x.Shape[1] == 0:
		return op.ShapeErrorf("Input has no steps")
	case o.endTags && x.Shape[2] < 2:
		return op.ShapeErrorf("include_bos_eos_tag needs at least 2 tags")
	case !in[decodeLength].Known():
		return op.ErrNeedsData
	}
	longest := 0
	for i := range x.Shape[0] {
		length, err := lengthOf(in, i)
		if err != nil {
			return err
		}
		longest = max(longest, length)
	}
	out[0].Set(x.DType, x.Shape[0])
	out[1].Set(tensor.Int64, x.Shape[0], longest)
	return nil
}

func (o viterbiDecode) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float64 {
		return runViterbiDecode[float64](c, o, in, out)
	}
	return runViterbiDecode[float32](c, o, in, out)
}

func (viterbiDecode) Cost(_, _ []*op.Tensor) op.Cost { return op.Cost{Uncounted: true} }

func runViterbiDecode[T op.Float](c *compute.Context, o viterbiDecode, in, out []*op.Tensor) error {
	j, err := newDecodeJob[T](c, in, out[1])
	if err != nil {
		return err
	}
	tags := j.emissions.cols
	j.transitions, j.scores = dense(op.Data[T](in[decodeTransition]), tags, tags), op.Data[T](out[0])
	if o.endTags {
		j.start, j.stop = j.transitions.line(tags-1), j.transitions.line(tags-2)
	}
	j.spread(c)
	return nil
}
