package pipeline

import (
	"errors"
	"fmt"
	"image"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/tensor"
)

// Workspace is the memory in which one goroutine takes a picture to a model's inputs. Each request
// reuses it. The zero value is ready to use.
type Workspace struct {
	// Inputs is what [Input.Write] made last.
	Inputs map[string]*tensor.Tensor

	converted raster.RGB
	// Each step of an input writes into the one of pictures that the step before did not.
	pictures [2]raster.RGB
	next     int
	tensors  memory.Block
}

// Convert returns an image's pixels, which are valid until the next call.
func (w *Workspace) Convert(c *compute.Context, img image.Image) (*raster.RGB, error) {
	picture, err := raster.Convert(c, &w.converted, img)
	if errors.Is(err, raster.ErrMalformed) {
		return nil, fmt.Errorf("%w: %w", thole.ErrInput, err)
	}
	return picture, err
}

// Stretch returns the picture at another size, as one step on the way to an input.
func (w *Workspace) Stretch(c *compute.Context, picture *raster.RGB, size image.Point, filter raster.Filter) *raster.RGB {
	if picture.Bounds().Size() == size {
		return picture
	}
	stretched := w.spare()
	stretched.Reset(size.X, size.Y)
	raster.Resize(c, stretched, picture, filter)
	return stretched
}

func (w *Workspace) spare() *raster.RGB {
	picture := &w.pictures[w.next]
	w.next = 1 - w.next
	return picture
}

// Settle ends a request, and lets go of what is too large to keep for the next.
func (w *Workspace) Settle() {
	clear(w.Inputs)
	w.tensors.Settle()
	w.converted.Trim()
	w.pictures[0].Trim()
	w.pictures[1].Trim()
}
