package modeltest

import (
	"image"
	"image/color"
	"image/draw"
	_ "image/jpeg"
	_ "image/png"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/tensor"
)

// picture is a part of a photo of the test data, or of the drawing named "portrait".
type picture struct {
	file   string
	part   image.Rectangle // empty for the whole
	turned bool            // by 180 degrees
}

var (
	label    = picture{file: "00009282.jpg"}
	bottle   = picture{file: "11.jpg"}
	garden   = picture{file: "12.jpg"}
	receipt  = picture{file: "254.jpg"}
	signpost = picture{file: "french_0.jpg"}
	sign     = picture{file: "ger_1.jpg"}
	portrait = picture{file: "portrait"}

	pain    = picture{file: "word_10.png"}
	little  = picture{file: "word_308.png"}
	epping  = sign.crop(70, 115, 280, 170)
	street  = receipt.crop(60, 82, 420, 122)
	date    = receipt.crop(65, 285, 660, 340)
	brand   = label.crop(80, 50, 262, 84)
	branch  = sign.crop(200, 0, 360, 60) // no text, so that a classifier is unsure
	foliage = garden.crop(100, 800, 400, 900)
)

func (p picture) crop(x0, y0, x1, y1 int) picture { p.part = image.Rect(x0, y0, x1, y1); return p }

func (p picture) turn() picture { p.turned = true; return p }

var decoded sync.Map

func (p picture) image(t *testing.T) image.Image {
	if p.file == portrait.file {
		return drawPortrait()
	}
	if known, ok := decoded.Load(p.file); ok {
		return known.(image.Image)
	}
	file, err := os.Open(testenv.Shared(t, "images", p.file))
	require.NoError(t, err)
	defer file.Close()
	photo, _, err := image.Decode(file)
	require.NoError(t, err)
	decoded.Store(p.file, photo)
	return photo
}

// drawPortrait draws a head and shoulders, since none of the photos shows a person.
func drawPortrait() image.Image {
	canvas := image.NewRGBA(image.Rect(0, 0, 256, 192))
	draw.Draw(canvas, canvas.Rect, image.NewUniform(color.RGBA{190, 205, 215, 255}), image.Point{}, draw.Src)
	ellipse := func(cx, cy, rx, ry int, r, g, b uint8) {
		for y := -ry; y <= ry; y++ {
			for x := -rx; x <= rx; x++ {
				if x*x*ry*ry+y*y*rx*rx <= rx*rx*ry*ry {
					canvas.SetRGBA(cx+x, cy+y, color.RGBA{r, g, b, 255})
				}
			}
		}
	}
	ellipse(128, 200, 80, 65, 40, 55, 110)   // shoulders
	ellipse(128, 125, 15, 25, 200, 150, 125) // neck
	ellipse(128, 62, 39, 44, 45, 30, 25)     // hair
	ellipse(128, 80, 32, 42, 225, 175, 145)  // face
	ellipse(128, 90, 5, 5, 195, 140, 115)    // nose
	ellipse(128, 104, 11, 3, 165, 80, 80)    // mouth
	for _, x := range []int{114, 142} {
		ellipse(x, 65, 9, 2, 70, 45, 35)
		ellipse(x, 73, 7, 3, 240, 235, 230)
		ellipse(x, 73, 3, 3, 40, 30, 25)
	}
	return canvas
}

// at averages four points of the picture for one pixel of a stretched copy. It uses integers
// alone, so that every machine makes the input that Paddle was given.
func (p picture) at(source image.Image, x, y, width, height int) (rgb [3]uint32) {
	part := p.part
	if part.Empty() {
		part = source.Bounds()
	}
	if p.turned {
		x, y = width-1-x, height-1-y
	}
	for _, quarter := range []image.Point{{1, 1}, {1, 3}, {3, 1}, {3, 3}} {
		r, g, b, _ := source.At(part.Min.X+(4*x+quarter.X)*part.Dx()/(4*width), part.Min.Y+(4*y+quarter.Y)*part.Dy()/(4*height)).RGBA()
		rgb = [3]uint32{rgb[0] + r>>8, rgb[1] + g>>8, rgb[2] + b>>8}
	}
	return [3]uint32{rgb[0] / 4, rgb[1] / 4, rgb[2] / 4}
}

// scaling turns a byte v of a channel into (v - mean) / deviation.
type scaling struct{ mean, deviation float32 }

var (
	symmetric = scaling{127.5, 127.5}
	imageNet  = scaling{115, 58}
)

// batch returns a maker of an NCHW batch of the pictures, each stretched to fit.
func (s scaling) batch(height, width int, pictures ...picture) maker {
	return func(t *testing.T) *tensor.Tensor {
		pixels := make([]float32, len(pictures)*3*height*width)
		for n, p := range pictures {
			source := p.image(t)
			for i := range height * width {
				for channel, v := range p.at(source, i%width, i/width, width, height) {
					pixels[(n*3+channel)*height*width+i] = (float32(v) - s.mean) / s.deviation
				}
			}
		}
		x, err := tensor.New(pixels, len(pictures), 3, height, width)
		require.NoError(t, err)
		return x
	}
}
