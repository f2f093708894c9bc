package decode

import (
	"bytes"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/picture/decode/tiff"
)

type format struct {
	name       string
	signatures []string // how a file starts; ? is any byte
	extensions []string
	pages      func(data []byte) iter.Seq2[page, error]
	// rest returns what follows the file at the start of data, whose headers are sound.
	rest func(data []byte) []byte
}

// place names a page in a message.
func (f format) place(number int) string {
	if number == 0 {
		return f.name
	}
	return fmt.Sprintf("%s page %d", f.name, number)
}

var formats = []format{
	{"JPEG", []string{jpegSignature}, []string{".jpg", ".jpeg", ".jpe", ".jfif"}, single(openJPEG), afterJPEG},
	{"PNG", []string{pngSignature}, []string{".png"}, single(openPNG), afterPNG},
	{"WebP", []string{"RIFF????WEBP"}, []string{".webp"}, single(openWebP), afterWebP},
	{"BMP", []string{"BM?????????????\x00\x00\x00"}, []string{".bmp", ".dib"}, single(openBMP), afterBMP},
	{"TIFF", []string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}, []string{".tif", ".tiff"}, tiffPages, tiff.After},
	{"GIF", []string{"GIF87a", "GIF89a"}, []string{".gif"}, single(openGIF), afterGIF},
	{"PNM", []string{"P1", "P2", "P3", "P4", "P5", "P6"}, []string{".pnm", ".pbm", ".pgm", ".ppm"}, single(openPNM), afterPNM},
}

const convert = "; convert it to JPEG or PNG"

// strangers are the files that people take for readable pictures. Those with extensions are documents and photos,
// which a search of a folder must not pass over in silence.
var strangers = []struct {
	what                   string
	signatures, extensions []string
}{
	{"an AVIF picture" + convert, []string{"????ftypavi", "????ftypmif1????avif", "????ftypmif1????mif1avif"}, []string{".avif"}},
	{
		"a HEIC (HEIF) picture" + convert, []string{"????ftyphei", "????ftyphev", "????ftypmif1", "????ftypmsf1"},
		[]string{".heic", ".heif", ".hif"},
	},
	{"a camera's raw picture" + convert, []string{"????ftypcrx ", "FUJIFILMCCD-RAW", "IIRO", "IIU\x00"}, []string{".cr3", ".raf", ".orf", ".rw2"}},
	{"a video, or another ISO media file", []string{"????ftyp"}, nil},
	{"a JPEG XL picture" + convert, []string{"\xff\x0a", "\x00\x00\x00\x0cJXL "}, []string{".jxl"}},
	{
		"a JPEG 2000 picture" + convert, []string{"\xff\x4f\xff\x51", "\x00\x00\x00\x0cjP  "},
		[]string{".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".jpm"},
	},
	{"a JPEG XR picture" + convert, []string{"II\xbc"}, []string{".jxr", ".wdp"}},
	{"a JBIG2 picture" + convert, []string{"\x97JB2\r\n\x1a\n"}, []string{".jb2", ".jbig2"}},
	{"a PAM picture" + convert, []string{"P7\n"}, []string{".pam"}},
	{"a DjVu document; convert it to PDF or TIFF", []string{"AT&TFORM"}, []string{".djvu", ".djv"}},
	{"a Photoshop document" + convert, []string{"8BPS"}, []string{".psd"}},
	{"a ZIP archive or an office document", []string{"PK\x03\x04"}, nil},
	{"a Git LFS pointer; `git lfs pull` fetches the picture", []string{"version https://git-lfs"}, nil},
	{"a PNG that was altered by a transfer as text", []string{"\x89PNG", "\xef\xbf\xbdPNG"}, nil},
}

// Named reports whether path has the extension of a photo or a scanned document: one of a readable format, a
// PDF, or one that is refused by its format's name.
func Named(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	for _, stranger := range strangers {
		if slices.Contains(stranger.extensions, extension) {
			return true
		}
	}
	return extension == ".pdf" || slices.ContainsFunc(formats, func(f format) bool { return slices.Contains(f.extensions, extension) })
}

// IsPDF reports whether a file starts as a PDF does. Viewers allow a kilobyte of anything before the signature.
func IsPDF(head []byte) bool {
	_, picture := find(head)
	const signature = "%PDF-"
	other := picture || startsWithAny(head, []string{"PK", `{"`}) // An archive or a record may hold the signature too.
	return !other && bytes.Contains(head[:min(len(head), 1024+len(signature))], []byte(signature))
}

// Recognized reports whether a file starts as one of a readable format does.
func Recognized(head []byte) bool {
	_, ok := find(head)
	return ok
}

func find(data []byte) (format, bool) {
	for _, f := range formats {
		if startsWithAny(data, f.signatures) && (f.name != "PNM" || isPNM(data)) {
			return f, true
		}
	}
	return format{}, false
}

func describe(data []byte) string {
	if len(data) == 0 {
		return "empty"
	}
	if IsPDF(data) {
		return "a PDF document, whose pages package pdf reads"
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
	return "not JPEG, PNG, WebP, BMP, TIFF, GIF, PNM or PDF"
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
