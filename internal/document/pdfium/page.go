package pdfium

import (
	"math"

	"github.com/tholepin/thole/internal/document/plane"
)

const pointsPerInch = 72

// page is a page that a session has loaded.
type page struct {
	*session
	handle int
	// width and height are in points, as the page is shown.
	width, height float64
	// toShown takes user space to the page as it is shown, from (0, 0) at its top left to (1, 1).
	toShown plane.Matrix
}

func (s *session) loadPage(index int) (*page, error) {
	p := &page{session: s, handle: s.Call("FPDF_LoadPage", s.document, index)}
	if p.handle == 0 || s.Call("FPDF_GetPageBoundingBox", p.handle, s.results) == 0 {
		return nil, damage("it is missing or malformed")
	}
	left, top, right, bottom := s.float(0), s.float(1), s.float(2), s.float(3)
	p.width, p.height = right-left, top-bottom
	if !(p.width > 0 && p.height > 0) || math.IsInf(p.width*p.height, 0) {
		return nil, damage("it has no area")
	}
	p.toShown = plane.Matrix{p.width, 0, 0, -p.height, left, top}.Inverse()
	for range s.Call("FPDFPage_GetRotation", p.handle) & 3 {
		p.toShown = p.toShown.Then(plane.Matrix{0, 1, -1, 0, 1, 0})
		p.width, p.height = p.height, p.width
	}
	return p, nil
}

// picture is an image on a page.
type picture struct {
	handle        int
	width, height int
	// toShown takes its pixels, from (0, 0) at the start of the first row to (1, 1), to the page as it is shown.
	toShown plane.Matrix
}

// contents is what a page draws.
type contents struct {
	pictures []picture
	// more says that it draws more than those, or draws them through a clip, a blend or a layer.
	more bool
	// fields says that it has those of a form, and lacksFont that it shows text in a font that it does not embed.
	fields, lacksFont bool
}

// The kinds of object on a page, and of annotation.
const (
	objectText  = 1
	objectImage = 3
	objectForm  = 5

	annotationLink     = 2
	annotationFreeText = 3
	annotationWidget   = 20
)

func (p *page) contents() contents {
	var c contents
	for i := range p.Call("FPDFPage_CountObjects", p.handle) {
		p.survey(&c, p.Call("FPDFPage_GetObject", p.handle, i), p.toShown)
	}
	p.eachAnnotation(func(_, kind int) {
		c.more, c.fields = c.more || kind != annotationLink, c.fields || kind == annotationWidget
	})
	return c
}

func (p *page) survey(c *contents, object int, toShown plane.Matrix) {
	switch p.Call("FPDFPageObj_GetType", object) {
	case objectText:
		if p.isVisible(object) {
			c.more, c.lacksFont = true, c.lacksFont || p.hasSubstituteFont(object)
		}
	case objectImage:
		c.more = c.more || p.altered(object)
		toShown = plane.Matrix{1, 0, 0, -1, 0, 1}.Then(p.matrix(object)).Then(toShown)
		if p.Call("FPDFImageObj_GetImagePixelSize", object, p.results, p.results+4) != 0 {
			c.pictures = append(c.pictures, picture{object, int(int32(p.word(0))), int(int32(p.word(1))), toShown})
		}
	case objectForm:
		before := len(c.pictures)
		toShown = p.matrix(object).Then(toShown)
		for i := range p.Call("FPDFFormObj_CountObjects", object) {
			p.survey(c, p.Call("FPDFFormObj_GetObject", object, i), toShown)
		}
		c.more = c.more || len(c.pictures) > before && p.altered(object)
	default:
		c.more = true
	}
}

func (p *page) isVisible(text int) bool {
	const invisible = 3
	return p.Call("FPDFTextObj_GetTextRenderMode", text) != invisible
}

// hasSubstituteFont is false of a Type 3 font, which is neither embedded nor has any data.
func (p *page) hasSubstituteFont(text int) bool {
	font := p.Call("FPDFTextObj_GetFont", text)
	return p.Call("FPDFFont_GetIsEmbedded", font) == 0 && p.Call("FPDFFont_GetFontData", font, 0, 0, p.results) != 0 && p.word(0) > 0
}

func (p *page) matrix(object int) (m plane.Matrix) {
	p.Call("FPDFPageObj_GetMatrix", object, p.results)
	for i := range m {
		m[i] = p.float(i)
	}
	return m
}

// altered reports whether an object is clipped, blended, or in a layer that may be hidden. PDFium drops a
// rectangular clip that cuts nothing off.
func (p *page) altered(object int) bool {
	if p.Call("FPDFPageObj_HasTransparency", object) != 0 ||
		p.Call("FPDFClipPath_CountPaths", p.Call("FPDFPageObj_GetClipPath", object)) > 0 {
		return true
	}
	for i := range p.Call("FPDFPageObj_CountMarks", object) {
		const layer = "O\x00C\x00\x00\x00"
		name := p.results + 4
		p.Call("FPDFPageObjMark_GetName", p.Call("FPDFPageObj_GetMark", object, i), name, len(layer), p.results)
		if int(p.word(0)) == len(layer) && string(p.Bytes(name, len(layer))) == layer {
			return true
		}
	}
	return false
}

func (p *page) eachAnnotation(visit func(annotation, kind int)) {
	for i := range p.Call("FPDFPage_GetAnnotCount", p.handle) {
		if annotation := p.Call("FPDFPage_GetAnnot", p.handle, i); annotation != 0 {
			visit(annotation, p.Call("FPDFAnnot_GetSubtype", annotation))
			p.Call("FPDFPage_CloseAnnot", annotation)
		}
	}
}

// dpi returns a picture's finer resolution on the page.
func (p *page) dpi(pic picture) float64 {
	m := pic.toShown.Then(plane.Scale(p.width/pointsPerInch, p.height/pointsPerInch))
	return max(float64(pic.width)/math.Hypot(m[0], m[1]), float64(pic.height)/math.Hypot(m[2], m[3]))
}

// ownDPI returns the resolution at which a page loses nothing that matters.
func (p *page) ownDPI(c contents) float64 {
	const (
		typesetDPI = 200  // Print of 6 points is 17 pixels high.
		usualDPI   = 300  // of scans
		usualSide  = 3508 // pixels, the length of A4 at that
		large      = 0.02 // of the page, unlike a logo or a signature
		stripWidth = 1000 // pixels, of the bands in which some scanners store a page
	)
	var covered, finest, least float64
	if c.more {
		least = typesetDPI
	}
	for _, pic := range c.pictures {
		share := pic.toShown.Unit().Intersect(plane.Rect{MaxX: 1, MaxY: 1}).Area()
		if covered += share; share >= large || len(c.pictures) > 1/large && share > 0 && pic.width >= stripWidth {
			finest = max(finest, p.dpi(pic))
		}
		// A layered scan has its text in a mask, whose size PDFium does not tell.
		if share >= large {
			if text := p.dictionaries(pic.handle); text == nil || masked().Match(text) {
				least = usualDPI
			}
		}
	}
	if covered < 0.5 {
		return max(typesetDPI, min(finest, usualDPI))
	}
	if finest == 0 {
		least = usualDPI
	}
	return max(finest, min(least, usualSide*pointsPerInch/max(p.width, p.height)))
}
