package vision_test

import (
	"context"
	"image"
	"image/draw"
	"io"
	"math"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/vision"
)

const digits = "../examples/digits"

func tiny(t testing.TB, name, config string) vision.Source {
	return source(t, filepath.Join("testdata", name), config)
}

func open[P io.Closer](t testing.TB, load func(context.Context, vision.Config) (P, error), config vision.Config) P {
	t.Helper()
	pipeline, err := load(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, pipeline.Close()) })
	return pipeline
}

func decode(t testing.TB, name string) image.Image {
	picture, err := vision.Decode(read(t, "testdata", name), 0)
	require.NoError(t, err)
	return picture
}

// task loads a pipeline and applies it to a picture.
type task func(context.Context, vision.Config, image.Image) (any, error)

func newTask[P io.Closer, R any](load func(context.Context, vision.Config) (P, error), apply func(P, context.Context, image.Image) (R, error)) task {
	return func(ctx context.Context, config vision.Config, picture image.Image) (any, error) {
		pipeline, err := load(ctx, config)
		if err != nil {
			return nil, err
		}
		defer pipeline.Close()
		return apply(pipeline, ctx, picture)
	}
}

var (
	classify = newTask(vision.NewClassifier, (*vision.Classifier).Classify)
	detect   = newTask(vision.NewDetector, (*vision.Detector).Detect)
	segment  = newTask(vision.NewSegmenter, (*vision.Segmenter).Segment)
)

func TestBadSettingsAreNamed(t *testing.T) {
	for message, config := range map[string]vision.Config{
		"cannot be negative":   {Top: -1},
		"from 1 to 32768":      {Size: image.Pt(10, 0)},
		"not both":             {Size: image.Pt(10, 10), ShortSide: 10},
		`not "rgba"`:           {Channels: "rgba"},
		"1 or 3 values":        {Mean: []float64{0, 0}},
		"finite":               {Scale: math.NaN()},
		"cannot hold 0":        {Std: []float64{1, 0, 1}},
		"above 1":              {Threshold: 50},
		`not "relu"`:           {Activation: "relu"},
		"for a mean in bytes":  {Mean: []float64{104, 117, 123}},
		"one mean and one std": {Channels: "grey", Mean: []float64{0.1, 0.2, 0.3}},
		"without a class":      {Crop: image.Pt(8, 8)},
	} {
		config.Model = tiny(t, "score_maps", "")
		_, err := vision.NewSegmenter(t.Context(), config)
		assert.ErrorIs(t, err, vision.ErrConfig, message)
		assert.ErrorContains(t, err, message)
	}
}

func TestUnsuitableModelsAreRefused(t *testing.T) {
	for _, c := range []struct {
		do      task
		config  vision.Config
		message string
	}{
		{classify, vision.Config{Model: tiny(t, "nms", "")}, `"scale_factor"], and not one picture`},
		{classify, vision.Config{Model: tiny(t, "score_maps", "")}, "float32[1,3,31,49], and not a score for each class"},
		{detect, vision.Config{Model: tiny(t, "logits", "")}, "float32[1,7], and not rows"},
		{detect, vision.Config{Model: tiny(t, "softmax", "")}, "float32[1,7], and not rows"},
		{detect, vision.Config{Model: tiny(t, "score_maps", "")}, "and not rows"},
		{segment, vision.Config{Model: tiny(t, "logits", "")}, "and not a map"},
		{detect, vision.Config{Model: vision.Source{Path: digits + "/model"}}, "inference.yml: the model is for classification, not object detection"},
		{classify, vision.Config{Model: vision.Source{Path: digits + "/model"}, Channels: "bgr"}, "one channel, and not bgr"},
		{classify, vision.Config{Model: tiny(t, "logits", ""), Labels: []string{"a", "b"}}, "7 classes, but there are 2 labels"},
		{segment, vision.Config{Model: tiny(t, "score_maps", ""), Labels: []string{"a"}}, "3 classes, but there are 1 labels"},
		{segment, vision.Config{Model: tiny(t, "class_map", ""), Labels: []string{"a"}}, "class 1, counted from 0, but there are only 1"},
		{classify, vision.Config{Model: tiny(t, "logits", ""), Scale: 1e38}, "the score NaN"},
	} {
		_, err := c.do(t.Context(), c.config, decode(t, "wide.png"))
		assert.ErrorIs(t, err, vision.ErrModel, c.message)
		assert.ErrorContains(t, err, c.message)
	}
}

func TestPicturesThatCannotBePrepared(t *testing.T) {
	for _, c := range []struct {
		config  vision.Config
		picture image.Image
		message string
	}{
		{vision.Config{}, nil, "malformed"},
		{vision.Config{}, image.NewGray(image.Rect(0, 0, 0, 5)), "malformed"},
		{vision.Config{Crop: image.Pt(9, 9)}, image.NewGray(image.Rect(0, 0, 20, 8)), "cannot crop 9x9 from a picture of 20x8"},
		{vision.Config{ShortSide: 256, Crop: image.Pt(224, 224)}, image.NewGray(image.Rect(0, 0, 30000, 1)), "prepared at 7680000x256"},
	} {
		c.config.Model = tiny(t, "logits", "")
		_, err := classify(t.Context(), c.config, c.picture)
		assert.ErrorIs(t, err, thole.ErrInput, c.message)
		assert.ErrorContains(t, err, c.message)
	}

	classifier := open(t, vision.NewClassifier, vision.Config{Model: tiny(t, "logits", ""), MaxPixels: 100})
	_, err := classifier.ClassifyBytes(t.Context(), read(t, "testdata", "wide.png"))
	assert.ErrorIs(t, err, vision.ErrTooLarge)
	_, err = classifier.ClassifyBytes(t.Context(), []byte("%PDF-1.7\n"))
	assert.ErrorIs(t, err, vision.ErrFormat)
}

func TestOddShapesKeepTheirSize(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {1, 300}, {300, 1}, {2, 3}} {
		for _, a := range answers(t, "tiny.json") {
			if a.Picture != "wide.png" || a.Labels != nil || a.Name == "short side" {
				continue
			}
			config, picture := vision.Config{Model: tiny(t, a.Model, string(a.Config))}, image.NewGray(image.Rectangle{Max: size})
			if a.Mask != nil {
				mask, err := segment(t.Context(), config, picture)
				require.NoError(t, err, "%s at %v", a.Name, size)
				assert.Equal(t, picture.Rect, mask.(*vision.Mask).Image.Rect)
				continue
			}
			objects, err := detect(t.Context(), config, picture)
			require.NoError(t, err, "%s at %v", a.Name, size)
			for _, object := range objects.([]vision.Object) {
				b := object.Box
				assert.True(t, 0 <= b.Left && b.Left < b.Right && b.Right <= float32(size.X), b)
				assert.True(t, 0 <= b.Top && b.Top < b.Bottom && b.Bottom <= float32(size.Y), b)
			}
		}
	}
}

func TestLabelsComeFromTheNearestPlace(t *testing.T) {
	const seven = "a\nb\nc\nd\ne\nf\ng\n"
	const named = "PostProcess: {Topk: {class_id_map_file: ../ppcls/utils/ids.txt}}"
	best := func(config vision.Config, files map[string]string) (vision.Label, error) {
		folder := fstest.MapFS{}
		for name, text := range files {
			folder["m/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
		config.Model = vision.Source{Model: tiny(t, "logits", "").Model, FS: folder, Path: "m"}
		labels, err := classify(t.Context(), config, decode(t, "wide.png"))
		if err != nil {
			return vision.Label{}, err
		}
		return labels.([]vision.Label)[0], nil
	}
	for first, files := range map[rune]map[string]string{
		'0': {"readme.txt": seven},
		'a': {"labels.txt": seven},
		'h': {"labels.txt": seven, "inference.yml": "PostProcess: {Topk: {label_list: [h, i, j, k, l, m, n]}}"},
		'o': {"labels.txt": seven, "inference.yml": named, "ids.txt": "6 u\n0 o\n1 p\n2 q\n3 r\n4 s\n5 t"},
	} {
		label, err := best(vision.Config{}, files)
		require.NoError(t, err)
		assert.Equal(t, string(first+rune(label.Class)), label.Name)
	}

	_, err := best(vision.Config{}, map[string]string{"inference.yml": named})
	assert.ErrorContains(t, err, "class_id_map_file ids.txt is not beside the model")
	label, err := best(vision.Config{Labels: []string{"A", "B", "C", "D", "E", "F", "G"}}, map[string]string{"inference.yml": named})
	require.NoError(t, err)
	assert.Equal(t, string('A'+rune(label.Class)), label.Name)
}

func TestActivationCanBeChosen(t *testing.T) {
	scores := func(model, activation string) (scores []float32) {
		config := vision.Config{Model: tiny(t, model, ""), Activation: activation, Top: 7}
		labels, err := open(t, vision.NewClassifier, config).Classify(t.Context(), decode(t, "wide.png"))
		require.NoError(t, err)
		require.Len(t, labels, 7)
		for _, label := range labels {
			scores = append(scores, label.Score)
		}
		return scores
	}
	assert.InDeltaSlice(t, scores("softmax", "none"), scores("logits", "softmax"), 1e-5)
	assert.InDeltaSlice(t, scores("sigmoid", "none"), scores("logits", "sigmoid"), 1e-5)
	assert.Negative(t, scores("logits", "none")[6])
}

func TestDetectorKeepsTheSurest(t *testing.T) {
	objects := func(top int, threshold float64) []vision.Object {
		found, err := detect(t.Context(), vision.Config{Model: tiny(t, "fractions", ""), Top: top, Threshold: threshold}, decode(t, "wide.png"))
		require.NoError(t, err)
		return found.([]vision.Object)
	}
	all := objects(0, -1)
	require.Len(t, all, 9)
	assert.Equal(t, all[:2], objects(2, -1))
	assert.Equal(t, all[:4], objects(0, float64(all[3].Score)))
	assert.Empty(t, objects(0, 1))
}

func TestBoxesAllowForACrop(t *testing.T) {
	whole := decode(t, "wide.png")
	middle := image.NewRGBA(image.Rect(28, 10, 68, 50))
	draw.Draw(middle, middle.Rect, whole, middle.Rect.Min, draw.Src)
	for _, model := range []string{"nms", "fractions", "heads"} {
		want, err := open(t, vision.NewDetector, vision.Config{Model: tiny(t, model, ""), Top: 1}).Detect(t.Context(), middle)
		require.NoError(t, err)
		got, err := open(t, vision.NewDetector, vision.Config{Model: tiny(t, model, ""), Top: 1, Crop: image.Pt(40, 40)}).Detect(t.Context(), whole)
		require.NoError(t, err)
		assert.InDelta(t, want[0].Box.Left, max(28, got[0].Box.Left), 1e-3, model)
		assert.InDelta(t, want[0].Box.Bottom, min(50, got[0].Box.Bottom), 1e-3, model)
	}
}

func TestMaskHasThePicturesBounds(t *testing.T) {
	whole, bounds := decode(t, "wide.png"), image.Rect(28, 10, 68, 50)
	segmenter := open(t, vision.NewSegmenter, vision.Config{Model: tiny(t, "score_maps", "")})
	var masks []*image.Gray
	for _, part := range []*image.RGBA{image.NewRGBA(bounds), image.NewRGBA(bounds.Sub(bounds.Min))} {
		draw.Draw(part, part.Rect, whole, bounds.Min, draw.Src)
		mask, err := segmenter.Segment(t.Context(), part)
		require.NoError(t, err)
		assert.Equal(t, part.Rect, mask.Image.Rect)
		masks = append(masks, mask.Image)
	}
	assert.Equal(t, masks[0].Pix, masks[1].Pix)
}

func TestACrowdTakesTheMemoryOfOneRequestACore(t *testing.T) {
	classifier := open(t, vision.NewClassifier, vision.Config{Model: tiny(t, "logits", ""), Size: image.Pt(16, 16)})
	frame, cores := image.NewGray(image.Rect(0, 0, 1000, 1000)), runtime.GOMAXPROCS(0)
	var before, after runtime.MemStats
	var group sync.WaitGroup
	runtime.ReadMemStats(&before)
	for range 20 * cores {
		group.Go(func() {
			_, err := classifier.Classify(t.Context(), frame)
			assert.NoError(t, err)
		})
	}
	group.Wait()
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2*cores*3*len(frame.Pix)))
}

func TestManyGoroutinesGetTheirSerialResults(t *testing.T) {
	const config = "Deploy: {transforms: [{type: ResizeByLong, long_size: 40}, {type: Padding, target_size: 44}, {type: Normalize}]}"
	segmenter := open(t, vision.NewSegmenter, vision.Config{Model: tiny(t, "score_maps", config)})
	pictures := []image.Image{decode(t, "wide.png"), decode(t, "tall.png"), image.NewGray(image.Rect(3, 4, 30, 20))}
	var want []*vision.Mask
	for _, picture := range pictures {
		mask, err := segment(t.Context(), vision.Config{Model: tiny(t, "score_maps", config), Threads: 1}, picture)
		require.NoError(t, err)
		want = append(want, mask.(*vision.Mask))
	}
	got := make([]*vision.Mask, 60)
	var group sync.WaitGroup
	for i := range got {
		group.Go(func() {
			var err error
			got[i], err = segmenter.Segment(t.Context(), pictures[i%3])
			assert.NoError(t, err)
		})
	}
	group.Wait()
	for i, mask := range got {
		assert.Equal(t, want[i%3], mask)
	}
}

func TestBuffersAreReused(t *testing.T) {
	classifier := open(t, vision.NewClassifier, vision.Config{Model: tiny(t, "logits", ""), Size: image.Pt(64, 64)})
	frame := image.NewRGBA(image.Rect(0, 0, 320, 240))
	allocated := func() uint64 {
		_, err := classifier.Classify(t.Context(), frame)
		require.NoError(t, err)
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.TotalAlloc
	}
	least, before := uint64(math.MaxUint64), allocated()
	for range 8 {
		after := allocated()
		least, before = min(least, after-before), after
	}
	assert.Less(t, least, uint64(64*64*3), "less than the smallest buffer")
}

func TestCloseAndCancel(t *testing.T) {
	config, picture := vision.Config{Model: tiny(t, "logits", "")}, decode(t, "wide.png")
	classifier := open(t, vision.NewClassifier, config)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := classifier.Classify(cancelled, picture)
	assert.ErrorIs(t, err, context.Canceled)

	require.NoError(t, classifier.Close())
	_, err = classifier.Classify(t.Context(), picture)
	assert.ErrorIs(t, err, thole.ErrClosed)
	_, err = classify(t.Context(), config, picture)
	assert.NoError(t, err, "a model that was lent stays open")
}

func BenchmarkPipelines(b *testing.B) {
	frame := image.NewYCbCr(image.Rect(0, 0, 1920, 1080), image.YCbCrSubsampleRatio420)
	for i := range frame.Y {
		frame.Y[i] = uint8(i % 1920 * (i / 1920) >> 10)
	}
	shared := func(b *testing.B, name string) vision.Source {
		return vision.Source{Path: testenv.Shared(b, "models", name)}
	}
	loop := func(b *testing.B, do func() error) {
		b.ReportAllocs()
		for b.Loop() {
			require.NoError(b, do())
		}
	}
	b.Run("classify", func(b *testing.B) {
		p := open(b, vision.NewClassifier, vision.Config{Model: shared(b, "shufflenet_v2_imagenet"), ShortSide: 256, Crop: image.Pt(224, 224)})
		loop(b, func() error { _, err := p.Classify(b.Context(), frame); return err })
	})
	b.Run("detect", func(b *testing.B) {
		p := open(b, vision.NewDetector, vision.Config{Model: shared(b, "blazeface_fluid"), ShortSide: 360})
		loop(b, func() error { _, err := p.Detect(b.Context(), frame); return err })
	})
	b.Run("segment", func(b *testing.B) {
		p := open(b, vision.NewSegmenter, vision.Config{Model: shared(b, "portrait_pp_humansegv2_lite")})
		loop(b, func() error { _, err := p.Segment(b.Context(), frame); return err })
	})
}

func TestOnlyPaddleXsModelsAreFiltered(t *testing.T) {
	const config = "Preprocess: [{type: Resize, target_size: [32, 32], keep_ratio: false}, {type: NormalizeImage}]\n" +
		"label_list: [reference, reference, reference]\n"
	for global, found := range map[string]bool{"": true, "Global: {model_name: PP-DocLayoutV2}": false} {
		detector := open(t, vision.NewDetector, vision.Config{Model: tiny(t, "ordered", config+global), Threshold: -1})
		objects, err := detector.Detect(t.Context(), decode(t, "wide.png"))
		require.NoError(t, err)
		assert.Equal(t, found, len(objects) > 0)
	}
}
