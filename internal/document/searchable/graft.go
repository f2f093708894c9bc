package searchable

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/internal/document/export"
	"github.com/tholepin/thole/internal/document/pdfium"
	"github.com/tholepin/thole/internal/document/plane"
	"github.com/tholepin/thole/internal/picture/decode"
)

// mostObjects is the limit of the format.
const mostObjects = 1 << 23

// FromPDF writes the source with the text of pages added, one for each of its own. PDFium copies the file,
// and the pages' dictionaries are then replaced: its own editing would write their contents anew.
func FromPDF(ctx context.Context, out io.Writer, source *pdfium.Document, pages []document.Page) error {
	if len(pages) != source.Len() {
		return errCount(len(pages), source.Len())
	}
	file, size, release, err := spool(ctx, source)
	if err != nil {
		return err
	}
	defer release()
	damaged := func(err error) error { return fmt.Errorf("%w: PDF: text cannot be added: %w", decode.ErrDamaged, err) }
	c, err := readCopy(file, size)
	if err != nil {
		return damaged(err)
	}
	leaves := c.leaves(nil, c.dictionary(c.trailer["/Root"])["/Pages"], nil, nil)
	if len(leaves) != len(pages) || slices.ContainsFunc(leaves, func(l leaf) bool { return l.number == 0 }) {
		return damaged(fmt.Errorf("its tree does not hold the %d pages that it counts", len(pages)))
	}

	w := newWriter(out)
	if _, err := io.Copy(w, io.NewSectionReader(file, 0, c.table)); err != nil {
		return err
	}
	for number, e := range c.entries {
		w.entries[number], w.size = e, max(w.size, number+1)
	}
	w.size = max(w.size, min(integer(c.trailer["/Size"]), mostObjects)) // A reference to a missing object must not find a new one.
	font := newFont(w)
	for i, page := range pages {
		layout, err := source.Layout(ctx, i)
		if err != nil {
			return err
		}
		if lines := missingText(page, layout); len(lines) > 0 {
			toUser := plane.Scale(1/float64(page.Width), 1/float64(page.Height)).Then(layout.FromShown)
			c.addText(w, leaves[i], font, lines, toUser)
		}
	}
	if c.err != nil {
		return damaged(c.err)
	}
	font.write(w)
	trailer := dictionary{}
	for _, key := range []string{"/Root", "/Info", "/ID"} {
		if value := c.trailer[key]; value != nil {
			trailer[key] = value
		}
	}
	return w.finish(trailer)
}

func errCount(given, own int) error {
	return fmt.Errorf("the text of %d pages is given for a file of %d", given, own)
}

// spool returns PDFium's copy of the source, which is in memory unless it is large.
func spool(ctx context.Context, source *pdfium.Document) (file io.ReaderAt, size int64, release func(), err error) {
	const inMemory = 32 << 20
	if source.Size() <= inMemory {
		var data bytes.Buffer
		err := source.Save(ctx, &data)
		return bytes.NewReader(data.Bytes()), int64(data.Len()), func() {}, err
	}
	temporary, err := os.CreateTemp("", "thole-*.pdf")
	if err != nil {
		return nil, 0, nil, fmt.Errorf("a large PDF needs a temporary file: %s", err.Error())
	}
	unlinked := os.Remove(temporary.Name()) == nil // Not on Windows, while it is open.
	release = func() {
		if _ = temporary.Close(); !unlinked {
			_ = os.Remove(temporary.Name())
		}
	}
	if err = source.Save(ctx, temporary); err == nil {
		size, err = temporary.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		release()
	}
	return temporary, size, release, err
}

// addText writes a page again. The text comes before the old contents, which may leave any state behind.
func (c *plainCopy) addText(w *writer, l leaf, font *font, lines []textLine, toUser plane.Matrix) {
	page, resources := c.dictionary(l.reference), c.dictionary(l.resources)
	fonts, name := c.dictionary(resources["/Font"]), fontName
	for fonts[name] != nil {
		name += "_"
	}
	fonts[name], resources["/Font"], page["/Resources"] = font.reference, fonts, resources

	contents := array{w.deflated("", font.layer(name, lines, toUser))}
	if old, ok := c.resolve(page["/Contents"]).(array); ok {
		contents = append(contents, old...)
	} else if old, ok := page["/Contents"].(reference); ok {
		contents = append(contents, old)
	}
	page["/Contents"] = contents
	w.object(l.reference, "%v", page)
}

// missingText returns the words that a page does not have as text. If it has most, it returns none: the rest
// are then logos and misreadings. A scan that has only a stamp or a page number gets all but those.
func missingText(page document.Page, has pdfium.Layout) (lines []textLine) {
	const telling = 12 // characters, from which a line is not found in the page's text by chance
	toShown := plane.Scale(1/float64(page.Width), 1/float64(page.Height))
	slices.SortFunc(has.Boxes, func(a, b plane.Rect) int { return cmp.Compare(a.MinY, b.MinY) })
	var present, absent int
	for _, line := range textLines(page) {
		squeezed := strings.Join(strings.Fields(line.text), "")
		known := utf8.RuneCountInString(squeezed) >= telling && strings.Contains(has.Text, squeezed)
		line.words = slices.DeleteFunc(line.words, func(word export.Word) bool {
			drop := known || covered(middle(word.Box, toShown), has.Boxes)
			if drop {
				present += len(word.Text)
			} else {
				absent += len(word.Text)
			}
			return drop
		})
		if len(line.words) > 0 {
			lines = append(lines, line)
		}
	}
	if present > absent {
		return nil
	}
	return lines
}

// covered reports whether a rectangle meets one of the boxes, which are in the order of their tops.
func covered(r plane.Rect, boxes []plane.Rect) bool {
	for _, box := range boxes {
		if box.MinY > r.MaxY {
			break
		}
		if box.MaxY >= r.MinY && box.MinX <= r.MaxX && box.MaxX >= r.MinX {
			return true
		}
	}
	return false
}

// middle returns the bounds of a box that is shrunk to half its size, so that it meets no neighbour.
func middle(box quad, m plane.Matrix) plane.Rect {
	origin, across, down := corner(box[0]), corner(box[1].Sub(box[0])), corner(box[3].Sub(box[0]))
	toBox := plane.Matrix{real(across), imag(across), real(down), imag(down), real(origin), imag(origin)}
	return plane.Matrix{0.5, 0, 0, 0.5, 0.25, 0.25}.Then(toBox).Then(m).Unit()
}
