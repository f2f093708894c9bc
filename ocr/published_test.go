package ocr

import (
	"encoding/json"
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/polygon"
	"github.com/tholepin/thole/internal/testing/testenv"
)

// The expected results here are those in PaddleOCR's and FastDeploy's docs.

func photo(t testing.TB, name string) image.Image {
	return decoded(t, testenv.Shared(t, "images", name))
}

func TestWordsThatFillTheirPictures(t *testing.T) {
	config := english(t)
	for _, reader := range []*Reader{open(t, config), open(t, Config{Rec: config.Rec, NoDetect: true})} {
		for name, want := range map[string]string{"word_308.png": "LITTLE", "word_10.png": "PAIN"} {
			lines := read(t, reader, photo(t, name))
			require.Len(t, lines, 1)
			assert.Equal(t, want, lines[0].Text)
			assert.Greater(t, lines[0].Score, float32(0.99))
		}
	}
	config.BoxThreshold = 1
	assert.Empty(t, read(t, open(t, config), photo(t, "word_308.png")), "a threshold that is given holds")
}

func TestReceipt(t *testing.T) {
	got := texts(read(t, open(t, english(t)), photo(t, "254.jpg")))
	// This detector parts REG from the date.
	want := "PHOCAPITAL 107StateStreet MontpelierVermont 8022256183 REG 07-24-201706:59PM 045555 CT1"
	require.Greater(t, len(got), 8)
	assert.Equal(t, strings.Fields(want), got[:8])
}

func TestSignsBoxes(t *testing.T) {
	picture, err := raster.From(photo(t, "12.jpg"))
	require.NoError(t, err)
	det, v := open(t, english(t)).detector, view{picture: picture}
	lines, err := det.look(t.Context(), new(workspace), v, v.bounds(), det.sizing.frame(v.bounds().Size()))
	require.NoError(t, err)
	slices.Reverse(lines) // They are found from the bottom up.
	want := [][4]image.Point{
		{{42, 413}, {483, 391}, {484, 428}, {43, 450}},
		{{187, 456}, {399, 448}, {400, 480}, {188, 488}},
		{{23, 507}, {513, 488}, {515, 529}, {24, 548}},
		{{74, 553}, {427, 542}, {428, 571}, {75, 582}},
	}
	require.Len(t, lines, len(want))
	for i := range want {
		assert.GreaterOrEqual(t, overlap(lines[i].box, want[i]), 0.85, "%v against %v", lines[i].box, want[i])
	}
}

func TestLinesUpsideDown(t *testing.T) {
	upright, err := raster.From(notice(t, black, white))
	require.NoError(t, err)
	turned := new(raster.RGB)
	raster.Turn(nil, turned, upright, raster.HalfTurn)
	backwards := slices.Clone(noticeText)
	slices.Reverse(backwards)

	config := plain(english(t), 960)
	assert.NotEqual(t, backwards, texts(read(t, open(t, config), turned)))
	for _, name := range []string{"ch_ppocr_mobile_v2.0_cls", "PP-LCNet_x0_25_textline_ori"} {
		folder := published(t, name)
		for _, config.Cls = range []Source{folder, {Model: loaded(t, folder.Path)}} {
			reader := open(t, config)
			assert.Equal(t, noticeText, texts(read(t, reader, upright)), name)
			assert.Equal(t, backwards, texts(read(t, reader, turned)), name)
		}
	}
}

// testdata/reference.json is what scripts/ocr reads with Paddle and OpenCV.
func TestAgreesWithThePythonPipeline(t *testing.T) {
	var reference struct {
		Photos map[string][]struct {
			Text string
			Box  [4][2]int
		}
	}
	require.NoError(t, json.Unmarshal(contents(t, "testdata/reference.json"), &reference))
	require.NotEmpty(t, reference.Photos)
	reader := open(t, plain(english(t), 960))
	for name, want := range reference.Photos {
		lines := read(t, reader, photo(t, name))
		require.Len(t, lines, len(want), name)
		for i, line := range want {
			assert.Equal(t, line.Text, lines[i].Text, name)
			for c, corner := range line.Box {
				assert.Equal(t, image.Pt(corner[0], corner[1]), lines[i].Box[c], "%s: %s", name, line.Text)
			}
		}
	}
}

// overlap returns the pixels that are in both boxes, over those in either.
func overlap(a, b [4]image.Point) float64 {
	size := bounds(a).Union(bounds(b)).Max.Add(image.Pt(1, 1))
	both, either, others := 0, 0, polygon.Fill(nil, b[:], size)
	for y, span := range polygon.Fill(nil, a[:], size) {
		shared := max(min(span.End, others[y].End)-max(span.Start, others[y].Start), 0)
		both, either = both+shared, either+span.End-span.Start+others[y].End-others[y].Start-shared
	}
	return float64(both) / float64(either)
}
