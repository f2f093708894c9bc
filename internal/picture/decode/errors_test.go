package decode

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"image"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/picture/raster"
)

var le, be = binary.LittleEndian, binary.BigEndian

func TestOtherFilesAreNamed(t *testing.T) {
	for start, what := range map[string]string{
		"":             "is empty",
		"%PDF-1.7\n":   "PDF",
		"\n%PDF-1.4\n": "PDF",
		"\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic":     "HEIC",
		"\x00\x00\x00\x18ftypmif1\x00\x00\x00\x00mif1heic":     "HEIC",
		"\x00\x00\x00\x1cftypavif\x00\x00\x00\x00avifmif1":     "AVIF",
		"\x00\x00\x00\x1cftypmif1\x00\x00\x00\x00mif1avif":     "AVIF",
		"\x00\x00\x00\x20ftypisom":                             "video",
		"\xff\x0a\xfa":                                         "JPEG XL",
		"\x00\x00\x00\x0cjP  \r\n\x87\n":                       "JPEG 2000",
		"\ufeff<?xml version=\"1.0\"?>\n<svg width=\"1\">":     "SVG",
		"\r\n<!DOCTYPE HTML><title>404</title><svg>":           "HTML",
		"version https://git-lfs.github.com/spec/v1\noid sha2": "Git LFS",
		"\x89PNG\n\x1a\n":                                      "as text",
		"BMW service record, January":                          "not JPEG, PNG",
	} {
		_, err := decodeAll([]byte(start), 0)
		assert.ErrorIs(t, err, ErrFormat, "%q", start)
		assert.ErrorContains(t, err, what, "%q", start)
	}
}

// patched returns the file with the bytes replaced that lie at an offset from the first landmark.
func patched(t *testing.T, name, landmark string, offset int, with ...byte) []byte {
	data := sample(t, name)
	at := bytes.Index(data, []byte(landmark))
	require.GreaterOrEqual(t, at, 0)
	copy(data[at+offset:], with)
	return data
}

// entry returns the 12 bytes of a tag in the first directory of a little-endian TIFF.
func entry(t *testing.T, data []byte, tag uint16) []byte {
	directory := data[le.Uint32(data[4:]):]
	for e := range slices.Chunk(directory[2:][:12*le.Uint16(directory)], 12) {
		if le.Uint16(e) == tag {
			return e
		}
	}
	require.FailNow(t, "no such tag", tag)
	return nil
}

func retagged(t *testing.T, name string, values map[uint16]uint16) []byte {
	data := sample(t, name)
	for tag, value := range values {
		le.PutUint16(entry(t, data, tag)[8:], value)
	}
	return data
}

func TestVarietiesAreNamed(t *testing.T) {
	for what, data := range map[string][]byte{
		"arithmetic coding":     patched(t, "420.jpg", "\xff\xc0", 1, 0xc9),
		"lossless":              patched(t, "420.jpg", "\xff\xc0", 1, 0xc3),
		"JPEG with 12-bit":      patched(t, "420.jpg", "\xff\xc0", 4, 12),
		"subsampling":           patched(t, "420.jpg", "\xff\xc0", 14, 0x31),
		"CgBI":                  patched(t, "rgb.png", "IHDR", 0, []byte("CgBI")...),
		"compression 5":         patched(t, "RGB.bmp", "BM", 30, 5),
		"Zstandard":             retagged(t, "raw-L.tif", map[uint16]uint16{259: 50000}),
		"TIFF with 12-bit":      retagged(t, "raw-L.tif", map[uint16]uint16{258: 12}),
		"photometric 8":         retagged(t, "raw-RGB.tif", map[uint16]uint16{262: 8}),
		"is not one whole JPEG": retagged(t, "raw-L.tif", map[uint16]uint16{259: 6}),
	} {
		_, err := decodeAll(data, 0)
		assert.ErrorIs(t, err, ErrUnsupported, what)
		assert.ErrorContains(t, err, what)
	}
}

func TestLimit(t *testing.T) {
	const pixels = 53 * 35
	assert.Greater(t, MaxPixels, 16320*12240, "a 200-megapixel photo")
	for _, name := range []string{"420.jpg", "rgb.png", "lossy.webp", "animated.webp", "RGB.bmp", "tiles.tif", "still.gif"} {
		_, err := decodeAll(sample(t, name), pixels)
		assert.NoError(t, err, name)
		_, err = decodeAll(sample(t, name), pixels-1)
		assert.ErrorIs(t, err, ErrTooLarge, name)
		assert.ErrorContains(t, err, "53x35", name)
	}
}

func TestFalseSizesAllocateLittle(t *testing.T) {
	for side, want := range map[uint16]error{15000: ErrDamaged, 60000: ErrTooLarge} {
		size := uint32(side)
		fakePNG := patched(t, "rgb.png", "IHDR", 4, be.AppendUint32(be.AppendUint32(nil, size), size)...)
		be.PutUint32(fakePNG[29:], crc32.ChecksumIEEE(fakePNG[12:29]))
		for i, data := range [][]byte{
			fakePNG,
			patched(t, "progressive.jpg", "\xff\xc2", 5, be.AppendUint16(be.AppendUint16(nil, side), side)...),
			patched(t, "still.gif", "GIF", 6, le.AppendUint16(le.AppendUint16(nil, side), side)...),
			patched(t, "RGB.bmp", "BM", 18, le.AppendUint32(le.AppendUint32(nil, size), size)...),
			patched(t, "runs-8.bmp", "BM", 18, le.AppendUint32(le.AppendUint32(nil, size), size)...),
			retagged(t, "tiff_lzw-RGB.tif", map[uint16]uint16{256: side, 257: side, 278: side}),
			retagged(t, "fax-group4.tif", map[uint16]uint16{256: side, 257: side, 278: side}),
		} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := decodeAll(data, 0)
			runtime.ReadMemStats(&after)
			assert.ErrorIs(t, err, want, i)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), i)
		}
	}
}

// A file that lacks its end gives an error, unless all its pixels are there.
func TestCutFiles(t *testing.T) {
	for _, name := range []string{
		"420.jpg", "progressive.jpg", "rgb.png", "lossy.webp", "lossless.webp", "animated.webp", "still.gif", "P.bmp",
		"runs-4.bmp", "tiles.tif", "jpeg-RGB.tif", "fax-group3.tif", "pages.tif",
	} {
		data := sample(t, name)
		whole, err := decodeAll(data, 0)
		require.NoError(t, err)
		for size := len(data) - 1; size > 20; size -= 1 + len(data)/61 {
			pages, err := decodeAll(data[:size], 0)
			if err != nil {
				require.ErrorIs(t, err, ErrDamaged, "%s at %d", name, size)
				require.NotContains(t, err.Error(), "the decoder failed")
			} else if !strings.HasPrefix(name, "progressive") { // Its first scans are a whole, coarse picture.
				require.True(t, assert.ObjectsAreEqual(whole, pages), "%s at %d", name, size)
			}
		}
	}
	data := sample(t, "420.jpg")
	_, err := decodeAll(data[:len(data)-100], 0)
	assert.EqualError(t, err, "damaged image: JPEG: the file is cut short")
}

func TestDamagedJPEGsSayWhatIsWrong(t *testing.T) {
	progressive := sample(t, "progressive.jpg")
	lastScan := progressive[bytes.LastIndex(progressive, []byte("\xff\xda")):][:10]
	endless := slices.Concat(progressive[:len(progressive)-2],
		bytes.Repeat(slices.Concat(lastScan[:7], []byte{0, 0, 0x10}, make([]byte, 8)), 300))
	for what, data := range map[string][]byte{
		"restart marker":                patched(t, "restarts.jpg", "\xff\xd1", 1, 0xd3),
		"Huffman table is malformed":    patched(t, "420.jpg", "\xff\xc4", 5, 3, 0, 3),
		"quantisation table is missing": patched(t, "420.jpg", "\xff\xc0", 12, 3),
		"scan's header":                 patched(t, "420.jpg", "\xff\xda", 5, 9),
		"pixels are corrupt":            patched(t, "420.jpg", "\xff\xda", 14, 0xff, 0, 0xff, 0),
		"more than 256 scans":           endless,
	} {
		_, err := decodeAll(data, 0)
		assert.ErrorContains(t, err, what)
	}
}

func TestPagesBeforeADamagedOneAreRead(t *testing.T) {
	data := sample(t, "pages.tif")
	data = data[:len(data)-100]
	pages, err := decodeAll(data, 0)
	assert.Len(t, pages, 2)
	assert.EqualError(t, err, "damaged image: TIFF page 2: the file is cut short")
	assert.NoError(t, Pages(t.Context(), data, 0, func(int, *raster.RGB) error { return ErrSkipPages }))
}

func TestLoopOfPagesEnds(t *testing.T) {
	data := sample(t, "raw-L.tif")
	first := le.Uint32(data[4:])
	le.PutUint32(data[first+2+12*uint32(le.Uint16(data[first:])):], first)
	pages, err := decodeAll(data, 0)
	require.NoError(t, err)
	assert.Len(t, pages, 1)
}

func TestOldStyleJPEGInTIFF(t *testing.T) {
	data, stream := retagged(t, "raw-RGB.tif", map[uint16]uint16{259: 6, 262: 6}), sample(t, "420.jpg")
	pointer := entry(t, data, 273)
	le.PutUint16(pointer, 513)
	le.PutUint32(pointer[4:], 1)
	le.PutUint32(pointer[8:], uint32(len(data)))
	got, err := decodeAll(append(data, stream...), 0)
	require.NoError(t, err)
	want, _ := decodeAll(stream, 0)
	assert.Equal(t, want, got)
}

// A wrong bit spoils its row, and if it joins or splits rows, moves those below by one.
func TestFaxSurvivesNoise(t *testing.T) {
	data := sample(t, "fax-group3.tif")
	clean, _ := decodeAll(data, 0)
	for bit := 8 * 40; bit < 8*60; bit++ {
		data[bit/8] ^= 1 << (bit % 8)
		noisy, err := decodeAll(data, 0)
		data[bit/8] ^= 1 << (bit % 8)
		require.NoError(t, err, bit)
		foreign := 0
		for y := range noisy[0].Height {
			if !bytes.Contains(clean[0].Pix, noisy[0].Row(y)) {
				foreign++
			}
		}
		assert.LessOrEqual(t, foreign, 2, bit)
	}
}

func TestPanicBecomesAnError(t *testing.T) {
	_, err := page{decode: func(context.Context) (image.Image, error) { panic("oops") }}.read(t.Context(), nil)
	assert.EqualError(t, err, "the decoder failed: oops")
}
