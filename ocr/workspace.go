package ocr

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline"
	"github.com/tholepin/thole/internal/pipeline/textbox"
)

// workspace is the working memory of one goroutine.
type workspace struct {
	pipeline.Workspace
	crops   [2]raster.RGB
	boxes   textbox.Finder
	ink     inkFinder
	classes []int32
	steps   []step
}

// turn sets a crop upright, in the buffer that does not hold it.
func (w *workspace) turn(c *compute.Context, crop *raster.RGB, t turn) *raster.RGB {
	if t == upright {
		return crop
	}
	turned := &w.crops[0]
	if turned == crop {
		turned = &w.crops[1]
	}
	raster.Turn(c, turned, crop, t.undoing())
	return turned
}

func (w *workspace) settle() {
	w.Settle()
	w.ink.pixels = nil
	w.crops[0].Trim()
	w.crops[1].Trim()
}
