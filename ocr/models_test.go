package ocr

import (
	"bytes"
	"fmt"
	"image"
	"io/fs"
	"math"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/hub"
	"github.com/tholepin/thole/internal/pipeline/textbox"
	"github.com/tholepin/thole/internal/testing/hubtest"
	"github.com/tholepin/thole/internal/testing/pirtest"
	"github.com/tholepin/thole/internal/testing/seeded"
)

func loaded(t testing.TB, path string) *thole.Model {
	model, err := thole.Load(path)
	require.NoError(t, err)
	t.Cleanup(func() { model.Close() })
	return model
}

// with returns a copy of a model's folder that has one more file, or another in its place.
func with(t testing.TB, folder fs.FS, name, text string) Source {
	entries, err := fs.ReadDir(folder, ".")
	require.NoError(t, err)
	files := fstest.MapFS{}
	for _, entry := range entries {
		data, err := fs.ReadFile(folder, entry.Name())
		require.NoError(t, err)
		files[entry.Name()] = &fstest.MapFile{Data: data}
	}
	files[name] = &fstest.MapFile{Data: []byte(text)}
	return Source{FS: files}
}

// These have the keys of PP-OCRv5's and v6's configs.
const (
	detectorConfig = `Global: {model_name: det}
PreProcess:
  transform_ops:
  - DecodeImage: {channel_first: false, img_mode: BGR}
  - DetLabelEncode: null
  - DetResizeForTest: RESIZE
  - NormalizeImage: {mean: [0.485, 0.456, 0.406], order: hwc, scale: 1./255., std: [0.229, 0.224, 0.225]}
  - ToCHWImage: null
  - KeepKeys: {keep_keys: [image, shape, polys, ignore_tags]}
PostProcess: {name: DBPostProcess, thresh: 0.2, box_thresh: 0.45, max_candidates: 3000, unclip_ratio: 1.4}
`
	recognizerConfig = `Global: {model_name: rec}
PreProcess:
  transform_ops:
  - DecodeImage: {channel_first: false, img_mode: BGR}
  - MultiLabelEncode: {gtc_encode: NRTRLabelEncode}
  - RecResizeImg: {image_shape: [3, 48, 320]}
  - KeepKeys: {keep_keys: [image, label_ctc, label_gtc, length, valid_ratio]}
PostProcess:
  name: CTCLabelDecode
  character_dict:
`
)

func TestPPOCRv5WithSeededWeights(t *testing.T) {
	if testing.Short() {
		t.Skip("runs real graphs")
	}
	characters := "  - \u3000\n  - ''''\n  - '0'\n  - 🇨🇳\n"
	var rest strings.Builder
	for i := range 18383 - 4 {
		rest.WriteString("  - " + string('一'+rune(i)) + "\n")
	}
	reader := open(t, Config{
		Det: with(t, seeded.Model(t, "PP-OCRv5_mobile_det.json"), "inference.yml", strings.Replace(detectorConfig, "RESIZE", "{resize_long: 960}", 1)),
		Rec: with(t, seeded.Model(t, "PP-OCRv5_mobile_rec.json"), "inference.yml", recognizerConfig+characters+rest.String()),

		Threshold: -1, BoxThreshold: -1, MinScore: -1,
	})
	assert.Equal(t, []string{"", "\u3000", "'", "0", "🇨🇳", "一"}, reader.recognizer.alphabet.classes[:6])
	assert.Equal(t, []string{" "}, reader.recognizer.alphabet.classes[18384:])
	assert.Equal(t, []int{48, 8}, []int{reader.recognizer.height, reader.recognizer.stride})
	lines := read(t, reader, notice(t, black, white))
	require.Len(t, lines, 1, "every pixel is above a threshold of 0")
	assert.Equal(t, image.Rect(0, 0, 320, 192), bounds(lines[0].Box))
}

func TestDetectorsSettings(t *testing.T) {
	settings := func(config Config) textbox.Settings { return open(t, config).detector.settings }
	config := toy()
	config.Det = Source{Model: loaded(t, "testdata/det")}
	assert.Equal(t, textbox.Settings{Threshold: 0.3, BoxThreshold: 0.6, UnclipRatio: 1.5}, settings(config))
	config.Det = with(t, os.DirFS("testdata/det"), "inference.yml", strings.Replace(detectorConfig, "RESIZE", "null", 1))
	assert.Equal(t, textbox.Settings{Threshold: 0.2, BoxThreshold: 0.45, UnclipRatio: 1.4}, settings(config))
	config.Threshold, config.BoxThreshold, config.UnclipRatio, config.Dilate = 0.5, -1, 2, true
	assert.Equal(t, textbox.Settings{Threshold: 0.5, UnclipRatio: 2, Dilate: true}, settings(config))
}

func TestDetectorsInputSize(t *testing.T) {
	for _, c := range []struct {
		resize           string
		maxSide, minSide int
		picture, want    image.Point
	}{
		{"null", 0, 0, image.Pt(720, 1150), image.Pt(608, 960)},
		{"null", 0, 0, image.Pt(80, 112), image.Pt(64, 128)}, // Ties go to the even multiple.
		{"null", 0, 0, image.Pt(1, 1), image.Pt(32, 32)},
		{"{resize_long: 640}", 0, 0, image.Pt(1280, 720), image.Pt(640, 352)},
		{"{resize_long: 640}", 2000, 0, image.Pt(1280, 720), image.Pt(1280, 704)},
		{"{limit_side_len: 736, limit_type: min}", 0, 0, image.Pt(200, 100), image.Pt(1472, 736)},
		{"{limit_side_len: 736, limit_type: min}", 0, 0, image.Pt(1500, 40), image.Pt(4000, 96)},
		{"{limit_side_len: 64, limit_type: min}", 0, 0, image.Pt(8000, 6000), image.Pt(4000, 3008)},
		{"{limit_side_len: 640, limit_type: resize_long}", 0, 0, image.Pt(320, 160), image.Pt(640, 320)},
		{"{image_shape: [64, 160]}", 0, 0, image.Pt(10, 10), image.Pt(160, 64)},
		{"{image_shape: [64, 64], keep_ratio: true}", 0, 0, image.Pt(210, 100), image.Pt(160, 64)},
		{"null", 0, 128, image.Pt(100, 50), image.Pt(256, 128)},
		// Long pictures keep their short side, within a bound on the pixels.
		{"null", 0, 0, image.Pt(1500, 40), image.Pt(1504, 96)},
		{"null", 0, 0, image.Pt(30, 320), image.Pt(96, 320)},
		{"null", 0, 0, image.Pt(1920, 16000), image.Pt(960, 8000)},
		{"null", 0, 0, image.Pt(640, 100_000), image.Pt(320, 49_984)},
		{"null", 0, 0, image.Pt(200_000_000, 1), image.Pt(166_656, 96)},
	} {
		config := Config{Rec: toy().Rec, MaxSide: c.maxSide, MinSide: c.minSide}
		config.Det = with(t, os.DirFS("testdata/det"), "inference.yml", strings.Replace(detectorConfig, "RESIZE", c.resize, 1))
		f := open(t, config).detector.sizing.frame(c.picture)
		size, place := f.size, f.place
		assert.Equal(t, c.want, size, "%+v", c)
		assert.True(t, !place.Empty() && place.In(image.Rectangle{Max: size}), "%+v lies at %v", c, place)

		covered := 0
		for _, tile := range f.tiles {
			covered += tile.kept.Dx() * tile.kept.Dy()
			assert.True(t, tile.kept.In(tile.seen))
			assert.Zero(t, tile.seen.Size().Mod(image.Rect(0, 0, stride, stride)))
			if elongation(size) > longAspect {
				assert.Less(t, tile.seen.Dx()*tile.seen.Dy(), tilePixels*4/3)
			}
		}
		assert.Equal(t, size.X*size.Y, covered)
	}
}

func TestHeightThatIsFreeOrWronglyDeclared(t *testing.T) {
	graph := string(contents(t, "testdata/rec/inference.json"))
	const declared = "[-1,3,32,-1]"
	require.Contains(t, graph, declared)
	for _, shape := range []string{"[-1,3,-1,-1]", "[-1,3,8,100]", "[1,3,32,100]"} {
		config := toy()
		config.Rec = with(t, os.DirFS("testdata/rec"), "inference.json", strings.ReplaceAll(graph, declared, shape))
		assert.Equal(t, numbers, texts(read(t, open(t, config), decoded(t, "testdata/numbers.png"))), shape)
	}
}

// toyWith returns the toy recogniser, with pairs of texts replaced in its graph.
func toyWith(t *testing.T, pairs ...string) Source {
	graph := strings.NewReplacer(pairs...).Replace(string(contents(t, "testdata/rec/inference.json")))
	return with(t, os.DirFS("testdata/rec"), "inference.json", graph)
}

func TestRecogniserOfAFixedWidth(t *testing.T) {
	config, picture := toy(), decoded(t, "testdata/numbers.png")
	columnsPerStep := open(t, config).recognizer.stride
	fixed := func(width int) Source {
		// As an export at one width does, this reshapes to a constant number of steps.
		const list = `{"#":"1.full_int_array","A":[{"AT":{"#":"0.a_array","D":[{"#":"0.a_i64","D":1},{"#":"0.a_i64","D":%d},` +
			`{"#":"0.a_i64","D":12}]},"N":"value"},{"AT":{"#":"1.a_dtype","D":"int64"},"N":"dtype"}],"I":[],` +
			`"O":[{"%%":90,"TT":{"#":"0.t_dtensor","D":[{"#":"0.t_i64"},[3],"NCHW",[],0]}}]},`
		reshape := fmt.Sprintf(list, width/columnsPerStep) + pirtest.Op("reshape", 91, 78, 90)
		return toyWith(t, "[-1,3,32,-1]", fmt.Sprintf("[1,3,32,%d]", width),
			`{"#":"1.softmax"`, reshape+`,{"#":"1.softmax"`, `"I":[{"%":78}]`, `"I":[{"%":91}]`)
	}
	for _, width := range []int{128, 320, 640} {
		config.Rec = fixed(width)
		reader := open(t, config)
		assert.Equal(t, width, reader.recognizer.widest)
		assert.Equal(t, numbers, texts(read(t, reader, picture)), width)
	}
	config.Rec = fixed(48)
	refusal(t, config, ErrModel, "only pictures 48 pixels wide", "free width")
}

func TestRecogniserWithoutSoftmaxGetsANotice(t *testing.T) {
	var notices []string
	config := toy()
	config.Notify = func(message string) { notices = append(notices, message) }
	open(t, config)
	require.Empty(t, notices)
	config.Rec = toyWith(t, `"1.softmax","A":[{"AT":{"#":"0.a_i32","D":-1},"N":"axis"}]`, `"1.assign","A":[]`)
	assert.Equal(t, numbers, texts(read(t, open(t, config), decoded(t, "testdata/numbers.png"))))
	require.Len(t, notices, 1)
	assert.Contains(t, notices[0], "closing softmax")
}

func TestRecogniserWithAnLSTMIsKnown(t *testing.T) {
	assert.True(t, open(t, english(t)).recognizer.recurrent(t.Context()))
	assert.False(t, open(t, toy()).recognizer.recurrent(t.Context()))
}

func refusal(t *testing.T, config Config, kind error, parts ...string) {
	t.Helper()
	reader, err := New(t.Context(), config)
	assert.Nil(t, reader)
	require.ErrorIs(t, err, kind)
	for _, part := range parts {
		assert.ErrorContains(t, err, part)
	}
}

func TestWrongModels(t *testing.T) {
	det, rec := toy().Det, toy().Rec
	refusal(t, Config{Det: rec, Rec: det}, ErrModel, "the detector testdata/rec", "is it the recogniser?")
	refusal(t, Config{Det: det, Rec: det}, ErrModel, "the recogniser testdata/det", "text detection")
	refusal(t, Config{Det: det, Rec: rec, Cls: rec}, ErrModel, "the orientation classifier", "is it the recogniser?")
	refusal(t, Config{Det: Source{Model: loaded(t, "../examples/digits/model")}, Rec: rec}, ErrModel, "colour picture")
	refusal(t, Config{Det: det, Rec: rec, LineHeight: 8}, ErrModel, "fails on the input [1,3,8,320]")
	refusal(t, Config{Det: det, Rec: Source{Path: "missing"}}, fs.ErrNotExist, "the recogniser", "missing")
	slow := with(t, os.DirFS(det.Path), "inference.yml", "PostProcess: {name: DBPostProcess, score_mode: slow}")
	refusal(t, Config{Det: slow, Rec: rec}, ErrModel, "score_mode")

	refusal(t, Config{Det: published(t, "portrait_pp_humansegv2_lite"), Rec: rec}, ErrModel, "the detector")
	refusal(t, Config{Det: det, Rec: rec, Cls: published(t, "shufflenet_v2_imagenet")}, ErrModel, "the orientation classifier")
	lines := published(t, "PP-LCNet_x0_25_textline_ori").Path
	tables := bytes.ReplaceAll(contents(t, lines+"/inference.yml"), []byte("180_degree"), []byte("wireless"))
	refusal(t, Config{Det: det, Rec: rec, Cls: with(t, os.DirFS(lines), "inference.yml", string(tables))}, ErrModel, "180 degrees")
}

func TestBadSettings(t *testing.T) {
	for want, config := range map[string]Config{
		"threads":       {Threads: -1},
		"max side":      {MaxSide: 5},
		"min side":      {MinSide: 1000, MaxSide: 960},
		"line height":   {LineHeight: -1},
		"threshold":     {Threshold: 30},
		"box threshold": {BoxThreshold: math.NaN()},
		"unclip ratio":  {UnclipRatio: math.Inf(1)},
		"min score":     {MinScore: 50},
		"rotation":      {Rotate: "45"},
		"order":         {Order: "columns"},
		"not both":      {Dict: "a", Characters: []string{"a"}},
		"turned off":    {NoDetect: true, Det: toy().Det},
	} {
		config.Hub.Offline = true
		refusal(t, config, ErrConfig, want)
	}
}

func TestV5IsDownloadedFromAHubThatLacksV6(t *testing.T) {
	server := hubtest.Start(t)
	server.Commit(strings.TrimPrefix(DefaultDet, "hf:"), "main", hubtest.Folder(t, "testdata/det"))
	server.Commit(strings.TrimPrefix(DefaultRec, "hf:"), "main", hubtest.Folder(t, "testdata/rec"))
	reported := map[string]bool{}
	reader := open(t, Config{Hub: hub.Options{Progress: func(p hub.Progress) { reported[p.Model] = true }}})
	assert.Equal(t, numbers, texts(read(t, reader, decoded(t, "testdata/numbers.png"))))
	assert.Equal(t, map[string]bool{DefaultDet: true, DefaultRec: true}, reported)
}
