package decode

import (
	"bytes"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
)

type format struct {
	name       string
	signatures []string // how a file starts; ? is any byte
	extensions []string
	pages      func(data []byte) iter.Seq2[page, error]
}

// place names a page in a message.
func (f format) place(number int) string {
	if number == 0 {
		return f.name
	}
	return fmt.Sprintf("%s page %d", f.name, number)
}

var formats = []format{
	{"JPEG", []string{"\xff\xd8\xff"}, []string{".jpg", ".jpeg", ".jpe", ".jfif"}, single(openJPEG)},
	{"PNG", []string{pngSignature}, []string{".png"}, single(openPNG)},
	{"WebP", []string{"RIFF????WEBP"}, []string{".webp"}, single(openWebP)},
	{"BMP", []string{"BM?????????????\x00\x00\x00"}, []string{".bmp", ".dib"}, single(openBMP)},
	{"TIFF", []string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}, []string{".tif", ".tiff"}, tiffPages},
	{"GIF", []string{"GIF87a", "GIF89a"}, []string{".gif"}, single(openGIF)},
}

const convert = "; convert it to JPEG or PNG"

// strangers are the files that people take for readable pictures.
var strangers = []struct {
	what       string
	signatures []string
}{
	{"a PDF document; render its pages to PNG or TIFF first, as `pdftoppm -png` does", []string{"%PDF-"}},
	{"an AVIF picture" + convert, []string{"????ftypavi", "????ftypmif1????avif", "????ftypmif1????mif1avif"}},
	{"a HEIC (HEIF) picture" + convert, []string{"????ftyphei", "????ftyphev", "????ftypmif1", "????ftypmsf1"}},
	{"a video, or another ISO media file", []string{"????ftyp"}},
	{"a JPEG XL picture" + convert, []string{"\xff\x0a", "\x00\x00\x00\x0cJXL "}},
	{"a JPEG 2000 picture" + convert, []string{"\xff\x4f\xff\x51", "\x00\x00\x00\x0cjP  "}},
	{"a Photoshop document" + convert, []string{"8BPS"}},
	{"a ZIP archive or an office document", []string{"PK\x03\x04"}},
	{"a Git LFS pointer; `git lfs pull` fetches the picture", []string{"version https://git-lfs"}},
	{"a PNG that was altered by a transfer as text", []string{"\x89PNG", "\xef\xbf\xbdPNG"}},
}

// Named reports whether path has the extension of a readable format.
func Named(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return slices.ContainsFunc(formats, func(f format) bool { return slices.Contains(f.extensions, extension) })
}

// Recognized reports whether a file starts as one of a readable format does.
func Recognized(head []byte) bool {
	_, err := identify(head)
	return err == nil
}

func identify(data []byte) (format, error) {
	for _, f := range formats {
		if startsWithAny(data, f.signatures) {
			return f, nil
		}
	}
	return format{}, fmt.Errorf("%w: the file is %s", ErrFormat, describe(data))
}

func describe(data []byte) string {
	if len(data) == 0 {
		return "empty"
	}
	text := bytes.TrimLeft(data[:min(len(data), 1024)], "\ufeff \t\r\n")
	for _, stranger := range strangers {
		if startsWithAny(data, stranger.signatures) || startsWithAny(text, stranger.signatures) {
			return stranger.what
		}
	}
	if bytes.HasPrefix(text, []byte("<")) {
		switch markup := string(bytes.ToLower(text)); {
		case strings.Contains(markup, "<html"), strings.Contains(markup, "<!doctype html"):
			return "an HTML page, perhaps the error of a failed download"
		case strings.Contains(markup, "<svg"):
			return "an SVG drawing; render it to PNG first"
		}
	}
	return "not JPEG, PNG, WebP, BMP, TIFF or GIF"
}

func startsWithAny(data []byte, signatures []string) bool {
	return slices.ContainsFunc(signatures, func(signature string) bool {
		return len(data) >= len(signature) && slices.EqualFunc([]byte(signature), data[:len(signature)],
			func(want, got byte) bool { return want == '?' || want == got })
	})
}

// single adapts the reader of a format that has one page.
func single(open func(data []byte) (page, error)) func([]byte) iter.Seq2[page, error] {
	return func(data []byte) iter.Seq2[page, error] {
		return func(yield func(page, error) bool) {
			yield(contain(func() (page, error) { return open(data) }))
		}
	}
}
