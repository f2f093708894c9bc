package ocr

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/internal/picture/raster"
)

var (
	black, white = color.Black, color.White
	noticeText   = []string{"Departures", "Number257", "Thursday"}
)

func notice(t testing.TB, ink, ground color.Color) *image.NRGBA {
	picture := filled(320, 192, ground)
	for i, text := range []string{"Departures", "Number 257", "Thursday"} {
		write(t, picture, image.Pt(30, 50+55*i), 30, ink, text)
	}
	return picture
}

func TestKindsOfPicture(t *testing.T) {
	reader, clean := open(t, english(t)), notice(t, black, white)
	as := func(picture draw.Image, source image.Image) image.Image {
		draw.Draw(picture, picture.Bounds(), source, image.Point{}, draw.Src)
		return picture
	}
	for name, picture := range map[string]image.Image{
		"colour":               notice(t, color.RGBA{160, 0, 0, 255}, color.RGBA{255, 255, 200, 255}),
		"glyphs only in alpha": notice(t, black, color.Transparent),
		"white on transparent": notice(t, white, color.Transparent),
		"grey":                 as(image.NewGray(clean.Rect), clean),
		"16-bit grey":          as(image.NewGray16(clean.Rect), clean),
		"16-bit with alpha":    as(image.NewNRGBA64(clean.Rect), notice(t, black, color.Transparent)),
		"palette":              as(image.NewPaletted(clean.Rect, palette.WebSafe), clean),
		"1-bit palette":        as(image.NewPaletted(clean.Rect, color.Palette{white, black}), clean),
	} {
		assert.Equal(t, noticeText, texts(read(t, reader, picture)), name)
		var file bytes.Buffer
		require.NoError(t, png.Encode(&file, picture))
		pages, err := reader.ReadBytes(t.Context(), file.Bytes())
		require.NoError(t, err)
		assert.Equal(t, noticeText, texts(pages[0].Lines), "%s as a file", name)
	}
}

func TestEncodingsThatGoCannotWrite(t *testing.T) {
	reader := open(t, toy())
	for _, name := range []string{"one-bit.png", "grey-alpha.png", "cmyk.jpg", "progressive.jpg"} {
		pages, err := reader.ReadBytes(t.Context(), contents(t, "testdata/"+name))
		require.NoError(t, err)
		assert.Equal(t, numbers[:1], texts(pages[0].Lines), name)
	}
}

func TestPhotoStoredSideways(t *testing.T) {
	upright, err := raster.From(notice(t, black, white))
	require.NoError(t, err)
	stored := new(raster.RGB)
	raster.Turn(nil, stored, upright, raster.Anticlockwise)
	var file bytes.Buffer
	require.NoError(t, jpeg.Encode(&file, stored, &jpeg.Options{Quality: 95}))
	const orientation6 = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"

	reader := open(t, english(t))
	pages, err := reader.ReadBytes(t.Context(), slices.Insert(file.Bytes(), 2, []byte(orientation6)...))
	require.NoError(t, err)
	require.Equal(t, noticeText, texts(pages[0].Lines))
	assert.Equal(t, upright.Bounds().Max, image.Pt(pages[0].Width, pages[0].Height))
	for i, line := range read(t, reader, upright) {
		assert.True(t, bounds(line.Box).Inset(3).In(bounds(pages[0].Lines[i].Box)), "line %d", i)
	}
}

func TestColumnsAreLaidOnTheirSide(t *testing.T) {
	upright, err := raster.From(notice(t, black, white))
	require.NoError(t, err)
	turned := new(raster.RGB)
	raster.Turn(nil, turned, upright, raster.Clockwise)
	assert.ElementsMatch(t, noticeText, texts(read(t, open(t, plain(english(t), 960)), turned)))
}

func TestBlankPictures(t *testing.T) {
	for name, config := range map[string]func(testing.TB) Config{"toy": func(testing.TB) Config { return toy() }, "real": english} {
		t.Run(name, func(t *testing.T) {
			reader := open(t, config(t))
			for _, size := range []image.Point{{1, 1}, {16, 16}, {2, 1}, {100, 30}, {1, 1000}, {1000, 1}} {
				for _, ground := range []color.Color{white, black, color.Transparent} {
					assert.Empty(t, read(t, reader, filled(size.X, size.Y, ground)), "%v of %v", size, ground)
				}
			}
		})
	}
}

func TestBadPictures(t *testing.T) {
	config := toy()
	config.MaxPixels = 128 * 64
	reader := open(t, config)
	for _, picture := range []image.Image{nil, (*image.RGBA)(nil), new(image.Gray), new(raster.RGB), &image.Gray{Rect: image.Rect(0, 0, 9, 9)}} {
		_, err := reader.Read(t.Context(), picture)
		assert.ErrorIs(t, err, thole.ErrInput, "%T", picture)
	}
	_, err := reader.ReadBytes(t.Context(), []byte("%PDF-1.7\n"))
	assert.ErrorContains(t, err, "PDF")
	pages, err := reader.ReadBytes(t.Context(), contents(t, "testdata/pages.tiff"))
	assert.ErrorContains(t, err, "limit")
	assert.Len(t, pages, 1, "the page before the one that is too large")
}

func TestSubImageKeepsItsCoordinates(t *testing.T) {
	picture, ink := notice(t, black, white), image.Rect(32, 140, 150, 160)
	lines := read(t, open(t, english(t)), picture.SubImage(image.Rect(10, 120, 266, 184)))
	require.Equal(t, noticeText[2:], texts(lines))
	assert.True(t, ink.In(bounds(lines[0].Box)), "%v", lines[0].Box)
}

func TestStrips(t *testing.T) {
	reader := open(t, english(t))
	const sentence = "The harbour master read seven thousand pages between Monday and Thursday and then went home by the 245 bus "
	for _, repeats := range []int{1, 6} {
		text, strip := strings.Repeat(sentence, repeats), filled(1500*repeats, 40, white)
		write(t, strip, image.Pt(20, 29), 26, black, text)
		assert.Equal(t, strings.ReplaceAll(text, " ", ""), strings.Join(texts(read(t, reader, strip)), ""), "%v", strip.Rect)
	}
}

func TestStripsOfAnyTypeAndColour(t *testing.T) {
	reader := open(t, english(t))
	const sentence = "The harbour master read seven thousand pages between Monday and Thursday "
	navy := color.RGBA{32, 48, 80, 255}
	for _, c := range []struct {
		size        float64
		repeats     int
		ink, ground color.Color
	}{{14, 2, white, navy}, {16, 2, black, white}, {34, 1, black, white}} {
		text, strip := strings.Repeat(sentence, c.repeats), filled(1500, 40, c.ground)
		ink := write(t, strip, image.Pt(8, 20+int(c.size)/3), c.size, c.ink, text)
		lines := read(t, reader, strip)
		require.Equal(t, strings.ReplaceAll(text, " ", ""), strings.Join(texts(lines), ""), "%+v", c)
		assert.InDelta(t, ink.Min.Y+ink.Max.Y, lines[0].Box[0].Y+lines[0].Box[3].Y, 8, "the box is in the strip's pixels")
	}
}

func TestOnlyTheShapeOfALineIsTriedAsOne(t *testing.T) {
	for size, want := range map[image.Point]bool{{100, 32}: true, {1500, 40}: true, {32, 32}: false, {400, 200}: false, {3000, 1}: false} {
		assert.Equal(t, want, mayBeCrop(size), "%v", size)
	}
}

func TestGroundIsTheMedian(t *testing.T) {
	picture := &raster.RGB{Pix: []byte{0, 255, 9, 0, 0, 200, 255, 255, 7}, Width: 3, Height: 1, Stride: 9}
	assert.Equal(t, [3]byte{0, 255, 9}, ground(picture))
}

// Each window's end falls at another place in the digits.
func TestLineWiderThanTheCanvas(t *testing.T) {
	digits := decoded(t, "testdata/numbers.png")
	reader := open(t, Config{Rec: toy().Rec, NoDetect: true})
	const pitch, repeats = 161, 100
	for shift := range 6 {
		line := filled(pitch*repeats+shift*7, 30, white)
		for i := range repeats {
			draw.Draw(line, image.Rect(0, 0, pitch+1, 30).Add(image.Pt(i*pitch+shift*7, 0)), digits, image.Pt(20, 75), draw.Src)
		}
		assert.Equal(t, []string{strings.Repeat(numbers[2], repeats)}, texts(read(t, reader, line)))
	}
}

func TestScroll(t *testing.T) {
	scroll := filled(416, 6000, white)
	var want []string
	for y := 40; y < scroll.Rect.Dy(); y += 150 { // One line lies across the tiles' border, at 2016.
		want = append(want, fmt.Sprintf("Number%d", 2+len(want)))
		write(t, scroll, image.Pt(40, y+34), 24, black, fmt.Sprintf("Number %d", 1+len(want)))
	}
	assert.Equal(t, want, texts(read(t, open(t, english(t)), scroll)))
}

func TestLineDoesNotDependOnItsNeighbours(t *testing.T) {
	reader, picture := open(t, english(t)), filled(896, 192, white)
	write(t, picture, image.Pt(30, 50), 30, black, "Gate 25")
	box := [4]image.Point{{24, 20}, {150, 20}, {150, 58}, {24, 58}}
	page, err := raster.From(picture)
	require.NoError(t, err)
	alone := []*line{{box: box}}
	require.NoError(t, reader.readLines(t.Context(), new(workspace), view{picture: page}, alone))
	require.Equal(t, "Gate25", strings.ReplaceAll(document.Text(alone[0].characters), " ", ""))

	write(t, picture, image.Pt(30, 150), 30, black, "A much longer line that would widen the canvas of a batch")
	page, err = raster.From(picture)
	require.NoError(t, err)
	wide := [4]image.Point{{24, 120}, {890, 120}, {890, 160}, {24, 160}}
	beside := []*line{{box: wide}, {box: box}, {box: wide}}
	require.NoError(t, reader.readLines(t.Context(), new(workspace), view{picture: page}, beside))
	assert.Equal(t, alone[0], beside[1])
}
