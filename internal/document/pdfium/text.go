package pdfium

import (
	"context"
	"strings"
	"unicode"

	"github.com/tholepin/thole/internal/document/plane"
)

// Layout is what a page has that text must be fitted to.
type Layout struct {
	// FromShown takes the page as it is shown, from (0, 0) at its top left to (1, 1), to user space.
	FromShown plane.Matrix
	// Text is the characters that can be extracted already, without spaces.
	Text string
	// Boxes are where those are on the page as it is shown, and where form fields are.
	Boxes []plane.Rect
}

// Layout describes a page.
func (d *Document) Layout(ctx context.Context, index int) (layout Layout, err error) {
	err = d.usePage(ctx, index, func(p *page) error {
		layout.FromShown = p.toShown.Inverse()
		addBox := func() {
			left, top, right, bottom := p.float(0), p.float(1), p.float(2), p.float(3)
			layout.Boxes = append(layout.Boxes, plane.Matrix{right - left, 0, 0, top - bottom, left, bottom}.Then(p.toShown).Unit())
		}
		p.eachAnnotation(func(annotation, kind int) {
			if (kind == annotationWidget || kind == annotationFreeText) && p.Call("FPDFAnnot_GetRect", annotation, p.results) != 0 {
				addBox()
			}
		})
		text := p.Call("FPDFText_LoadPage", p.handle)
		if text == 0 {
			return damage("its text cannot be read")
		}
		var characters strings.Builder
		for i := range p.Call("FPDFText_CountChars", text) {
			r := rune(p.Call("FPDFText_GetUnicode", text, i))
			if unicode.IsSpace(r) || p.Call("FPDFText_HasUnicodeMapError", text, i) == 1 {
				continue
			}
			characters.WriteRune(r)
			if p.Call("FPDFText_GetLooseCharBox", text, i, p.results) != 0 {
				addBox()
			}
		}
		layout.Text = characters.String()
		p.Call("FPDFText_ClosePage", text)
		return nil
	})
	return layout, err
}
