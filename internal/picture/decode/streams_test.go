package decode

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/tiff"

	"github.com/tholepin/thole/internal/picture/raster"
)

func greys(picture *raster.RGB) (values []byte) {
	for i := 0; i < len(picture.Pix); i += raster.Channels {
		values = append(values, picture.Pix[i])
	}
	return values
}

var portableMaps = map[string][]byte{
	"P1\n# a comment\n2 2\n01\n1 0\n":                    {255, 0, 0, 255},
	"P4 2 2\n\x40\x80":                                   {255, 0, 0, 255},
	"P2\r\n2 2\r\n15\r\n0 5 # two\r\n10 15\r\n":          {0, 85, 170, 255},
	"P5\n2 2\n255\n\n \x00\xff":                          {10, 32, 0, 255},
	"P5\r\n2 2\r\n255\r\n\x01\x02\x03\x04":               {1, 2, 3, 4},
	"P5\n2 2\n3\n\x00\x01\x02\x09":                       {0, 85, 170, 255},
	"P5\n2 2\n65535\n\x00\x00\x55\x55\xaa\xaa\xff\xff":   {0, 85, 170, 255},
	"P3\n2 1\n255\n1 2 3 4 5 6":                          {1, 4},
	"P6\n1 2\n255\n\x01\x02\x03\x04\x05\x06":             {1, 4},
	"P6\n1 1\n1023\n\x03\xff\x00\x00\x00\x00":            {255},
	"P5\n# SANE data follows\n1 1\n255\n\x07 and a tail": {7},
}

func TestPNM(t *testing.T) {
	for file, want := range portableMaps {
		pages, err := decodeAll([]byte(file), 0)
		require.NoError(t, err, "%q", file)
		require.Len(t, pages, 1)
		assert.Equal(t, want, greys(pages[0]), "%q", file)
	}
	for file, want := range map[string]error{
		"P5\n2 2\n255\n\x00\x00\x00": ErrDamaged, "P5\n2 2\n65535\n\x00\x00\x00\x00": ErrDamaged, "P2 2 1 9 1 x": ErrDamaged,
		"P5 2 2 0 ....": ErrDamaged, "P6 0 0 255 ": ErrDamaged, "P4 8": ErrDamaged, "P6 15000 15000 255 ...": ErrDamaged,
		"P6 99999999999 99999999999 255 ": ErrTooLarge, "P1 is the first part": ErrFormat, "P5": ErrFormat,
	} {
		_, err := decodeAll([]byte(file), 0)
		assert.ErrorIs(t, err, want, "%q", file)
	}
}

func TestFilesEndToEndArePages(t *testing.T) {
	files := map[string][]byte{}
	for _, name := range []string{
		"420.jpg", "progressive.jpg", "restarts.jpg", "rgb.png", "lossy.webp", "animated.webp", "RGB.bmp", "still.gif",
		"pages.tif", "tiles.tif", "fax-group4.tif",
	} {
		files[name] = sample(t, name)
	}
	for file := range portableMaps {
		if !strings.Contains(file, "tail") && !strings.HasPrefix(file, "P5\r") {
			files[file] = []byte(file)
		}
	}
	for name, data := range files {
		one, err := decodeAll(data, 0)
		require.NoError(t, err)
		three, err := decodeAll(bytes.Repeat(data, 3), 0)
		require.NoError(t, err, "%q", name)
		assert.True(t, assert.ObjectsAreEqual(slices.Concat(one, one, one), three), "%q gives %d pages", name, len(three))
	}

	data := sample(t, "rgb.png")
	pages, err := decodeAll(slices.Concat(data, data[:len(data)/2]), 0)
	assert.Len(t, pages, 1)
	assert.EqualError(t, err, "damaged image: PNG page 1: the file is cut short")
}

func TestWhatACameraAppendsIsNoPage(t *testing.T) {
	encode := func(width, height int) []byte {
		var file bytes.Buffer
		require.NoError(t, jpeg.Encode(&file, image.NewGray(image.Rect(0, 0, width, height)), nil))
		return file.Bytes()
	}
	photo := encode(800, 600)
	declaring := slices.Concat(photo[:2], []byte("\xff\xe2\x00\x06MPF\x00"), photo[2:])
	for what, test := range map[string]struct {
		files [][]byte
		pages int
	}{
		"a thumbnail":             {[][]byte{photo, encode(160, 90)}, 1},
		"a preview":               {[][]byte{photo, encode(400, 300)}, 1},
		"a gain map of full size": {[][]byte{declaring, photo}, 1},
		"a film":                  {[][]byte{photo, []byte("\x00\x00\x00\x18ftypmp42")}, 1},
		"a narrow page":           {[][]byte{photo, encode(100, 390)}, 2},
		"a page after a preview":  {[][]byte{photo, encode(400, 300), photo}, 2},
	} {
		pages, err := decodeAll(slices.Concat(test.files...), 0)
		require.NoError(t, err, what)
		assert.Len(t, pages, test.pages, what)
	}
}

func TestNarrowValuesIn16Bits(t *testing.T) {
	bounds := image.Rect(0, 0, 2, 1)
	grey := func(a, b uint16) image.Image {
		return &image.Gray16{Pix: be.AppendUint16(be.AppendUint16(nil, a), b), Stride: 4, Rect: bounds}
	}
	colour := func(alpha uint16) image.Image {
		picture := image.NewNRGBA64(bounds)
		picture.Set(0, 0, color.NRGBA64{20, 0, 0, alpha})
		picture.Set(1, 0, color.NRGBA64{250, 0, 0, alpha})
		return picture
	}
	for i, picture := range []image.Image{grey(20, 250), grey(20<<4, 250<<4), grey(20<<8, 250<<8), colour(0xffff), colour(0xff)} {
		var file bytes.Buffer
		require.NoError(t, png.Encode(&file, picture))
		if picture.ColorModel() == color.Gray16Model {
			require.NoError(t, tiff.Encode(&file, picture, nil))
		}
		pages, err := decodeAll(file.Bytes(), 0)
		require.NoError(t, err)
		assert.Equal(t, []byte{20, 250}, greys(pages[0]), i)
		assert.Equal(t, []byte{20, 250}, greys(pages[len(pages)-1]), i)
	}
}

func TestBMPDrawnOnlyInAlpha(t *testing.T) {
	for pixels, want := range map[string][]byte{
		"\x00\x00\x00\xff\x00\x00\x00\x00": {0, 255},
		"\xff\xff\xff\xff\xff\xff\xff\x00": {255, 0},
		"\x00\x00\x09\x33\x00\x00\x07\x00": {9, 7}, // The colours differ, so the spare byte is rubbish.
	} {
		for _, masks := range [][]uint32{nil, {0xff0000, 0xff00, 0xff}} {
			file := []byte("BM")
			for _, field := range append([]uint32{0, 0, uint32(54 + 4*len(masks)), 40, 2, 1, 32<<16 | 1, uint32(len(masks)), 0, 0, 0, 0, 0}, masks...) {
				file = le.AppendUint32(file, field)
			}
			pages, err := decodeAll(append(file, pixels...), 0)
			require.NoError(t, err)
			assert.Equal(t, want, greys(pages[0]), "%q", pixels)
		}
	}
}

func TestUnreadFormatsAreKnownByNameAndContent(t *testing.T) {
	for _, stranger := range strangers {
		for _, extension := range stranger.extensions {
			assert.True(t, Named("a"+strings.ToUpper(extension)), extension)
		}
	}
	for name, start := range map[string]string{
		"a.heic": "\x00\x00\x00\x18ftypheic", "a.avif": "\x00\x00\x00\x1cftypavif", "a.jp2": "\x00\x00\x00\x0cjP  ", "a.djvu": "AT&TFORM",
	} {
		assert.True(t, Named(name))
		_, err := decodeAll([]byte(start), 0)
		assert.Regexp(t, "HEIC|AVIF|JPEG 2000|DjVu", err.Error())
	}
}

func TestASixteenBitPNMOfFewerBitsIsNotBlack(t *testing.T) {
	for file, want := range map[string][]byte{
		"P5 3 1 65535\n\x00\x00\x00\x40\x00\xff": {0, 0x40, 0xff},
		"P5 3 1 65535\n\x00\x00\x04\x04\x0f\xff": {0, 0x40, 0xff},
		"P2 3 1 65535\n0 64 255":                 {0, 0x40, 0xff},
		"P5 3 1 65535\n\x00\x00\x00\x40\x20\x20": {0, 0, 0x20},
	} {
		for sheet, err := range Sheets([]byte(file), 0) {
			require.NoError(t, err)
			picture, err := sheet.Decode(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, []byte{picture.Pix[0], picture.Pix[3], picture.Pix[6]}, "%q", file)
		}
	}
}
