package raster_test

import (
	"image"
	"image/color"
	"image/color/palette"
	"image/draw"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/picture/raster"
)

type subImager interface {
	image.Image
	SubImage(image.Rectangle) image.Image
}

// foreign hides an image's type.
type foreign struct{ image.Image }

func scramble(random *rand.Rand, planes ...[]byte) {
	for _, plane := range planes {
		for i := range plane {
			plane[i] = byte(random.Uint32())
		}
	}
}

// drawable returns an image of each type of package image that can be drawn on.
func drawable(r image.Rectangle) []draw.Image {
	return []draw.Image{
		image.NewRGBA(r), image.NewNRGBA(r), image.NewRGBA64(r), image.NewNRGBA64(r), image.NewGray(r), image.NewGray16(r),
		image.NewAlpha(r), image.NewAlpha16(r), image.NewCMYK(r),
		image.NewPaletted(r, append(color.Palette{color.Transparent, color.NRGBA{9, 99, 199, 77}}, palette.WebSafe...)),
	}
}

func randomRect(random *rand.Rand) image.Rectangle {
	return image.Rect(0, 0, 1+random.IntN(24), 1+random.IntN(9)).Add(image.Pt(random.IntN(40)-30, random.IntN(20)-12))
}

func randomPart(random *rand.Rand, r image.Rectangle) image.Rectangle {
	r.Min = r.Min.Add(image.Pt(random.IntN(r.Dx()), random.IntN(r.Dy())).Div(2))
	r.Max = r.Max.Sub(image.Pt(random.IntN(r.Dx()), random.IntN(r.Dy())).Div(2))
	return r
}

// drawnOn returns the bytes of img over a ground, as package draw makes them.
func drawnOn(ground image.Image, img image.Image) (pix []byte) {
	canvas := image.NewRGBA(img.Bounds())
	draw.Draw(canvas, canvas.Rect, ground, image.Point{}, draw.Src)
	draw.Draw(canvas, canvas.Rect, foreign{img}, canvas.Rect.Min, draw.Over)
	for i := 0; i < len(canvas.Pix); i += 4 {
		pix = append(pix, canvas.Pix[i:i+3]...)
	}
	return pix
}

func TestFromAgreesWithPackageDraw(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 60 {
		r, opaque := randomRect(random), trial%2 == 0
		noise := image.NewNRGBA64(r)
		scramble(random, noise.Pix)
		for i := 6; i < len(noise.Pix); i += 8 {
			if noise.Pix[i] |= 1; opaque {
				noise.Pix[i], noise.Pix[i+1] = 0xff, 0xff
			}
		}
		for _, whole := range drawable(r) {
			draw.Draw(whole, r, noise, r.Min, draw.Src)
			part := whole.(subImager).SubImage(randomPart(random, r))
			for _, img := range []image.Image{whole, part, foreign{part}} {
				got := from(t, img)
				require.Equal(t, img.Bounds().Size(), got.Bounds().Size())
				onWhite, onBlack := distance(drawnOn(image.White, img), got.Pix), distance(drawnOn(image.Black, img), got.Pix)
				if opaque {
					require.Zero(t, onWhite, "%T in %v", img, img.Bounds())
				}
				// Colour and alpha are each cut to 8 bits before they are multiplied.
				require.LessOrEqual(t, min(onWhite, onBlack), 2, "%T in %v", img, img.Bounds())
			}
		}
	}
}

var ratios = []image.YCbCrSubsampleRatio{
	image.YCbCrSubsampleRatio444, image.YCbCrSubsampleRatio440, image.YCbCrSubsampleRatio422,
	image.YCbCrSubsampleRatio420, image.YCbCrSubsampleRatio411, image.YCbCrSubsampleRatio410,
}

// smoothed is a pixel whose chroma is a quarter of the way to that of its nearer neighbours.
func smoothed(m *image.YCbCr, x, y int) (r, g, b byte) {
	toward := func(at, low, high int, halved bool) int {
		if !halved {
			return at
		}
		step := 2*(at&1) - 1
		if at < 0 {
			step = -step
		}
		other := at + step
		for other/2 == at/2 {
			other += step
		}
		return min(max(other, low), high-1)
	}
	ratio := m.SubsampleRatio
	wide := (m.Rect.Max.X-1)/2-m.Rect.Min.X/2 >= 2
	both := ratio == image.YCbCrSubsampleRatio420 && wide
	x2 := toward(x, m.Rect.Min.X, m.Rect.Max.X, both || ratio == image.YCbCrSubsampleRatio422 && wide)
	y2 := toward(y, m.Rect.Min.Y, m.Rect.Max.Y, both || ratio == image.YCbCrSubsampleRatio440)
	mix := func(plane []byte) byte {
		at := func(x, y int) int { return int(plane[m.COffset(x, y)]) }
		return byte((9*at(x, y) + 3*at(x2, y) + 3*at(x, y2) + at(x2, y2) + 8) / 16)
	}
	return color.YCbCrToRGB(m.Y[m.YOffset(x, y)], mix(m.Cb), mix(m.Cr))
}

func TestChromaAtAnyOrigin(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, ratio := range ratios {
		whole := image.NewNYCbCrA(image.Rect(-32, -16, 40, 20), ratio)
		scramble(random, whole.Y, whole.Cb, whole.Cr)
		for i := range whole.A {
			whole.A[i] = 0xff
		}
		for range 100 {
			r := randomRect(random)
			part := whole.SubImage(r).(*image.NYCbCrA)
			var want []byte
			for y := r.Min.Y; y < r.Max.Y; y++ {
				for x := r.Min.X; x < r.Max.X; x++ {
					red, green, blue := smoothed(&part.YCbCr, x, y)
					want = append(want, red, green, blue)
				}
			}
			// A tie in chroma may round down, which is worth up to 2, and package color rounds its own way.
			got := from(t, &part.YCbCr)
			require.LessOrEqual(t, distance(want, got.Pix), 3, "%v in %v", ratio, r)
			require.Equal(t, got, from(t, part))

			if fresh := image.NewYCbCr(r, ratio); len(fresh.Cb) > 0 {
				require.Equal(t, r.Size(), from(t, fresh).Bounds().Size())
			}
		}
	}
}

func TestTransparencyKeepsGlyphsReadable(t *testing.T) {
	black, white, yellow := color.NRGBA{A: 255}, color.NRGBA{255, 255, 255, 255}, color.NRGBA{255, 255, 0, 255}
	clearBlack, clearWhite := color.NRGBA{}, color.NRGBA{255, 255, 255, 0}
	for name, c := range map[string]struct{ margin, paper, ink, wantMargin, wantPaper, wantInk color.NRGBA }{
		"glyphs only in alpha":        {clearBlack, clearBlack, black, white, white, black},
		"white glyphs only in alpha":  {clearWhite, clearWhite, white, black, black, white},
		"white glyphs":                {clearBlack, clearBlack, white, black, black, white},
		"yellow glyphs":               {clearBlack, clearBlack, yellow, black, black, yellow},
		"a label with a clear margin": {clearBlack, white, black, white, white, black},
		"a dark label":                {clearBlack, black, white, white, black, white},
		"a white stencil":             {white, white, clearWhite, white, white, black},
		"a black stencil":             {black, black, clearBlack, black, black, white},
		"alpha that was never set":    {clearWhite, clearWhite, clearBlack, white, white, black},
	} {
		img := image.NewNRGBA(image.Rect(0, 0, 40, 20))
		for y := range 20 {
			for x := range 40 {
				switch p := image.Pt(x, y); {
				case p.In(img.Rect.Inset(6)) && x%6 == 0:
					img.SetNRGBA(x, y, c.ink)
				case p.In(img.Rect.Inset(2)):
					img.SetNRGBA(x, y, c.paper)
				default:
					img.SetNRGBA(x, y, c.margin)
				}
			}
		}
		got := from(t, img)
		assert.Equal(t,
			[]color.Color{color.RGBA(c.wantMargin), color.RGBA(c.wantPaper), color.RGBA(c.wantInk)},
			[]color.Color{got.At(0, 0), got.At(9, 9), got.At(12, 9)}, name)
	}
}

func TestAlphaBesideChroma(t *testing.T) {
	img := image.NewNYCbCrA(image.Rect(0, 0, 3, 1), image.YCbCrSubsampleRatio420)
	copy(img.Cb, []byte{128, 128})
	copy(img.Cr, img.Cb)
	copy(img.A, []byte{0, 255, 55})
	assert.Equal(t, []byte{255, 255, 255, 0, 0, 0, 200, 200, 200}, from(t, img).Pix)
}

func TestAnRGBIsNotCopied(t *testing.T) {
	picture := raster.New(5, 4).Sub(image.Rect(1, 1, 9, 9))
	assert.Same(t, picture, from(t, picture))
}

func TestMalformedImagesAreRefused(t *testing.T) {
	r, pix := image.Rect(0, 0, 4, 4), make([]byte, 16)
	for want, images := range map[string][]image.Image{
		"nil":       {nil, (*image.RGBA)(nil), (*raster.RGB)(nil)},
		"no pixels": {&image.Gray{}, &raster.RGB{}, &image.Gray{Pix: pix, Rect: image.Rectangle{Min: r.Max}}},
		"out of range": {
			image.White, &raster.RGB{Width: -1, Height: 1},
			&image.Gray{Rect: image.Rect(math.MinInt, 0, math.MaxInt, 1)},
		},
		"does not hold": {
			&image.Gray{Pix: pix[:15], Stride: 4, Rect: r}, &image.Gray{Pix: pix, Rect: r},
			&image.Gray{Pix: pix, Stride: -4, Rect: r}, &image.Gray{Pix: pix, Stride: math.MaxInt, Rect: r},
			&image.RGBA{Pix: pix, Stride: 16, Rect: r}, &raster.RGB{Pix: pix, Width: 4, Height: 4, Stride: 12},
			&image.YCbCr{Y: pix, Cb: pix, Cr: pix[:15], YStride: 4, CStride: 4, Rect: r},
			&image.NYCbCrA{YCbCr: *image.NewYCbCr(r, image.YCbCrSubsampleRatio420)},
		},
		"ratio 9":                    {&image.YCbCr{SubsampleRatio: 9, Rect: r}},
		"colour 0 of a palette of 0": {image.NewPaletted(r, nil)},
		"reading a":                  {image.NewPaletted(r, color.Palette{nil}), foreign{}, foreign{&image.Gray{Rect: r}}},
	} {
		for i, img := range images {
			picture, err := raster.From(img)
			require.ErrorIs(t, err, raster.ErrMalformed, "%s, %d", want, i)
			require.ErrorContains(t, err, want, i)
			assert.Nil(t, picture)
		}
	}
}
