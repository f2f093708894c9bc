package raster_test

import (
	"bytes"
	"context"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
)

func noisy(width, height int) *raster.RGB {
	picture := raster.New(width, height)
	scramble(rand.New(rand.NewPCG(3, 3)), picture.Pix)
	return picture
}

func packed(p *raster.RGB) (pix []byte) {
	for y := range p.Height {
		pix = append(pix, p.Row(y)...)
	}
	return pix
}

func TestTurn(t *testing.T) {
	src := noisy(80, 50).Sub(image.Rect(3, 2, 80, 50))
	right, bottom := src.Width-1, src.Height-1
	// Where the source's top left and top right corners go, for each EXIF orientation.
	for o, corners := range map[raster.Orientation][2]image.Point{
		0: {{0, 0}, {right, 0}}, 9: {{0, 0}, {right, 0}},
		1: {{0, 0}, {right, 0}}, 2: {{right, 0}, {0, 0}},
		3: {{right, bottom}, {0, bottom}}, 4: {{0, bottom}, {right, bottom}},
		5: {{0, 0}, {0, right}}, 6: {{bottom, 0}, {bottom, right}},
		7: {{bottom, right}, {bottom, 0}}, 8: {{0, right}, {0, 0}},
	} {
		var dst raster.RGB
		raster.Turn(nil, &dst, src, o)
		require.Len(t, dst.Pix, 3*src.Width*src.Height)
		across := corners[1].Sub(corners[0]).Div(right)
		down := image.Pt(across.Y, across.X)
		if !corners[0].Add(down).In(dst.Bounds()) {
			down = down.Mul(-1)
		}
		for i := range src.Width * src.Height {
			x, y := i%src.Width, i/src.Width
			if to := corners[0].Add(across.Mul(x)).Add(down.Mul(y)); src.At(x, y) != dst.At(to.X, to.Y) {
				t.Fatalf("orientation %d does not take (%d, %d) to %v", o, x, y, to)
			}
		}
	}
}

func TestNormalize(t *testing.T) {
	src := &raster.RGB{Pix: []byte{1, 2, 3, 4, 5, 6}, Width: 2, Height: 1, Stride: 6}
	norm := raster.Norm{Scale: [3]float32{1, 10, 100}, Shift: [3]float32{0.5, 0, -1}}
	data := slices.Repeat([]float32{7}, 18)
	raster.Normalize(nil, raster.Planes{Data: data, Width: 3, Height: 2}, src, norm)
	assert.Equal(t, []float32{1.5, 4.5, 0, 0, 0, 0, 20, 50, 0, 0, 0, 0, 299, 599, 0, 0, 0, 0}, data)
	norm.BGR = true
	raster.Normalize(nil, raster.Planes{Data: data[:3], Width: 1, Height: 1}, src, norm)
	assert.Equal(t, []float32{3.5, 20, 99}, data[:3])
}

func TestWarpOfAnyQuadStaysInThePicture(t *testing.T) {
	src := &raster.RGB{Pix: bytes.Repeat([]byte{1, 128, 255}, 64), Width: 8, Height: 8, Stride: 24}
	for _, quad := range []raster.Quad{
		{}, {{0, 0}, {5, 5}, {9, 9}, {2, 2}}, {{0, 0}, {7, 7}, {7, 0}, {0, 7}},
		{{math.NaN(), 0}, {math.Inf(1), 0}, {1e300, -1e300}, {0, 1e12}},
		{{-1e18, 0}, {1e18, 0}, {1e18, 4}, {-1e18, 4}},
	} {
		dst := raster.New(8, 8)
		raster.Warp(nil, dst, src, quad)
		assert.Equal(t, src, dst, "%v", quad)
	}
}

// task is a use of the package that fills dst, whose size it may set if it is the whole of a picture.
type task struct {
	name string
	run  func(c *compute.Context, dst *raster.RGB)
}

var filterNames = []string{
	"Nearest", "Linear", "Cubic", "Area", "Lanczos",
	"PillowNearest", "PillowBox", "PillowLinear", "PillowHamming", "PillowCubic", "PillowLanczos",
}

// fillers returns the tasks that keep dst's size.
func fillers(src *raster.RGB) (all []task) {
	for filter, name := range filterNames {
		all = append(all, task{"Resize/" + name, func(c *compute.Context, dst *raster.RGB) {
			raster.Resize(c, dst, src, raster.Filter(filter))
		}})
	}
	return append(all, task{"Warp", func(c *compute.Context, dst *raster.RGB) {
		w, h := float64(dst.Width), float64(dst.Height)
		raster.Warp(c, dst, src, raster.Quad{{9, 2}, {w + 7, 8}, {w, h + 9}, {3, h}})
	}})
}

// tasks returns a use of each function on a source of the given size.
func tasks(tb testing.TB, width, height int) []task {
	src, random := noisy(width, height), rand.New(rand.NewPCG(4, 4))
	photo, grey := image.NewYCbCr(src.Bounds(), image.YCbCrSubsampleRatio420), image.NewGray(src.Bounds())
	opaque, sheer := image.NewRGBA(src.Bounds()), image.NewNRGBA(src.Bounds())
	scramble(random, photo.Y, photo.Cb, photo.Cr, grey.Pix, opaque.Pix, sheer.Pix)
	for i := 3; i < len(opaque.Pix); i += 4 {
		opaque.Pix[i] = 0xff
	}
	convert := func(img image.Image) func(*compute.Context, *raster.RGB) {
		return func(c *compute.Context, dst *raster.RGB) {
			if _, err := raster.Convert(c, dst, img); err != nil {
				tb.Fatal(err)
			}
		}
	}
	return append(fillers(src),
		task{"Convert/YCbCr", convert(photo)}, task{"Convert/Gray", convert(grey)},
		task{"Convert/RGBA", convert(opaque)}, task{"Convert/Transparent", convert(sheer)},
		task{"Turn", func(c *compute.Context, dst *raster.RGB) { raster.Turn(c, dst, src, raster.Clockwise) }},
		task{"Normalize", func(c *compute.Context, dst *raster.RGB) {
			dst.Reset(4*width, height) // as many bytes as the planes have
			planes := raster.Planes{Data: memory.As[float32](dst.Pix), Width: width, Height: height}
			raster.Normalize(c, planes, src, raster.Norm{Scale: [3]float32{0.017, 0.018, 0.019}, Shift: [3]float32{-2.1, -2, -1.8}})
		}},
	)
}

func TestSameOnEveryBackendAndThreadCount(t *testing.T) {
	for _, task := range tasks(t, 211, 150) {
		want := raster.New(170, 101)
		task.run(nil, want)
		for _, table := range kernel.Usable() {
			c, err := compute.Borrow(t.Context(), table, 0)
			require.NoError(t, err)
			got := raster.New(170, 101)
			task.run(c, got)
			c.Return()
			assert.True(t, bytes.Equal(want.Pix, got.Pix), "%s on %s", task.name, table.Name)
		}
	}
}

func TestNothingIsAllocated(t *testing.T) {
	for _, task := range tasks(t, 60, 50) {
		dst := raster.New(45, 40)
		assert.Zero(t, testing.AllocsPerRun(8, func() {
			task.run(nil, dst)
			_ = raster.Do(context.Background(), 1, func(c *compute.Context) error {
				task.run(c, dst)
				return nil
			})
		}), task.name)
	}
}

func TestPartsOfPicturesAreLikeWholeOnes(t *testing.T) {
	part := noisy(70, 60).Sub(image.Rect(5, 3, 61, 50))
	whole := &raster.RGB{Pix: packed(part), Width: part.Width, Height: part.Height, Stride: 3 * part.Width}
	for i, task := range fillers(part) {
		for _, box := range []image.Rectangle{image.Rect(2, 1, 41, 38), part.Bounds().Add(image.Pt(1, 1))} {
			alone, want, got := raster.New(box.Dx(), box.Dy()), noisy(64, 64), noisy(64, 64)
			fillers(whole)[i].run(nil, alone)
			for y := range alone.Height {
				copy(want.Sub(box).Row(y), alone.Row(y))
			}
			task.run(nil, got.Sub(box))
			assert.True(t, bytes.Equal(want.Pix, got.Pix), task.name)
		}
	}
}

func TestAnEmptySourceGivesBlack(t *testing.T) {
	for _, task := range fillers(noisy(4, 4).Sub(image.Rect(5, 5, 9, 9))) {
		dst := noisy(3, 2)
		task.run(nil, dst)
		assert.Equal(t, raster.New(3, 2), dst, task.name)
		task.run(nil, raster.New(0, 5))
	}
}

func TestDoReportsCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	dst := raster.New(9, 9)
	err := raster.Do(ctx, 0, func(c *compute.Context) error {
		cancel()
		raster.Resize(c, dst, noisy(20, 20), raster.Linear)
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, raster.New(9, 9), dst)
}

// BenchmarkPage works on an A4 page at 150 dpi, which is resized and warped to a detector's input.
func BenchmarkPage(b *testing.B) {
	for _, task := range tasks(b, 1240, 1754) {
		b.Run(task.name, func(b *testing.B) {
			dst := raster.New(672, 960)
			b.ReportAllocs()
			for b.Loop() {
				_ = raster.Do(b.Context(), 0, func(c *compute.Context) error {
					task.run(c, dst)
					return nil
				})
			}
		})
	}
}

func TestWorkAboveTheMemoryLimitIsAnError(t *testing.T) {
	err := raster.Do(t.Context(), 1, func(c *compute.Context) error {
		c.LimitMemory(100)
		raster.Resize(c, raster.New(300, 300), noisy(200, 200), raster.Linear)
		return nil
	})
	assert.ErrorContains(t, err, "the limit is 100")
}
