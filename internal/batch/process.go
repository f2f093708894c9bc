package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/document/pdfium"
	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/record"
)

const (
	// readersPerCore keeps a file read and ready for each core, so that none waits for the disk.
	readersPerCore = 2
	// A file or a picture that is larger than a core's share takes the shares of other cores.
	bytesPerCore  = 128 << 20
	pixelsPerCore = 64 << 20
	// savesPerFile bounds the side files that wait in memory for the disk.
	savesPerFile = 2
)

// processor takes files from the disk to their records, and bounds the memory that they hold.
type processor struct {
	task      Task
	side      *sideFiles
	maxPixels int
	pdf       pdfium.Options
	cores     int
	// There is a place for each core, which holds a page of pixelsPerPlace.
	bytes, places  *semaphore.Weighted
	pixelsPerPlace int64
}

func newProcessor(j *Job, side *sideFiles) *processor {
	cores := runtime.GOMAXPROCS(0)
	return &processor{
		task: j.Task, side: side, maxPixels: cmp.Or(j.MaxPixels, decode.MaxPixels), pdf: j.PDF, cores: cores,
		bytes: semaphore.NewWeighted(int64(cores) * bytesPerCore), places: semaphore.NewWeighted(int64(cores)),
		pixelsPerPlace: pixelsPerCore,
	}
}

// fileWork is a file in flight.
type fileWork struct {
	path     string
	pages    []record.Page
	text     [][]string
	contents []any
	notices  []string
	saves    errgroup.Group
}

// process returns only errors that end the run.
func (p *processor) process(ctx context.Context, in input) (*Outcome, error) {
	outcome := &Outcome{File: in.path, kept: in.kept, skipped: in.skipped}
	if in.skipped != "" || in.kept != (span{}) {
		return outcome, nil
	}
	file := &fileWork{path: in.path}
	file.saves.SetLimit(savesPerFile)
	err := in.err
	if err == nil {
		err = contain(func() error { return p.file(ctx, file) })
	}
	if err := file.saves.Wait(); err != nil {
		return nil, err
	}
	if errors.As(err, new(fatalError)) {
		return nil, err
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err // The record names the file already.
	}
	outcome.records, outcome.Text, outcome.Err = record.Encode(in.path, file.pages, err), file.text, err
	outcome.notices = file.notices
	return outcome, nil
}

// contain turns a panic into an error, or else every resumed run would die at the same file.
func contain(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("internal error: %v", value)
		}
	}()
	return work()
}

// file does the pages up to the first fault, and if there is none, saves the documents.
func (p *processor) file(ctx context.Context, file *fileWork) error {
	info, err := os.Stat(file.path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("a folder, where a list must name files")
	}
	share := min(info.Size(), int64(p.cores)*bytesPerCore)
	if err := p.bytes.Acquire(ctx, share); err != nil {
		return err
	}
	defer p.bytes.Release(share)
	source, err := p.open(ctx, file.path, info)
	if err != nil {
		return err
	}
	defer source.close()
	if err := cmp.Or(p.pages(ctx, file, source), source.fault); err != nil {
		return err
	}
	if source.PDF != nil {
		source.Notices = source.PDF.Doubts()
	}
	for _, document := range p.task.Documents {
		if err := p.saveDocument(ctx, document, source, file.contents); err != nil {
			return err
		}
	}
	file.notices = source.Notices
	return nil
}

// pageWork is what became of a page.
type pageWork struct {
	record record.Page
	result Result
	err    error
}

// pages starts each page as soon as it has its places, so one long file fills every core.
func (p *processor) pages(ctx context.Context, file *fileWork, source *Source) error {
	var started []*pageWork
	var running sync.WaitGroup
	var failed atomic.Bool
	for index := range source.pages() {
		page, places := new(pageWork), p.placesFor(source.pixels(index))
		if page.err = p.places.Acquire(ctx, places); page.err != nil {
			started = append(started, page)
			break
		}
		if failed.Load() {
			p.places.Release(places)
			break
		}
		started = append(started, page)
		do := func() {
			defer func() { p.places.Release(places) }()
			page.err = contain(func() error {
				picture, err := p.picture(ctx, source, index, &places)
				if err != nil {
					return err
				}
				return page.do(ctx, p.task, Page{file.path, index, picture, p.side, &file.saves, stopwatch.From(ctx)})
			})
			if page.err != nil {
				failed.Store(true)
			}
		}
		if index+1 < source.pages() {
			running.Go(do)
		} else {
			do()
		}
	}
	running.Wait()
	for _, page := range started {
		if page.err != nil {
			return page.err
		}
		file.pages, file.text = append(file.pages, page.record), append(file.text, page.result.Text)
		file.contents = append(file.contents, page.result.Content)
	}
	return nil
}

func (p *processor) placesFor(pixels int64) int64 {
	return min(max((pixels+p.pixelsPerPlace-1)/p.pixelsPerPlace, 1), int64(p.cores))
}

// picture reads a page. If that needs more places than are held, it trades those for enough.
func (p *processor) picture(ctx context.Context, source *Source, index int, held *int64) (*raster.RGB, error) {
	picture, pixels, err := source.picture(ctx, index, *held*p.pixelsPerPlace, p.maxPixels)
	if picture != nil || err != nil {
		return picture, err
	}
	p.places.Release(*held)
	*held = 0
	if err := p.places.Acquire(ctx, p.placesFor(pixels)); err != nil {
		return nil, err
	}
	*held = p.placesFor(pixels)
	picture, _, err = source.picture(ctx, index, int64(p.maxPixels), p.maxPixels)
	return picture, err
}

func (w *pageWork) do(ctx context.Context, task Task, page Page) error {
	result, err := task.Do(ctx, page)
	if err != nil {
		return err
	}
	w.result.Text = result.Text
	if len(task.Documents) > 0 {
		w.result.Content = result.Content
	}
	w.record, err = record.NewPage(page.Picture.Width, page.Picture.Height, result.Fields)
	return err
}
