package export

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"image"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/bidi"

	"github.com/tholepin/thole/internal/document"
)

const hocrHead = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Transitional//EN" "http://www.w3.org/TR/xhtml1/DTD/xhtml1-transitional.dtd">
<html xmlns="http://www.w3.org/1999/xhtml">
<head>
<title>%s</title>
<meta http-equiv="Content-Type" content="text/html; charset=utf-8" />
<meta name="ocr-system" content="thole" />
<meta name="ocr-capabilities" content="ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_dir ocrp_wconf" />
<meta name="ocr-number-of-pages" content="%d" />
</head>
<body>
`

// HOCR writes hOCR 1.2, as XHTML. source names the file that the pages are of, unless it is empty.
func HOCR(w io.Writer, source string, pages []document.Page) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, hocrHead, escape(Printable(source)), len(pages))
	named := ""
	if source != "" {
		named = escape(`image "` + quote(source) + `"; `)
	}
	for number, page := range pages {
		bounds := image.Rect(0, 0, page.Width, page.Height)
		fmt.Fprintf(out, "<div class=\"ocr_page\" id=\"page_%d\" title=\"%s%s; ppageno %d\">\n", number+1, named, bbox(bounds), number)
		for first, end := 0, 0; first < len(page.Lines); first = end {
			var area image.Rectangle
			for ; end < len(page.Lines) && page.Lines[end].Block == page.Lines[first].Block; end++ {
				area = area.Union(around(page.Lines[end].Box, bounds))
			}
			fmt.Fprintf(out, "<div class=\"ocr_carea\" id=\"block_%[1]d_%[2]d\" title=\"%[3]s\">\n"+
				"<p class=\"ocr_par\" id=\"par_%[1]d_%[2]d\" title=\"%[3]s\">\n", number+1, first+1, bbox(area))
			for i := first; i < end; i++ {
				writeLine(out, fmt.Sprintf("%d_%d", number+1, i+1), page.Lines[i], page.Angle, bounds)
			}
			fmt.Fprint(out, "</p>\n</div>\n")
		}
		fmt.Fprint(out, "</div>\n")
	}
	fmt.Fprint(out, "</body>\n</html>\n")
	return out.Flush()
}

func writeLine(out io.Writer, id string, line document.Line, angle int, bounds image.Rectangle) {
	box := around(line.Box, bounds)
	title, direction := bbox(box), ""
	if angle != 0 {
		title += fmt.Sprintf("; textangle %d", 360-angle) // hOCR's angles are anticlockwise.
	}
	if startsFromRight(line.Text) {
		direction = ` dir="rtl"`
	}
	fmt.Fprintf(out, `<span class="ocr_line" id="line_%s" title="%s"%s>`, id, title, direction)
	for i, word := range Words(line) {
		fmt.Fprintf(out, `<span class="ocrx_word" id="word_%s_%d" title="%s; x_wconf %.0f">%s</span>`,
			id, i+1, bbox(around(word.Box, box)), 100*min(max(line.Score, 0), 1), escape(word.Text))
		if word.Spaced {
			fmt.Fprint(out, " ")
		}
	}
	fmt.Fprint(out, "</span>\n")
}

// FromRight reports whether a character is a letter of a script that runs from right to left.
func FromRight(r rune) bool {
	properties, _ := bidi.LookupRune(r)
	return properties.Class() == bidi.R || properties.Class() == bidi.AL
}

func startsFromRight(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }))
	return FromRight(first)
}

// around returns the bounds of a box, moved inside the limits.
func around(box [4]image.Point, limits image.Rectangle) image.Rectangle {
	r := image.Rectangle{limits.Max, limits.Min}
	for _, p := range box {
		p = image.Pt(min(max(p.X, limits.Min.X), limits.Max.X), min(max(p.Y, limits.Min.Y), limits.Max.Y))
		r = image.Rectangle{image.Pt(min(r.Min.X, p.X), min(r.Min.Y, p.Y)), image.Pt(max(r.Max.X, p.X), max(r.Max.Y, p.Y))}
	}
	return r
}

func bbox(r image.Rectangle) string {
	return fmt.Sprintf("bbox %d %d %d %d", r.Min.X, r.Min.Y, r.Max.X, r.Max.Y)
}

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // A Builder cannot fail.
	return escaped.String()
}

// quote writes as in a URL the bytes of a name that would end its property, or that XML cannot hold.
func quote(name string) string {
	var quoted strings.Builder
	for len(name) > 0 {
		r, size := utf8.DecodeRuneInString(name)
		if r == utf8.RuneError || !unicode.IsPrint(r) || strings.ContainsRune(`";%`, r) {
			for _, b := range []byte(name[:size]) {
				fmt.Fprintf(&quoted, "%%%02X", b)
			}
		} else {
			quoted.WriteRune(r)
		}
		name = name[size:]
	}
	return quoted.String()
}
