package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline"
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
	cores     int
	bytes     *semaphore.Weighted
	// gate has no workspaces to give: the task's own pipeline has those.
	gate *pipeline.Gate[struct{}]
}

func newProcessor(j *Job, side *sideFiles) *processor {
	cores := runtime.GOMAXPROCS(0)
	gate := pipeline.NewGate[struct{}](cores, nil)
	gate.PixelsPerPlace = pixelsPerCore
	return &processor{j.Task, side, j.MaxPixels, cores, semaphore.NewWeighted(int64(cores) * bytesPerCore), gate}
}

// fileWork is a file in flight.
type fileWork struct {
	path  string
	data  []byte
	pages []record.Page
	text  [][]string
	saves errgroup.Group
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
		err = p.file(ctx, file)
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
	return outcome, nil
}

// file does the pages up to the first fault.
func (p *processor) file(ctx context.Context, file *fileWork) (err error) {
	defer func() {
		if value := recover(); value != nil { // Or else every resumed run would die at this file.
			err = fmt.Errorf("internal error: %v", value)
		}
	}()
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
	if file.data, err = readUnlessDone(ctx, file.path, info); err != nil {
		return err
	}
	return p.gate.ServePages(ctx, file.data, p.maxPixels, func(_ *struct{}, picture *raster.RGB) error {
		return p.page(ctx, file, picture)
	})
}

// page does the task on a file's next page.
func (p *processor) page(ctx context.Context, file *fileWork, picture *raster.RGB) error {
	result, err := p.task.Do(ctx, Page{file.path, len(file.pages), picture, p.side, &file.saves})
	if err != nil {
		return err
	}
	page, err := record.NewPage(picture.Width, picture.Height, result.Fields)
	if err == nil {
		file.pages, file.text = append(file.pages, page), append(file.text, result.Text)
	}
	return err
}
