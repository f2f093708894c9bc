package ocr

import (
	"context"
	"errors"
	"image"
	"strconv"
	"strings"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
)

// Line is one line of text.
type Line struct {
	Text string
	// Score is the mean probability of the characters.
	Score float32
	// Box is the line's corners in the picture's coordinates, clockwise from the top left of the upright page.
	Box [4]image.Point
}

// Page is the text of one picture in a file, which is first turned as its EXIF orientation says.
type Page struct {
	Width, Height int
	Lines         []Line
}

// Reader reads text. Its methods are safe to call from any number of goroutines. Those beyond the
// number of cores wait their turn, and take no working memory meanwhile.
type Reader struct {
	detector   *detector // nil with NoDetect
	orienter   *orienter // nil without Cls
	recognizer *recognizer
	dirs       []*modeldir.Dir

	minScore float32
	// givenMinScore is minScore before rounding.
	givenMinScore float64
	// triesCrops says to read a small picture as one line if the detector finds none in it.
	triesCrops         bool
	threads, maxPixels int
	// turn is that of every page, unless the reader findsTurns.
	turn                                  turn
	findsTurns, turnsLines, byRows, words bool
	// findings is that of access.Tuning.
	findings *access.Findings

	gate *pipeline.Gate[workspace]
}

// New loads the models, and checks that they suit their jobs and the dictionary. It downloads those
// that are given by name and are not in the cache.
func New(ctx context.Context, config Config) (*Reader, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	if err := config.complete(ctx); err != nil {
		return nil, err
	}
	r := &Reader{givenMinScore: setting(config.MinScore, defaultMinScore), maxPixels: config.MaxPixels}
	r.minScore = float32(r.givenMinScore)
	r.gate = pipeline.NewGate(workers.Size(), (*workspace).settle)
	r.triesCrops = config.Threshold == 0 && config.BoxThreshold == 0
	degrees, err := strconv.Atoi(config.Rotate)
	r.turn, r.findsTurns, r.turnsLines = turn(degrees/90), err != nil, err != nil
	r.byRows, r.words = strings.EqualFold(config.Order, "rows"), config.Words
	if config.Threads < workers.Size() {
		r.threads = config.Threads
	}
	if err := r.load(ctx, &config); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Read returns the lines in a picture, in reading order. It leaves out those that are blank or score
// too low. If ctx ends first, Read returns its error.
func (r *Reader) Read(ctx context.Context, img image.Image) ([]Line, error) {
	page, err := r.ReadLayout(ctx, img)
	if err != nil {
		return nil, err
	}
	return plainLines(page.Lines), nil
}

// ReadLayout is [Reader.Read] with the page's turn, its blocks and rows and, with [Config.Words], its words.
func (r *Reader) ReadLayout(ctx context.Context, img image.Image) (Layout, error) {
	var page Layout
	err := r.gate.Serve(ctx, func(w *workspace) error {
		var picture *raster.RGB
		err := raster.Do(ctx, r.threads, func(c *compute.Context) (err error) {
			picture, err = w.Convert(c, img)
			return err
		})
		if err == nil {
			page, err = r.read(ctx, w, picture, img.Bounds().Min)
		}
		return err
	})
	return page, err
}

// ReadBytes reads every page of a file in one of the formats of [vision.Decode]. With an error, it
// returns the pages before the one that failed. A bad file gives [vision.ErrDamaged] or one of its kin.
func (r *Reader) ReadBytes(ctx context.Context, data []byte) ([]Page, error) {
	var pages []Page
	err := r.gate.ServePages(ctx, data, r.maxPixels, func(w *workspace, picture *raster.RGB) error {
		page, err := r.read(ctx, w, picture, image.Point{})
		if err == nil {
			pages = append(pages, Page{page.Width, page.Height, plainLines(page.Lines)})
		}
		return err
	})
	return pages, err
}

// Close waits for the calls in progress, and closes the models that [New] loaded. Later calls return
// [thole.ErrClosed]. Closing again does nothing.
func (r *Reader) Close() error {
	return r.gate.Close(func() (err error) {
		for _, dir := range r.dirs {
			err = errors.Join(err, dir.Close())
		}
		return err
	})
}
