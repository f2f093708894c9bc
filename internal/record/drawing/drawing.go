// Package drawing shows a page's record on its picture. It is apart so that only those who draw link a font.
package drawing

import (
	"image"
	"strconv"

	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/internal/picture/overlay"
	"github.com/tholepin/thole/internal/picture/raster"
)

// Lines draws on the picture itself, and returns a copy. It captions each line with its text or, if the font lacks
// that, with its number from 1.
func Lines(picture *raster.RGB, lines []document.Line) *image.RGBA {
	canvas := overlay.New(picture)
	for i, line := range lines {
		canvas.Outline(line.Box[:], i)
	}
	for i, line := range lines {
		if !overlay.CanWrite(line.Text) {
			line.Text = "#" + strconv.Itoa(i+1)
		}
		canvas.Caption(line.Box[0], line.Text, i)
	}
	return canvas.Image()
}
