package ocr

import (
	"image"
	"image/color"
	"image/draw"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/vision"
)

// numbers is the text of testdata/numbers.png.
var numbers = []string{"2718", "31415", "1234567890"}

// toy is the models of scripts/toy_ocr.py, which read that picture.
func toy() Config {
	return Config{Det: Source{Path: "testdata/det"}, Rec: Source{Path: "testdata/rec"}}
}

// plain sets a config to PaddleOCR's own reading: one look, no turning, and its order.
func plain(config Config, maxSide int) Config {
	config.MaxSide, config.Rotate, config.Order = maxSide, "0", "rows"
	return config
}

func published(t testing.TB, name string) Source {
	if testing.Short() {
		t.Skip("runs a real model")
	}
	return Source{Path: testenv.Shared(t, "models", name)}
}

// english is real models, which read Latin letters and digits.
func english(t testing.TB) Config {
	return Config{Det: published(t, "ch_PP-OCRv3_det"), Rec: published(t, "en_number_mobile_v2.0_rec")}
}

func open(t testing.TB, config Config) *Reader {
	t.Helper()
	reader, err := New(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, reader.Close()) })
	return reader
}

func read(t testing.TB, reader *Reader, picture image.Image) []Line {
	t.Helper()
	lines, err := reader.Read(t.Context(), picture)
	require.NoError(t, err)
	return lines
}

// texts drops the spaces, which recognisers place loosely.
func texts(lines []Line) (all []string) {
	for _, line := range lines {
		all = append(all, strings.ReplaceAll(line.Text, " ", ""))
	}
	return all
}

func contents(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func decoded(t testing.TB, path string) image.Image {
	picture, err := vision.Decode(contents(t, path), 0)
	require.NoError(t, err)
	return picture
}

func filled(width, height int, ground color.Color) *image.NRGBA {
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	draw.Draw(picture, picture.Bounds(), image.NewUniform(ground), image.Point{}, draw.Src)
	return picture
}

// write draws text from the left end of its baseline, and returns the box of its ink.
func write(t testing.TB, picture draw.Image, at image.Point, size float64, ink color.Color, text string) image.Rectangle {
	outlines, err := opentype.Parse(goregular.TTF)
	require.NoError(t, err)
	face, err := opentype.NewFace(outlines, &opentype.FaceOptions{Size: size, DPI: 72})
	require.NoError(t, err)
	pen := font.Drawer{Dst: picture, Src: image.NewUniform(ink), Face: face, Dot: fixed.P(at.X, at.Y)}
	box, _ := pen.BoundString(text)
	pen.DrawString(text)
	return image.Rect(box.Min.X.Round(), box.Min.Y.Round(), box.Max.X.Round(), box.Max.Y.Round())
}

func bounds(box [4]image.Point) image.Rectangle {
	return image.Rectangle{box[0], box[2]}.Canon().Union(image.Rectangle{box[1], box[3]}.Canon())
}
