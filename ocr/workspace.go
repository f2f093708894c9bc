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
	classes []int32
	steps   []step
}

// turn returns a turned copy of a crop, in the buffer that does not hold it.
func (w *workspace) turn(c *compute.Context, crop *raster.RGB, orientation raster.Orientation) *raster.RGB {
	turned := &w.crops[0]
	if turned == crop {
		turned = &w.crops[1]
	}
	raster.Turn(c, turned, crop, orientation)
	return turned
}

func (w *workspace) settle() {
	w.Settle()
	w.crops[0].Trim()
	w.crops[1].Trim()
}
