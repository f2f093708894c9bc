package raster_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
)

// record is a case from scripts/raster.py.
type record struct {
	From    [2]int
	Filter  raster.Filter
	Factors []float64
	Quad    raster.Quad
	JPEG    []byte

	// The result has this checksum, or else is within Slack of Pix.
	Width, Height, Slack int
	CRC                  uint32
	Pix                  []byte
}

// replay runs a file's cases on every backend, with guarded scratch memory.
func replay(t *testing.T, name string, run func(c *compute.Context, r *record, src *raster.RGB) *raster.RGB) {
	data, err := os.ReadFile("testdata/" + name + ".json")
	require.NoError(t, err)
	var records []record
	require.NoError(t, json.Unmarshal(data, &records))
	require.NotEmpty(t, records)
	data, err = os.ReadFile("testdata/noise.png")
	require.NoError(t, err)
	decoded, err := png.Decode(bytes.NewReader(data))
	require.NoError(t, err)
	noise := from(t, decoded).Pix

	for _, table := range kernel.Usable() {
		c := compute.NewContext(table)
		c.Guard()
		for i, r := range records {
			if testing.Short() && i%3 != 0 {
				continue
			}
			src := raster.New(r.From[0], r.From[1])
			for filled := 0; filled < len(src.Pix); {
				filled += copy(src.Pix[filled:], noise)
			}
			got := run(c, &r, src)
			what := fmt.Sprintf("%s, case %d: %v to %dx%d by filter %d %v", table.Name, i, r.From, r.Width, r.Height, r.Filter, r.Factors)
			require.Equal(t, image.Rect(0, 0, r.Width, r.Height), got.Bounds(), what)
			if r.Slack == 0 {
				assert.Equal(t, r.CRC, crc32.ChecksumIEEE(got.Pix), what)
			} else {
				assert.LessOrEqual(t, distance(r.Pix, got.Pix), r.Slack, what)
			}
		}
	}
}

func distance(a, b []byte) (most int) {
	for i := range a {
		most = max(most, int(max(a[i], b[i])-min(a[i], b[i])))
	}
	return most
}

func from(t *testing.T, img image.Image) *raster.RGB {
	t.Helper()
	picture, err := raster.From(img)
	require.NoError(t, err, "%T in %v", img, img.Bounds())
	return picture
}

func TestResizeAgreesWithOpenCVAndPillow(t *testing.T) {
	replay(t, "resize", func(c *compute.Context, r *record, src *raster.RGB) *raster.RGB {
		dst := new(raster.RGB)
		if r.Factors != nil {
			raster.ResizeBy(c, dst, src, r.Factors[0], r.Factors[1], r.Filter)
			return dst
		}
		dst.Reset(r.Width, r.Height)
		raster.Resize(c, dst, src, r.Filter)
		return dst
	})
}

func TestWarpAgreesWithOpenCV(t *testing.T) {
	replay(t, "warp", func(c *compute.Context, r *record, src *raster.RGB) *raster.RGB {
		dst := raster.New(r.Width, r.Height)
		raster.Warp(c, dst, src, r.Quad)
		return dst
	})
}

func TestChromaAgreesWithLibjpeg(t *testing.T) {
	replay(t, "jpeg", func(c *compute.Context, r *record, _ *raster.RGB) *raster.RGB {
		decoded, err := jpeg.Decode(bytes.NewReader(r.JPEG))
		require.NoError(t, err)
		picture, err := raster.Convert(c, new(raster.RGB), decoded)
		require.NoError(t, err)
		return picture
	})
}
