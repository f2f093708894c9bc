package recipe

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tholepin/thole/internal/base/textfile"
	"github.com/tholepin/thole/internal/picture/raster"
)

// The steps of classifiers, detectors and segmenters are compared with OpenCV in package vision.

const detector = `Global:
  model_name: det
Hpi:
  shapes: &id001
    x: [[1, 3, 32, 32]]
  again: *id001
PreProcess:
  transform_ops:
  - DecodeImage:
      channel_first: false
      img_mode: BGR
  - DetLabelEncode: null
  - DetResizeForTest:
      resize_long: 960
  - NormalizeImage:
      mean: &mean
      - 0.1
      - 0.2
      - 0.3
      order: hwc
      scale: 1./255.
      std: *mean
  - ToCHWImage: null
  - KeepKeys:
      keep_keys: [image, shape]
PostProcess:
  name: DBPostProcess
  thresh: 0.3
  box_thresh: 0.6
  max_candidates: 1000
  unclip_ratio: 1.5
`

const recogniser = `PreProcess:
  transform_ops:
  - MultiLabelEncode: {gtc_encode: NRTRLabelEncode}
  - RecResizeImg:
      image_shape: [3, 48, 320]
PostProcess:
  name: CTCLabelDecode
  character_dict:
  - ` + "\u3000" + `
  - ''''
  - ' '
  - 🇨🇳
  - "\u00a0"
  - 010
  - 1e3
  - n
  - true
  - ~
  - null
  - =
  - <<
  - \
`

func read(t *testing.T, text string) *Recipe {
	t.Helper()
	r, err := Read(strings.NewReader(text))
	require.NoError(t, err)
	return r
}

func TestTextDetector(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(detector)
	require.NoError(t, err)
	for _, text := range []string{detector, "\ufeff" + strings.ReplaceAll(detector, "\n", "\r\n"), wide} {
		assert.Equal(t, &Recipe{
			Task: TextDetection, Order: BGR,
			Normalize: &Normalize{1.0 / 255, [3]float64{0.1, 0.2, 0.3}, [3]float64{0.1, 0.2, 0.3}},
			DetResize: DetResize{Limit: 960, Type: LimitMax},
			DB:        DB{Thresh: 0.3, BoxThresh: 0.6, UnclipRatio: 1.5, MaxCandidates: 1000},
		}, read(t, text))
	}
}

func TestFormsOfDetResize(t *testing.T) {
	for settings, want := range map[string]DetResize{
		"null":                                   {},
		"{limit_side_len: 736}":                  {Limit: 736, Type: LimitMin},
		"{limit_side_len: 960, limit_type: max}": {Limit: 960, Type: LimitMax},
		"{limit_side_len: 640, limit_type: resize_long, max_side_limit: 4000}": {Limit: 640, Type: LimitExact, MaxSide: 4000},
		"{image_shape: [736, 1280], keep_ratio: True}":                         {Shape: Size{1280, 736}, KeepRatio: true},
	} {
		assert.Equal(t, want, read(t, "PreProcess: {transform_ops: [DetResizeForTest: "+settings+"]}").DetResize, settings)
	}
}

func TestCharactersStayAsWritten(t *testing.T) {
	r := read(t, recogniser)
	assert.Equal(t, []string{"\u3000", "'", " ", "🇨🇳", "\u00a0", "010", "1e3", "n", "true", "~", "null", "=", "<<", `\`}, r.Characters)
	assert.Equal(t, Size{320, 48}, r.LineSize)
	assert.Equal(t, TextRecognition, r.Task)
	assert.Nil(t, r.Normalize)
}

func TestSettingsLeftOverFromTraining(t *testing.T) {
	student := strings.NewReplacer("  name: ", "  model_name: [Student, Teacher]\n  key: head_out\n  name: Distillation")
	for _, text := range []string{detector, recogniser} {
		assert.Equal(t, read(t, text), read(t, student.Replace(text)))
	}
	r := read(t, "Preprocess: [{type: Resize, target_size: 608, max_size: 0, image_shape: [608, 608], resize_box: false}]")
	assert.Equal(t, []Step{Resize{Size: Size{608, 608}, Filter: raster.Linear}}, r.Steps)
}

const merged = `common: &common {type: Resize, interp: 2, target_size: 9, keep_ratio: no}
Preprocess:
- <<: [*common]
  target_size: !!python/tuple [30, 40]
label_list: [no, 1.0]
draw_threshold: {default: 0.4, 1: 0.7}
`

func TestMergesTagsAndThresholds(t *testing.T) {
	r := read(t, merged)
	assert.Equal(t, []Step{Resize{Size: Size{40, 30}, Filter: raster.Cubic}}, r.Steps)
	assert.Equal(t, []string{"no", "1.0"}, r.Labels)
	assert.Equal(t, new(0.4), r.Threshold)
	assert.Equal(t, map[int]float64{1: 0.7}, r.ClassThresholds)
}

var refusals = map[string]string{
	"":                       "empty",
	"a: [":                   "yaml:",
	"just text":              "line 1: the config must be a mapping",
	"name: x":                "has none of PreProcess",
	"PreProcess: {ops: []}":  "PreProcess needs transform_ops",
	"Deploy: {}\nDeploy: {}": "line 2: Deploy is given twice",

	"Preprocess:\n- type: Permute\n- type: WarpAffine":                                   "line 3: WarpAffine is not supported",
	"Preprocess: [{type: Resize}]":                                                       "Resize needs target_size",
	"Preprocess: [{type: Resize, target_size: 9, flip: true}]":                           "flip of Resize is not supported",
	"Preprocess: [{type: Resize, target_size: 9, interp: 7}]":                            `interp "7" is not supported`,
	"Preprocess: [{type: Resize, target_size: [1, 2, 3]}]":                               "must have 1 or 2 values, not 3",
	"Preprocess: [{type: Resize, target_size: 1e9}]":                                     "must be from 1 to 32768",
	"Preprocess: [{type: Resize, target_size: 1.5}]":                                     "must be a whole number",
	"Preprocess: [{type: NormalizeImage, std: 0}]":                                       "std cannot hold 0",
	"Preprocess: [{type: NormalizeImage}, {type: NormalizeImage}]":                       "a second time",
	"Preprocess: [{type: Normalize}, {type: PadStride}, {type: Resize, target_size: 9}]": "after the padding of normalised values",
	"{Preprocess: [], layout_nms: true}":                                                 `layout_nms "true" is not supported`,
	"{Preprocess: [], label_list: [a: b]}":                                               "label_list must hold only text",
	"Deploy: {transforms: [type: RandomDistort]}":                                        "RandomDistort is not supported",
	"Deploy: {transforms: [{type: Resize, interp: RANDOM}]}":                             `interp "RANDOM" is not supported`,
	"PreProcess: {transform_ops: [CropImageAtRatio: {}]}":                                "CropImageAtRatio is not supported",
	"PreProcess: {transform_ops: [{CropImage: , size: 3}]}":                              "indent a step's settings",
	"PreProcess: {transform_ops: [NormalizeImage: {scale: 1/0}]}":                        `scale must be a number, not "1/0"`,
	"PreProcess: {transform_ops: [NormalizeImage: {channel_num: 4}]}":                    `channel_num "4" is not supported`,
	"PostProcess: {name: SARLabelDecode}":                                                "SARLabelDecode is not supported",
	"PostProcess: {name: DBPostProcess, box_type: poly}":                                 `box_type "poly" is not supported`,
	"PostProcess: {PersonAttribute: {}}":                                                 "PersonAttribute is not supported",
}

func TestRefusalsNameTheCause(t *testing.T) {
	for text, message := range refusals {
		_, err := Read(strings.NewReader(text))
		assert.ErrorContains(t, err, message, text)
	}
}

// bomb has anchors up to a40, each of which holds the one before it nine times.
func bomb(first, format string) string {
	text := "a0: &a0 " + first + "\n"
	for i := range 40 {
		text += fmt.Sprintf("a%d: &a%[1]d "+format+"\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text
}

// bombs are valid where the message is empty.
var bombs = map[string]string{
	bomb("[x]", "[%s]") + "Hpi: *a40":                                        "",
	bomb("[x]", "[%s]") + "Preprocess: []\nlabel_list: *a40":                 "only text",
	bomb("{type: Permute}", "{<<: [%s]}") + "Preprocess: [*a40]":             "",
	"Deploy: &self {<<: *self, transforms: [*self]}":                         "needs type",
	"Deploy: {<<: &self [*self]}":                                            "",
	"Hpi: " + strings.Repeat("[", 20000):                                     "depth",
	"a: &a {type: Permute}\nPreprocess: [" + strings.Repeat("*a,", 99) + "]": "more than 32 steps",
}

func TestBombsAreNotExpanded(t *testing.T) {
	check := func(text, message string) {
		if _, err := Read(strings.NewReader(text)); message == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, message)
		}
	}
	for text, message := range bombs {
		check(text, message)
	}
	check(strings.Repeat("#", textfile.MaxBytes+1), "above the limit of 4 MiB")
	check("{"+strings.Repeat("a,", maxKeys+1)+"}", "more than 32768 keys")
}

func TestLabels(t *testing.T) {
	for text, want := range map[string][]string{
		"cat\nhot dog":                  {"cat", "hot dog"},
		"\ufeffcat \r\n猫\r\n\r\n":       {"cat", "猫"},
		"a\n\nc\n":                      {"a", "", "c"},
		"1 goldfish, carp\n0\ttench\n":  {"tench", "goldfish, carp"},
		"0: a\n1,b":                     {"a", "b"},
		"0\n1\n":                        {"0", "1"},
		"0 degrees\n180 degrees":        {"0 degrees", "180 degrees"},
		"0 a\n99999999999999999999 b\n": {"0 a", "99999999999999999999 b"},
	} {
		got, err := ReadLabels(strings.NewReader(text))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for text, message := range map[string]string{" \n": "no labels", "a\ncaf\xe9": "line 2 is not a line of UTF-8", "a\rb\r": "LF or CRLF"} {
		_, err := ReadLabels(strings.NewReader(text))
		assert.ErrorContains(t, err, message)
	}
}

func FuzzRead(f *testing.F) {
	const segmenter = `Deploy: {transforms: [{type: LimitLong, max_long: 9}, {type: ResizeByShort, short_size: 7},
  {type: PaddingByAspectRatio, aspect_ratio: 2}, {type: Resize, keep_ratio: true, size_divisor: 32}, {type: Normalize}]}`
	for _, text := range []string{detector, recogniser, merged, segmenter} {
		f.Add(text)
	}
	for _, texts := range []map[string]string{refusals, bombs} {
		for text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if labels, err := ReadLabels(strings.NewReader(text)); err == nil {
			require.NotEmpty(t, labels)
		}
		r, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, size := range []Size{{1, 1}, {640, 480}, {1, 1 << 27}} {
			for _, step := range r.Steps {
				size = step.Result(size)
				require.Positive(t, min(size.Width, size.Height))
			}
		}
	})
}

func TestATabIsNamed(t *testing.T) {
	_, err := Read(strings.NewReader("Global:\n\tmodel_name: det\n"))
	assert.ErrorContains(t, err, "line 2: found character that cannot start any token, such as a tab")
}
