package decode

import (
	"archive/zip"
	"bytes"
	"context"
	"image"
	"image/png"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/picture/raster"
)

// archive holds what scripts/images.py wrote: files/NAME, and pages/NAME/N.png for each of its pages.
func archive(t testing.TB) fs.FS {
	data, err := os.ReadFile("testdata/pictures.zip")
	require.NoError(t, err)
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return files
}

// samples returns the content of the archive's files that match the pattern, by their base names.
func samples(t testing.TB, pattern string) map[string][]byte {
	files, found := archive(t), map[string][]byte{}
	names, err := fs.Glob(files, pattern)
	require.NoError(t, err)
	require.NotEmpty(t, names, pattern)
	for _, name := range names {
		found[path.Base(name)], err = fs.ReadFile(files, name)
		require.NoError(t, err)
	}
	return found
}

func sample(t testing.TB, name string) []byte { return samples(t, "files/"+name)[name] }

func decodeAll(data []byte, maxPixels int) (pages []*raster.RGB, failure error) {
	failure = Pages(context.Background(), data, maxPixels, func(_ int, picture *raster.RGB) error {
		pages = append(pages, picture)
		return nil
	})
	return pages, failure
}

// distance returns the largest difference between two samples, and the mean.
func distance(got *raster.RGB, want image.Image) (largest int, mean float64) {
	for y := range got.Height {
		for x := range got.Width {
			r, g, b, _ := want.At(x, y).RGBA()
			for c, value := range [...]uint32{r, g, b} {
				d := int(got.Row(y)[3*x+c]) - int(value>>8)
				largest, mean = max(largest, d, -d), mean+float64(max(d, -d))
			}
		}
	}
	return largest, mean / float64(3*got.Width*got.Height)
}

func TestPagesAgreeWithPillow(t *testing.T) {
	for name, data := range samples(t, "files/*") {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && strings.Contains(name, "wide") {
				t.Skip("large")
			}
			original := bytes.Clone(data)
			pages, err := decodeAll(data, 0)
			require.NoError(t, err)
			require.Equal(t, original, data, "the file's bytes are only read")
			expected := samples(t, "pages/"+name+"/*")
			require.Len(t, pages, len(expected))

			// Decoders of WebP may round their transforms and colours differently, by a step each.
			tolerance := 0
			if strings.Contains(name, "lossy") {
				tolerance = 4
			} else if strings.Contains(strings.ToLower(name), "cmyk") && !strings.Contains(name, "raw") {
				tolerance = 1 // in the product of an ink and black
			}
			for number, got := range pages {
				want, err := png.Decode(bytes.NewReader(expected[string(rune('0'+number))+".png"]))
				require.NoError(t, err)
				require.Equal(t, want.Bounds(), got.Bounds())
				largest, mean := distance(got, want)
				assert.LessOrEqual(t, largest, tolerance)
				assert.Less(t, mean, 1.0)
			}
		})
	}
}

func TestNamed(t *testing.T) {
	for _, name := range []string{"a.jpg", "b/照片.JPEG", "c.d.Png", "e.webp", "f.bmp", "g.tif", "h.TIFF", "i.gif", "j.pgm", "k.PDF"} {
		assert.True(t, Named(name), name)
	}
	for _, name := range []string{"", "jpg", "a.jpg.txt", "b.png/c", "d.json"} {
		assert.False(t, Named(name), name)
	}
}

func FuzzPages(f *testing.F) {
	for name, data := range samples(f, "files/*") {
		if !strings.Contains(name, "wide") {
			f.Add(data)
		}
	}
	for file := range portableMaps {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 1 << 16
		pages, err := decodeAll(data, limit)
		require.True(t, len(pages) > 0 || err != nil)
		if err != nil {
			require.NotContains(t, err.Error(), "the decoder failed")
		}
		for _, picture := range pages {
			require.Positive(t, picture.Width*picture.Height)
			require.LessOrEqual(t, picture.Width*picture.Height, limit)
			require.Len(t, picture.Row(picture.Height-1), raster.Channels*picture.Width)
		}
	})
}

func FuzzEXIF(f *testing.F) {
	f.Add([]byte("Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00"))
	f.Add([]byte("II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x04\x00\x02\x00\x00\x00\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, exif []byte) {
		require.GreaterOrEqual(t, exifOrientation(exif), 0)
	})
}

// FuzzTIFF spends all its time on the reader that has the most code.
func FuzzTIFF(f *testing.F) {
	for name, data := range samples(f, "files/*.tif") {
		if !strings.Contains(name, "wide") {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for p, err := range tiffPages(data) {
			if err != nil || p.width < 1 || p.height < 1 || p.width > 1<<16/p.height {
				return
			}
			if decoded, err := p.decode(t.Context()); err == nil {
				require.Equal(t, image.Rect(0, 0, p.width, p.height), decoded.Bounds())
			}
		}
	})
}

func FuzzJPEG(f *testing.F) {
	for _, data := range samples(f, "files/*.jpg") {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := openJPEG(data)
		if err != nil || p.width < 1 || p.height < 1 || p.width > 1<<16/p.height {
			return
		}
		if decoded, err := p.decode(t.Context()); err == nil {
			picture, err := raster.From(decoded)
			require.NoError(t, err)
			require.Equal(t, image.Rect(0, 0, p.width, p.height), picture.Bounds())
		}
	})
}
