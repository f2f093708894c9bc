package pdf_test

import (
	"bytes"
	"encoding/xml"
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/bmp"
	xdraw "golang.org/x/image/draw"

	"github.com/tholepin/thole/internal/testing/pdftest"
	"github.com/tholepin/thole/ocr"
	"github.com/tholepin/thole/pdf"
	"github.com/tholepin/thole/vision"
)

// patches returns a picture that looks different in every turn and flip.
func patches() *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, 240, 160))
	for y := range 160 {
		for x := range 240 {
			picture.Set(x, y, color.RGBA{uint8(x / 80 * 120), uint8(y / 80 * 250), uint8(x), 0xff})
		}
	}
	return picture
}

// render returns Poppler's picture of a page.
func render(t *testing.T, file []byte, args ...string) image.Image {
	picture, err := vision.Decode(pdftest.Tool(t, file, "pdftoppm", append(args, "-singlefile", "FILE")...), 0)
	require.NoError(t, err)
	return picture
}

// difference returns the mean one between the samples of two pictures, at a small size.
func difference(a, b image.Image) (mean float64) {
	small := func(picture image.Image) []byte {
		scaled := image.NewRGBA(image.Rect(0, 0, 40, 40))
		xdraw.BiLinear.Scale(scaled, scaled.Rect, picture, picture.Bounds(), draw.Src, nil)
		return scaled.Pix
	}
	first, second := small(a), small(b)
	for i := range first {
		mean += math.Abs(float64(first[i])-float64(second[i])) / (3 * 40 * 40)
	}
	return mean
}

func box(left, top, right int) [4]image.Point {
	return [4]image.Point{{left, top}, {right, top}, {right, top + 20}, {left, top + 20}}
}

// line gives each character 10 by 20 pixels.
func line(left, top int, text string) ocr.LayoutLine {
	l := ocr.LayoutLine{Text: text, Box: box(left, top, left+10*len([]rune(text)))}
	for word := range strings.FieldsSeq(text) {
		l.Words = append(l.Words, ocr.Word{Text: word, Box: box(left, top, left+10*len([]rune(word)))})
		left += 10*len([]rune(word)) + 10
	}
	return l
}

// sampleLayout is a page of 240 by 160 pixels, turned clockwise.
func sampleLayout(angle int) ocr.Layout {
	page := ocr.Layout{Width: 240, Height: 160, Angle: angle, Lines: []ocr.LayoutLine{
		line(20, 10, `a ) Tj </span> \( é`), line(40, 60, "Привет ไทย 한글"), line(10, 110, "中文 𠮷野 ET"),
	}}
	for range angle / 90 {
		turn := func(box *[4]image.Point) {
			for i, p := range box {
				box[i] = image.Pt(page.Height-p.Y, p.X)
			}
		}
		for i, l := range page.Lines {
			turn(&page.Lines[i].Box)
			for j := range l.Words {
				turn(&l.Words[j].Box)
			}
		}
		page.Width, page.Height = page.Height, page.Width
	}
	return page
}

// checkWords has Poppler find each word once, in its place. A pixel is so many points.
func checkWords(t *testing.T, file []byte, layout ocr.Layout, points float64) {
	t.Helper()
	var found struct {
		Words []struct {
			Text string  `xml:",chardata"`
			XMin float64 `xml:"xMin,attr"`
			YMin float64 `xml:"yMin,attr"`
			XMax float64 `xml:"xMax,attr"`
			YMax float64 `xml:"yMax,attr"`
		} `xml:"body>doc>page>word"`
	}
	require.NoError(t, xml.Unmarshal(pdftest.Tool(t, file, "pdftotext", "-cropbox", "-bbox", "FILE", "-"), &found))
	type placed struct {
		text   string
		bounds image.Rectangle
	}
	var want, got []placed
	for _, l := range layout.Lines {
		for _, word := range l.Words {
			want = append(want, placed{word.Text, image.Rectangle{word.Box[0], word.Box[2]}.Canon()})
		}
	}
	pixel := func(x float64) int { return int(math.Round(x / points)) }
	for _, word := range found.Words {
		got = append(got, placed{word.Text, image.Rect(pixel(word.XMin), pixel(word.YMin), pixel(word.XMax), pixel(word.YMax))})
	}
	assert.ElementsMatch(t, want, got)
}

func fromPictures(t *testing.T, data []byte, dpi int, pages ...ocr.Layout) []byte {
	var file bytes.Buffer
	require.NoError(t, pdf.WritePictures(t.Context(), &file, data, pages, pdf.Options{DPI: dpi}))
	pdftest.Tool(t, file.Bytes(), "qpdf", "--check", "FILE")
	return file.Bytes()
}

func TestAJPEGIsKeptAndSetUpright(t *testing.T) {
	var plain bytes.Buffer
	require.NoError(t, jpeg.Encode(&plain, patches(), nil))
	for orientation := range byte(8) {
		exif := "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"
		data := slices.Concat(plain.Bytes()[:2], []byte(exif), []byte{orientation + 1, 0, 0, 0, 0, 0, 0}, plain.Bytes()[2:])
		layout := sampleLayout(90 * int(orientation/4+orientation%2*2))
		file := fromPictures(t, data, 144, layout)
		assert.True(t, bytes.Contains(file, data))
		upright, err := vision.Decode(data, 0)
		require.NoError(t, err)
		assert.Less(t, difference(upright, render(t, file)), 3.0, orientation+1)
		checkWords(t, file, layout, 0.5)
	}
}

func TestOtherPicturesKeepTheirPixels(t *testing.T) {
	bounds := patches().Rect
	for i, picture := range []draw.Image{
		image.NewRGBA(bounds), image.NewGray(bounds), image.NewPaletted(bounds, palette.WebSafe[:13]),
		image.NewPaletted(bounds, color.Palette{color.White, color.Black}),
	} {
		draw.Draw(picture, bounds, patches(), image.Point{}, draw.Src)
		var data bytes.Buffer
		require.NoError(t, png.Encode(&data, picture))
		require.NoError(t, bmp.Encode(&data, picture))
		file := fromPictures(t, data.Bytes(), 0, sampleLayout(0), ocr.Layout{})
		assert.Contains(t, string(file), "/MediaBox[0 0 57.6 38.4]")
		assert.Equal(t, i == 3, bytes.Contains(file, []byte("/CCITTFaxDecode")))
		want, err := vision.Decode(data.Bytes(), 0)
		require.NoError(t, err)
		prefix := t.TempDir() + "/page"
		pdftest.Tool(t, file, "pdfimages", "FILE", prefix)
		paths, _ := filepath.Glob(prefix + "*")
		require.Len(t, paths, 2)
		for _, path := range paths {
			extracted, err := os.ReadFile(path)
			require.NoError(t, err)
			got, err := vision.Decode(extracted, 0)
			require.NoError(t, err)
			assert.True(t, assert.ObjectsAreEqual(want, got), "%d: %s", i, path)
		}
	}
}

func TestTextComesOutAsItIsTyped(t *testing.T) {
	apart := func(text string, place func(i int) [4]image.Point, whole [4]image.Point) ocr.LayoutLine {
		l := ocr.LayoutLine{Text: text, Box: whole}
		for i, r := range []rune(text) {
			l.Words = append(l.Words, ocr.Word{Text: string(r), Box: place(i)})
		}
		return l
	}
	arabic := line(10, 10, "بالعالم مرحبا")
	arabic.Text = "مرحبا بالعالم"
	slices.Reverse(arabic.Words)
	for want, l := range map[string]ocr.LayoutLine{
		"مرحبا بالعالم": arabic,
		"שלום עולם":     {Text: "שלום עולם", Box: box(10, 10, 100)},
		"春天的花园":         apart("春天的花园", func(i int) [4]image.Point { return box(30*i, 10, 30*i+20) }, box(0, 10, 140)),
		"竖排的文字": apart("竖排的文字", func(i int) [4]image.Point { return box(10, 25*i, 30) },
			[4]image.Point{{10, 0}, {30, 0}, {30, 120}, {10, 120}}),
		"a\ufffdb\ufffd c": {Text: "a\x00b\xff\nc", Box: box(10, 10, 100)},
	} {
		file := fromPictures(t, []byte("P1 1 1 0"), 1, ocr.Layout{Width: 200, Height: 200, Lines: []ocr.LayoutLine{l}})
		got := strings.TrimFunc(string(pdftest.Tool(t, file, "pdftotext", "FILE", "-")), func(r rune) bool {
			return unicode.IsSpace(r) || unicode.Is(unicode.Bidi_Control, r)
		})
		assert.Equal(t, want, got)
	}
}
