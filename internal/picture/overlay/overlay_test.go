package overlay

import (
	"image"
	"image/color"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/tholepin/thole/internal/picture/raster"
)

var black = color.RGBA{A: 0xff}

func TestOutlinesFollowTheirEdges(t *testing.T) {
	picture := raster.New(200, 200)
	canvas := New(picture)
	canvas.Box(image.Rect(10, 20, 60, 50), 1)
	canvas.Outline([]image.Point{{100, 100}, {180, 180}, {100, 180}}, 2)
	for at, want := range map[image.Point]color.RGBA{
		{10, 30}: Colour(1), {59, 30}: Colour(1), {30, 20}: Colour(1), {30, 49}: Colour(1), {140, 140}: Colour(2), {100, 140}: Colour(2),
		{30, 30}: black, {7, 30}: black, {63, 30}: black, {145, 140}: black, {185, 185}: black,
	} {
		assert.Equal(t, want, picture.At(at.X, at.Y), at)
		assert.Equal(t, want, canvas.Image().At(at.X, at.Y), at)
	}
}

func TestCaptionsStayInSightAndApart(t *testing.T) {
	picture := raster.New(200, 100)
	canvas := New(picture)
	for class, at := range []image.Point{{}, {}, {195, 500}} {
		canvas.Caption(at, "café", class)
	}
	for class, tab := range canvas.captions {
		assert.True(t, tab.In(picture.Bounds()), tab)
		assert.Equal(t, Colour(class), picture.At(tab.Min.X, tab.Min.Y))
		shades := map[color.Color]bool{}
		for x := tab.Min.X; x < tab.Max.X; x++ {
			shades[picture.At(x, tab.Max.Y-tab.Dy()/2)] = true
		}
		assert.Greater(t, len(shades), 2, "the tab has letters on it")
	}
	assert.Len(t, canvas.captions, 3)
	assert.False(t, canvas.captions[0].Overlaps(canvas.captions[1]))
	assert.True(t, CanWrite("Größe λ ж"))
	assert.False(t, CanWrite("a猫"))
}

func TestMaskSparesTheBackground(t *testing.T) {
	picture, classes := raster.New(2, 1), &image.Gray{Pix: []uint8{0, 255}, Stride: 2, Rect: image.Rect(0, 0, 2, 1)}
	New(picture).Mask(classes)
	assert.Equal(t, black, picture.At(0, 0))
	assert.InDelta(t, Colour(255).R/2, picture.Pix[3], 1)
	assert.Equal(t, black, Paletted(classes).At(0, 0))
	assert.Equal(t, Colour(255), Paletted(classes).At(1, 0))
}

func TestDrawingStaysWithinThePicture(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := raster.New(40, 40)
		part := image.Rect(5, 5, rapid.IntRange(6, 35).Draw(t, "right"), rapid.IntRange(6, 35).Draw(t, "bottom"))
		point := rapid.Custom(func(t *rapid.T) image.Point {
			return image.Pt(rapid.IntRange(-1e6, 1e6).Draw(t, "x"), rapid.IntRange(-1e6, 1e6).Draw(t, "y"))
		})
		canvas := New(whole.Sub(part))
		canvas.Outline(rapid.SliceOfN(point, 0, 4).Draw(t, "corners"), 0)
		canvas.Caption(point.Draw(t, "at"), strings.Repeat(rapid.String().Draw(t, "text"), 9), rapid.Int().Draw(t, "class"))
		for i := range 40 * 40 {
			if at := image.Pt(i%40, i/40); !at.In(part) && whole.At(at.X, at.Y) != black {
				t.Fatalf("drew at %v", at)
			}
		}
	})
}
