package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tholepin/thole/internal/base/jsonline"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/picture/decode"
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
	task          Task
	maxPixels     int
	cores         int
	pixelsPerCore int64
	bytes, slots  *semaphore.Weighted
}

func newProcessor(j *Job) *processor {
	cores := runtime.GOMAXPROCS(0)
	return &processor{
		task: j.Task, maxPixels: cmp.Or(j.MaxPixels, decode.MaxPixels), cores: cores, pixelsPerCore: pixelsPerCore,
		bytes: semaphore.NewWeighted(int64(cores) * bytesPerCore), slots: semaphore.NewWeighted(int64(cores)),
	}
}

// fileWork is a file in flight.
type fileWork struct {
	path  string
	data  []byte
	pages []pageResult
	saves errgroup.Group
}

// process returns only errors that end the run.
func (p *processor) process(ctx context.Context, in input) (*Outcome, error) {
	outcome := &Outcome{File: in.path, kept: in.kept, skipped: in.skipped}
	if in.skipped || in.kept != (span{}) {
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
	for _, page := range file.pages {
		outcome.Text = append(outcome.Text, page.text)
	}
	outcome.records, outcome.Err = encodeRecords(in.path, file.pages, err), err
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
	// The decoder refuses a page from its header, so finding the size by trial costs next to nothing.
	for shares := int64(1); ; shares *= 2 {
		limit := int(min(shares*p.pixelsPerCore, int64(p.maxPixels)))
		if shares >= int64(p.cores) {
			shares, limit = int64(p.cores), p.maxPixels
		}
		err := p.decode(ctx, file, shares, limit)
		if !errors.Is(err, decode.ErrTooLarge) || limit == p.maxPixels {
			return err
		}
	}
}

// decode does the task on the pages that are not yet done, in the place of so many cores.
func (p *processor) decode(ctx context.Context, file *fileWork, shares int64, maxPixels int) error {
	if err := p.slots.Acquire(ctx, shares); err != nil {
		return err
	}
	defer p.slots.Release(shares)
	var token coreToken
	defer token.release()
	if err := token.acquire(ctx); err != nil {
		return err
	}
	index := 0
	for picture, err := range decode.Pages(file.data, maxPixels) {
		token.release()
		if err != nil {
			return err
		}
		if index == len(file.pages) {
			page, err := p.page(ctx, Page{file.path, index, picture, &file.saves})
			if err != nil {
				return err
			}
			file.pages = append(file.pages, page)
		}
		index++
		if err := token.acquire(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *processor) page(ctx context.Context, page Page) (pageResult, error) {
	width, height := page.Picture.Width, page.Picture.Height
	result, err := p.task.Do(ctx, page)
	if err != nil {
		return pageResult{}, err
	}
	fields, err := jsonline.Marshal(result.Fields)
	return pageResult{width, height, fields, result.Text}, err
}

// coreToken is held while decoding. Without it, another file's request would take the core for idle,
// and spread onto it.
type coreToken struct{ held bool }

func (t *coreToken) acquire(ctx context.Context) error {
	err := workers.Acquire(ctx)
	t.held = err == nil
	return err
}

func (t *coreToken) release() {
	if t.held {
		workers.Release()
		t.held = false
	}
}
