package pdfium

// PDFium draws what it can and reports nothing. These checks find the usual ways in which that loses text.

import (
	"bytes"
	"compress/flate"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"
	"unicode"

	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/decode/tiff"
	"github.com/tholepin/thole/internal/picture/raster"
)

// hasEnd reports whether a file ends with any part of a trailer.
func hasEnd(file io.ReaderAt, size int64) bool {
	tail := make([]byte, min(size, 1024))
	_, _ = file.ReadAt(tail, size-int64(len(tail)))
	return bytes.Contains(tail, []byte("%%EOF")) || bytes.Contains(tail, []byte("trailer")) || bytes.Contains(tail, []byte("startxref"))
}

// isLarge reports whether a picture takes a quarter of its page.
func (pic picture) isLarge() bool { return pic.toShown.Unit().Area() >= 0.25 }

// group4 matches the parameters of plain CCITT Group 4, and captures its columns.
var group4 = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<<(?:\s*(?:/(K)\s*-\d+|/Columns\s+(\d+)|/Rows\s+\d+|/(?:BlackIs1|EndOfBlock)\s+\w+|/\w+\s+false))+\s*>>`)
})

// isBrokenFax reports whether a picture is Group 4 that is cut short or garbled, which loses all the rows below.
func (p *page) isBrokenFax(pic picture) bool {
	const spare = 4 // Some writers code a row or two too few.
	if filter, only := p.lastFilter(pic.handle); !pic.isLarge() || filter != "CCITTFaxDecode" || !only {
		return false
	}
	text := p.dictionaries(pic.handle)
	found := group4().FindSubmatch(text)
	if found == nil || found[1] == nil || string(found[2]) != strconv.Itoa(pic.width) || bytes.Count(text, []byte("/Width")) != 1 {
		return false
	}
	return !tiff.Group4IsWhole(p.fetch("FPDFImageObj_GetImageDataRaw", pic.handle), pic.width, pic.height-spare)
}

// checkDrawable refuses a page that has lost its large picture, or has letters that PDFium's own fonts lack.
func (p *page) checkDrawable(c contents, place string) error {
	for _, pic := range c.pictures {
		if pic.isLarge() && (p.Call("FPDFImageObj_GetImageDataRaw", pic.handle, 0, 0) == 0 || min(pic.width, pic.height) <= 0) {
			return damage("its picture is missing")
		}
	}
	if !c.lacksFont {
		return nil
	}
	text := p.Call("FPDFText_LoadPage", p.handle)
	for i := range p.Call("FPDFText_CountChars", text) {
		r := rune(p.Call("FPDFText_GetUnicode", text, i))
		if !unicode.IsLetter(r) || unicode.In(r, unicode.Latin, unicode.Greek, unicode.Common) {
			continue
		}
		if object := p.Call("FPDFText_GetTextObject", text, i); p.isVisible(object) && p.hasSubstituteFont(object) {
			return fmt.Errorf("%w: %s has letters such as %q in a font that the file does not embed; "+
				"`pdftoppm` can draw them with the system's fonts", decode.ErrUnsupported, place, r)
		}
	}
	p.Call("FPDFText_ClosePage", text)
	return nil
}

// gaveUp reports whether a scan's decoder met damage, after which it fills the rows with one colour.
func (p *page) gaveUp(picture int, pixels *raster.RGB) bool {
	last := pixels.Row(pixels.Height - 1)
	if !isOneColour(last) {
		return false
	}
	switch filter, only := p.lastFilter(picture); {
	case filter == "JBIG2Decode" && only: // A page that is really blank takes next to nothing.
		const blankBytes = 2048
		return p.Call("FPDFImageObj_GetImageDataRaw", picture, 0, 0) > blankBytes && isOneColour(pixels.Pix)
	case filter == "FlateDecode" && only && last[0] != 0xff:
		stream := p.fetch("FPDFImageObj_GetImageDataRaw", picture)
		if _, err := zlib.NewReader(bytes.NewReader(stream)); err != nil {
			return true
		}
		// Some writers leave out or spoil the checksum, so only what is between that and the header counts.
		const header, mostPixelBytes = 2, 9
		_, err := io.CopyN(io.Discard, flate.NewReader(bytes.NewReader(stream[header:])), int64(pixels.Width*pixels.Height)*mostPixelBytes)
		return err != nil && !errors.Is(err, io.EOF)
	}
	return false
}

func isOneColour(pixels []byte) bool {
	return bytes.Equal(pixels[raster.Channels:], pixels[:len(pixels)-raster.Channels])
}
