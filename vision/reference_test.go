package vision_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"image"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/testing/seeded"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/vision"
)

// answer is what Paddle gives with OpenCV's pre-processing, as scripts/vision records it.
type answer struct {
	Name, Model, Picture string
	Config               json.RawMessage // JSON is YAML too.
	Labels               []vision.Label
	Objects              []vision.Object
	Mask                 []byte
}

// tolerance allows for pixels that are off by one: in a JPEG, after a cubic or area filter, or where
// PaddleSeg resizes floats.
type tolerance struct{ score, pixels, maskShare float64 }

var (
	tinyTolerance = tolerance{score: 1e-3, pixels: 0.05, maskShare: 0.01}
	realTolerance = tolerance{score: 0.01, pixels: 1, maskShare: 0.005}
)

func read(t testing.TB, path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return data
}

func answers(t *testing.T, name string) []answer {
	var file struct{ Answers []answer }
	require.NoError(t, json.Unmarshal(read(t, "testdata", name), &file))
	require.NotEmpty(t, file.Answers)
	return file.Answers
}

// source gives a model a config, unless that is empty.
func source(t testing.TB, folder, config string) vision.Source {
	model, err := thole.Load(folder)
	require.NoError(t, err)
	t.Cleanup(func() { model.Close() })
	if config == "" {
		return vision.Source{Model: model}
	}
	return vision.Source{Model: model, FS: fstest.MapFS{"inference.yml": {Data: []byte(config)}}}
}

func (a answer) check(t *testing.T, config vision.Config, picture []byte, within tolerance) {
	sameLabel := func(want, got vision.Label) {
		assert.Equal(t, want.Class, got.Class)
		assert.InDelta(t, want.Score, got.Score, within.score)
	}
	switch {
	case a.Labels != nil:
		got, err := open(t, vision.NewClassifier, config).ClassifyBytes(t.Context(), picture)
		require.NoError(t, err)
		require.Len(t, got, len(a.Labels))
		for i, want := range a.Labels {
			sameLabel(want, got[i])
		}
	case a.Objects != nil:
		got, err := open(t, vision.NewDetector, config).DetectBytes(t.Context(), picture)
		require.NoError(t, err)
		require.Len(t, got, len(a.Objects))
		for i, want := range a.Objects {
			assert.InDelta(t, want.Score, got[i].Score, within.score)
			// Objects whose scores tie may come in either order.
			nearest := slices.MinFunc(got, func(a, b vision.Object) int { return cmp.Compare(distance(want, a), distance(want, b)) })
			sameLabel(want.Label, nearest.Label)
			assert.Less(t, distance(want, nearest), within.pixels, "want %v, got %v", want, nearest)
		}
	default:
		got, err := open(t, vision.NewSegmenter, config).SegmentBytes(t.Context(), picture)
		require.NoError(t, err)
		a.checkMask(t, got, within.maskShare)
	}
}

// distance is that of the sides which differ most, and is infinite between classes.
func distance(a, b vision.Object) (most float64) {
	if a.Class != b.Class {
		return math.Inf(1)
	}
	for _, gap := range []float32{a.Box.Left - b.Box.Left, a.Box.Top - b.Box.Top, a.Box.Right - b.Box.Right, a.Box.Bottom - b.Box.Bottom} {
		most = max(most, math.Abs(float64(gap)))
	}
	return most
}

func (a answer) checkMask(t *testing.T, got *vision.Mask, within float64) {
	want, err := png.Decode(bytes.NewReader(a.Mask))
	require.NoError(t, err)
	require.Equal(t, want.Bounds(), got.Image.Bounds())
	wrong, counts := 0, map[int]int{}
	for i, class := range want.(*image.Gray).Pix {
		if counts[int(got.Image.Pix[i])]++; got.Image.Pix[i] != class {
			wrong++
		}
	}
	pixels := float64(len(got.Image.Pix))
	assert.LessOrEqual(t, float64(wrong)/pixels, within)
	require.Len(t, got.Regions, len(counts))
	for i, region := range got.Regions {
		assert.Equal(t, float64(counts[region.Class])/pixels, region.Share)
		assert.LessOrEqual(t, region.Share, got.Regions[max(i-1, 0)].Share)
	}
}

func TestEveryKindOfExportAgreesWithPaddle(t *testing.T) {
	for _, a := range answers(t, "tiny.json") {
		t.Run(a.Model+"/"+a.Name+"/"+a.Picture, func(t *testing.T) {
			a.check(t, vision.Config{Model: tiny(t, a.Model, string(a.Config))}, read(t, "testdata", a.Picture), tinyTolerance)
		})
	}
}

func TestRealModelsAgreeWithPaddle(t *testing.T) {
	if testing.Short() {
		t.Skip("runs real models")
	}
	for _, a := range answers(t, "real.json") {
		t.Run(a.Model+"/"+a.Picture, func(t *testing.T) {
			config := vision.Config{Model: vision.Source{Path: testenv.Shared(t, "models", a.Model)}}
			if configs, _ := filepath.Glob(filepath.Join(config.Model.Path, "*.y*ml")); configs == nil {
				config.Model = source(t, config.Model.Path, string(a.Config))
			} else {
				config.Top = len(a.Labels)
			}
			picture := filepath.Join("testdata", a.Picture)
			if a.Picture != "face.png" {
				picture = testenv.Shared(t, "images", a.Picture)
			}
			a.check(t, config, read(t, picture), realTolerance)
		})
	}
}

// Their weights are seeded, so only the reading of their inputs and outputs is tested.
func TestPublishedGraphsAreUnderstood(t *testing.T) {
	if testing.Short() {
		t.Skip("runs large graphs")
	}
	picture := decode(t, "face.png")
	for _, graph := range []string{"PP-DocLayout-S.json", "picodet_lcnet_x1_0_layout.pdmodel"} {
		t.Run(graph, func(t *testing.T) {
			config := vision.Config{Model: vision.Source{FS: seeded.Model(t, graph)}, Threshold: -1, Top: 20}
			objects, err := open(t, vision.NewDetector, config).Detect(t.Context(), picture)
			require.NoError(t, err)
			require.NotEmpty(t, objects)
			widest := slices.MaxFunc(objects, func(a, b vision.Object) int { return cmp.Compare(a.Box.Right, b.Box.Right) })
			assert.InDelta(t, 200, widest.Box.Right, 100, "the boxes are at the picture's scale")
		})
	}
	config := vision.Config{Model: vision.Source{FS: seeded.Model(t, "deeplabv3p_mobilenetv2_fluid.pdmodel")}, Size: image.Pt(129, 97)}
	mask, err := open(t, vision.NewSegmenter, config).Segment(t.Context(), picture)
	require.NoError(t, err)
	assert.Equal(t, picture.Bounds(), mask.Image.Rect)
}

func TestFieldsStandInForAConfigAndOverrideOne(t *testing.T) {
	mean, std := []float64{0.485, 0.456, 0.406}, []float64{0.229, 0.224, 0.225}
	const (
		otherClasses = `{PreProcess: {transform_ops: [DecodeImage: {img_mode: BGR}, ResizeImage: {size: 9}, CropImage: {size: 5},
			NormalizeImage: {scale: 3, mean: 2, std: 1}]}, PostProcess: {Topk: {topk: 1}}}`
		otherBoxes = `{draw_threshold: 0.9, Preprocess: [{type: Resize, target_size: 9}, {type: Pad, size: 99}]}`
		otherMasks = `Deploy: {transforms: [{type: PaddingByAspectRatio}, {type: ResizeByLong, long_size: 9}, {type: Normalize}]}`
	)
	cases := map[string]struct {
		config vision.Config
		other  string
	}{
		"softmax/stretch": {vision.Config{Size: image.Pt(24, 20), Channels: "rgb", Scale: 1.0 / 255, Mean: mean, Std: std, Top: 4}, otherClasses},
		"logits/short side and crop": {
			vision.Config{ShortSide: 31, Crop: image.Pt(26, 20), Channels: "rgb", Scale: 1.0 / 255, Mean: mean, Std: std, Top: 4}, otherClasses,
		},
		"softmax/grey":        {config: vision.Config{Channels: "grey", Mean: []float64{0.4}, Std: []float64{0.2}, Top: 4}},
		"nhwc/channels last":  {config: vision.Config{Channels: "bgr", Top: 4}},
		"sigmoid/multi-label": {config: vision.Config{Size: image.Pt(24, 20), Threshold: 0.5, Top: 7}},
		"fractions/ssd": {
			vision.Config{Size: image.Pt(30, 30), Channels: "bgr", Scale: 1, Mean: []float64{104, 117, 123}, Std: []float64{127.5}, Threshold: 0.45},
			otherBoxes,
		},
		"class_map/own size": {},
		"score_maps/stretch": {vision.Config{Size: image.Pt(40, 24), Mean: mean, Std: std}, otherMasks},
	}
	checked := 0
	for _, a := range answers(t, "tiny.json") {
		c, ok := cases[a.Model+"/"+a.Name]
		if !ok {
			continue
		}
		checked++
		t.Run(a.Model+"/"+a.Name+"/"+a.Picture, func(t *testing.T) {
			for _, config := range []string{"", c.other} {
				c.config.Model = tiny(t, a.Model, config)
				a.check(t, c.config, read(t, "testdata", a.Picture), tinyTolerance)
			}
		})
	}
	assert.Equal(t, 2*len(cases), checked)
}
