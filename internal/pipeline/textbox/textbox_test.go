package textbox

import (
	"compress/gzip"
	"encoding/json"
	"image"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/pipeline/contour"
	"github.com/tholepin/thole/internal/pipeline/polygon"
)

var usual = Settings{Threshold: 0.3, BoxThreshold: 0.6, UnclipRatio: 1.5}

// recording is what scripts/textbox.py saw OpenCV and pyclipper do. It also tests packages contour and polygon.
type recording struct {
	Maps     []recordedMap
	Polygons []struct {
		Corners, Grown []image.Point
		Distance       float64
		Spans          []polygon.Span
	}
}

type recordedMap struct {
	Width, Height int
	Values        []byte
	Dilate        bool
	Hulls         [][]image.Point
	Rectangles    [][4][2]float32
	Boxes         []Box
}

func (r recordedMap) probabilities() contour.Map {
	m := contour.Map{Width: r.Width, Height: r.Height}
	for _, value := range r.Values {
		m.Values = append(m.Values, float32(value)/255)
	}
	return m
}

func recorded(t *testing.T) (r recording) {
	file, err := os.Open("testdata/opencv.json.gz")
	require.NoError(t, err)
	defer file.Close()
	text, err := gzip.NewReader(file)
	require.NoError(t, err)
	require.NoError(t, json.NewDecoder(text).Decode(&r))
	require.NotEmpty(t, r.Maps)
	require.NotEmpty(t, r.Polygons)
	return r
}

func TestContoursAreOpenCVs(t *testing.T) {
	var finder contour.Finder
	for i, m := range recorded(t).Maps {
		count := 0
		for hull := range finder.Hulls(m.probabilities(), float32(usual.Threshold), m.Dilate) {
			require.Less(t, count, len(m.Hulls), "map %d", i)
			require.ElementsMatch(t, m.Hulls[count], hull, "map %d, contour %d", i, count)
			count++
		}
		assert.Len(t, m.Hulls, count, "map %d", i)
	}
}

func TestPolygonsAreOpenCVsAndClippers(t *testing.T) {
	for _, p := range recorded(t).Polygons {
		assert.Equal(t, p.Spans, polygon.Fill(nil, p.Corners, image.Pt(1000, len(p.Spans))), "fill of %v", p.Corners)

		hull := polygon.Hull(nil, p.Corners)
		assert.ElementsMatch(t, p.Grown, polygon.Hull(nil, polygon.Grow(nil, hull, p.Distance)), "%v by %v", hull, p.Distance)
	}
}

func TestRectanglesAreOpenCVs(t *testing.T) {
	for _, m := range recorded(t).Maps {
		for i := range m.Rectangles {
			hull := m.Hulls[i]
			corners, short := polygon.LeastRectangle(polygon.Hull(nil, hull))
			if short == 0 {
				continue
			}
			for _, want := range m.Rectangles[i] {
				same := func(c polygon.Point) bool { return c.Distance(polygon.Point{X: want[0], Y: want[1]}) < 1e-12 }
				assert.True(t, slices.ContainsFunc(corners[:], same), "%v lacks %v, around %v", corners, want, hull)
			}
		}
	}
}

func TestBoxesArePaddleOCRs(t *testing.T) {
	var finder Finder
	for i, m := range recorded(t).Maps {
		if m.Boxes != nil {
			settings := usual
			settings.Dilate = m.Dilate
			assert.ElementsMatch(t, m.Boxes, finder.Find(m.probabilities(), settings, image.Pt(m.Width, m.Height)), "map %d", i)
		}
	}
}

// bars is a map with a bar of 40x6 at each of some heights.
func bars(background float32, tops ...int) contour.Map {
	m := contour.Map{Values: slices.Repeat([]float32{background}, 64*64), Width: 64, Height: 64}
	for _, top := range tops {
		for y := range 6 {
			copy(m.Row(top + y)[10:], slices.Repeat([]float32{1}, 40))
		}
	}
	return m
}

func TestBoxesAreScaledToThePicture(t *testing.T) {
	// The bar's corners are 39 by 5 apart, so it grows by 195*1.5/88, which rounds to 3.
	want := []Box{{{14, 0}, {104, 0}, {104, 27}, {14, 27}}}
	for _, background := range []float32{0, -1, 0.3, float32(math.NaN()), float32(math.Inf(-1))} {
		assert.Equal(t, want, new(Finder).Find(bars(background, 1), usual, image.Pt(128, 192)), "on %v", background)
	}
}

func TestEveryOutlineIsLookedAt(t *testing.T) {
	const side, pitch = 640, 8
	m := contour.Map{Values: make([]float32, side*side), Width: side, Height: side}
	for i := range m.Values {
		if i%pitch < 5 && i/side%pitch < 5 {
			m.Values[i] = 1
		}
	}
	assert.Len(t, new(Finder).Find(m, usual, image.Pt(side, side)), side*side/(pitch*pitch))
}

func TestALeaningColumnStandsOnItsFoot(t *testing.T) {
	right, left := Box{{90, 0}, {130, 4}, {40, 904}, {0, 900}}, Box{{0, 4}, {40, 0}, {130, 900}, {90, 904}}
	assert.Equal(t, right, Stand(Box{right[3], right[0], right[1], right[2]}))
	assert.Equal(t, left, Stand(Box{left[1], left[2], left[3], left[0]}))
	for _, box := range []Box{right, left, {{0, 100}, {100, 0}, {110, 10}, {10, 110}}} {
		assert.Equal(t, box, Stand(box))
	}
}

func TestSearchesReuseTheirMemory(t *testing.T) {
	var finder Finder
	m := bars(0, 10)
	assert.LessOrEqual(t, testing.AllocsPerRun(8, func() { finder.Find(m, usual, image.Pt(64, 64)) }), 1.0)
}

func TestReadingOrder(t *testing.T) {
	want := []Box{{{5, 109}}, {{50, 104}}, {{90, 100}}, {{70, 130}}, {{0, 140}}}
	boxes := []Box{want[4], want[2], want[0], want[3], want[1]}
	Sort(boxes, func(box Box) image.Point { return box[0] })
	assert.Equal(t, want, boxes)
}
