package ocr

import (
	"cmp"
	"context"
	"image"
	"math"
	"slices"
	"sync/atomic"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/recipe"
	"github.com/tholepin/thole/tensor"
)

const (
	// PaddleOCR pads a line to the first width, and squeezes it to the second.
	usualCanvas  = 320
	widestCanvas = 3200
	// The heights that recognisers take: those with an LSTM, up to PP-OCRv2, and the later ones.
	recurrentHeight = 32
	attentiveHeight = 48
)

// recognizer reads a line of text with a CTC model.
type recognizer struct {
	*network
	kernels  *kernel.Table
	alphabet alphabet
	// height and trained are those of the canvas that the model was trained on.
	height, trained int
	// widest is the widest canvas that it is given.
	widest  int
	padding padding
	grouped bool
	// perStep is the number of values that the model gives for a step.
	perStep int
	// The model gives (width+slack)/stride steps. The slack comes of how its layers round, and is
	// learnt from its answers. A wrong guess costs only the memory of a new output.
	stride int
	slack  atomic.Int32
}

func newRecognizer(ctx context.Context, n *network, config *Config) (*recognizer, error) {
	dict, err := findDictionary(n, config)
	if err != nil {
		return nil, err
	}
	n.normalizeBy(recipe.Centred(), recipe.BGR)
	r := &recognizer{network: n, trained: min(cmp.Or(n.Recipe.LineSize.Width, usualCanvas), widestCanvas)}
	if r.kernels, err = kernel.Choose(n.Model.Backend()); err != nil {
		return nil, err
	}
	r.widest = widestCanvas
	classes, err := r.measure(ctx, config)
	// A declared width is often only a hint, so it is kept to only if another one fails.
	if fixed := n.declared.X; 0 < fixed && fixed <= widestCanvas && (err != nil || !r.takes(ctx, r.trained+usualCanvas)) {
		r.trained, r.widest = fixed, fixed
		if classes, err = r.measure(ctx, config); err == nil && fixed < 2*r.height {
			err = n.unsuitable("takes only pictures %d pixels wide, which is too little for a line: export it with a free width", fixed)
		}
	}
	if err != nil {
		return nil, err
	}
	r.padding = paddingOf(n, classes, r.trained)
	r.grouped = r.takesGroups()
	if r.alphabet = dict.alphabet(classes); r.alphabet.classes == nil {
		hint := ""
		if dict.spaceless = true; dict.alphabet(classes).classes != nil {
			hint = ": remove the one too many or, if the model was trained with no space, say so with --no-space or Config.NoSpace"
		}
		return nil, n.unsuitable("has %d classes, which are a blank, a space and %d characters, but %s has %d entries%s",
			classes, classes-2, dict.name, len(dict.entries), hint)
	}
	return r, nil
}

// measure finds the height and the stride by running the model, and returns its number of classes.
func (r *recognizer) measure(ctx context.Context, config *Config) (classes int, first error) {
	var heights []int
	switch stated := cmp.Or(config.LineHeight, r.Recipe.LineSize.Height); {
	case stated > greatestLineHeight:
		return 0, r.unsuitable("takes pictures %d pixels high, which is too much for a line of text", stated)
	case stated > 0:
		heights = []int{stated}
	case 0 < r.declared.Y && r.declared.Y <= greatestLineHeight:
		heights = []int{r.declared.Y, attentiveHeight, recurrentHeight}
	case r.recurrent(ctx):
		heights = []int{recurrentHeight}
	default:
		heights = []int{attentiveHeight, recurrentHeight}
	}
	for _, r.height = range heights {
		shape, scores, err := r.run(ctx, new(workspace), raster.New(1, 1), image.Pt(1, r.height), r.trained)
		if err == nil {
			r.stride = max((r.trained+shape[1]/2)/shape[1], 1)
			r.perStep = shape[2]
			if r.classes == 0 && (slices.Min(scores) < 0 || slices.Max(scores) > 1.001) {
				config.notify("the recogniser does not give probabilities, so its lines' scores and the least score mean nothing: " +
					"export it with its closing softmax")
			}
			return cmp.Or(r.classes, r.perStep), nil
		}
		first = cmp.Or(first, err)
	}
	return 0, first
}

// takes reports whether the model reads a canvas of some width, in as many more steps as it is wider.
func (r *recognizer) takes(ctx context.Context, canvas int) bool {
	shape, _, err := r.run(ctx, new(workspace), raster.New(1, 1), image.Pt(1, r.height), canvas)
	return err == nil && shape[1] > r.trained/r.stride+1
}

// recurrent reports whether the model has an LSTM and runs at that kind's height.
func (r *recognizer) recurrent(ctx context.Context) bool {
	input, err := tensor.Zeros(tensor.Float32, 1, raster.Channels, recurrentHeight, r.trained)
	if err != nil {
		return false
	}
	steps, err := r.Model.Profile(ctx, map[string]*tensor.Tensor{r.input.Name: input})
	return err == nil && slices.ContainsFunc(steps, func(s thole.Step) bool { return s.Name == "rnn" || s.Name == "lstm" })
}

// read returns a line's characters and score. A line that is wider than the widest canvas is read through
// windows that overlap, and their steps are joined within a gap between characters.
func (r *recognizer) read(ctx context.Context, w *workspace, crop *raster.RGB, known scan) ([]document.Character, float32, error) {
	defer stopwatch.From(ctx).Start(stopwatch.Recognise).Stop()
	w.steps = w.steps[:0]
	window := max(int(min(int64(crop.Height)*int64(r.widest)/int64(r.height), int64(crop.Width))), 1)
	// The steps within this many columns of a window's inner ends see too little.
	margin := min(max(float64(window)/32, float64(crop.Height)/2), float64(window)/8)
	for done := 0.0; ; {
		left := max(int(done-margin), 0)
		part := crop.Sub(image.Rect(left, 0, left+window, crop.Height))
		before := len(w.steps)
		pitch, err := r.scan(ctx, w, part, known)
		if err != nil {
			return nil, 0, err
		}
		steps := w.steps[before:]
		for i := range steps {
			steps[i].at = float32(float64(left) + (float64(i)+0.5)*pitch)
		}
		at := func(column float64) int { return min(int(math.Round(column/pitch)), len(steps)) }
		from, to := at(done-float64(left)), len(steps)
		last := left+window >= crop.Width
		if !last {
			to = widestGap(steps, at(float64(window)*3/4), at(float64(window)-margin))
			done = float64(left) + float64(to)*pitch
		}
		w.steps = append(w.steps[:before], steps[min(from, to):to]...)
		if last {
			characters, score := r.alphabet.decode(w.steps)
			return characters, score, nil
		}
	}
}

// scan adds the steps for a crop that fits the canvas to the workspace's, and returns the columns in a step.
func (r *recognizer) scan(ctx context.Context, w *workspace, crop *raster.RGB, known scan) (pitch float64, err error) {
	canvas, before := r.canvas(crop.Bounds().Size()), len(w.steps)
	if known.canvas == canvas {
		pitch, err = r.addScan(ctx, w, crop, known)
	} else {
		pitch, err = r.scanOn(ctx, w, crop, canvas)
	}
	if err != nil || canvas >= r.trained || weakest(w.steps[before:]) >= r.padding.doubt {
		return pitch, err
	}
	w.steps = w.steps[:before]
	return r.scanOn(ctx, w, crop, r.trained)
}

// canvas returns the width at which a crop of some size is read first.
func (r *recognizer) canvas(crop image.Point) int {
	return r.padding.canvas(int(min(scaledWidth(crop, r.height), float64(r.widest))))
}

func (r *recognizer) scanOn(ctx context.Context, w *workspace, crop *raster.RGB, canvas int) (pitch float64, err error) {
	width := lineWidth(crop, r.height, canvas)
	guess := max(canvas+int(r.slack.Load()), 0) / r.stride
	shape, scores, err := r.run(ctx, w, crop, image.Pt(width, r.height), canvas, 1, guess, r.perStep)
	if err != nil {
		return 0, err
	}
	count := shape[1]
	switch {
	case shape[2] != r.perStep:
		return 0, r.wrongOutput(shape)
	case count > guess:
		r.slack.Store(int32(count*r.stride - canvas))
	case count < guess:
		r.slack.Store(int32((count+1)*r.stride - 1 - canvas))
	}
	return r.addScan(ctx, w, crop, scan{canvas, scores})
}

func (r *recognizer) addScan(ctx context.Context, w *workspace, crop *raster.RGB, s scan) (pitch float64, err error) {
	width, count := lineWidth(crop, r.height, s.canvas), len(s.scores)/r.perStep
	return float64(crop.Width) / float64(width) * float64(s.canvas) / float64(count), r.addSteps(ctx, w, s.scores)
}

// addSteps adds the likeliest class of each step to the workspace's.
func (r *recognizer) addSteps(ctx context.Context, w *workspace, scores []float32) error {
	if r.classes > 0 {
		for best := range slices.Chunk(scores, r.perStep) {
			w.steps = append(w.steps, step{class: int32(best[0]), probability: best[1]})
		}
		return nil
	}
	lines := kernel.Lines{Count: len(scores) / r.perStep, Len: r.perStep, Stride: r.perStep}
	w.classes = slices.Grow(w.classes[:0], lines.Count)[:lines.Count]
	return raster.Do(ctx, 1, func(*compute.Context) error {
		r.kernels.Arg(kernel.Arg{Dst32: w.classes, Src: scores, Lines: lines, Max: true})
		for i, class := range w.classes {
			w.steps = append(w.steps, step{class: class, probability: scores[i*r.perStep+int(class)]})
		}
		return nil
	})
}

// scaledWidth returns the width of a crop that is scaled to a height.
func scaledWidth(crop image.Point, height int) float64 {
	return float64(height) * (float64(crop.X) / float64(crop.Y))
}

// lineWidth returns the columns that such a crop takes of a canvas.
func lineWidth(crop *raster.RGB, height, canvas int) int {
	return int(min(math.Ceil(scaledWidth(crop.Bounds().Size(), height)), float64(canvas)))
}
