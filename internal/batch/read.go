package batch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/tholepin/thole/internal/picture/decode"
)

const (
	// maxFileBytes is the most that the offsets of a TIFF can reach.
	maxFileBytes = min(1<<32, math.MaxInt/2)
	headBytes    = 4096
)

// readUnlessDone gives up on a pipe or a device when ctx ends, since reading one can block for ever.
func readUnlessDone(ctx context.Context, path string, info fs.FileInfo) ([]byte, error) {
	if info.Mode().IsRegular() {
		return read(path, info.Size())
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read(path, 0)
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// read returns a file's content, or only its head if that is not a picture's: it may be a film. A PDF
// is read whole only from a pipe, whose size is 0.
func read(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data bytes.Buffer
	data.Grow(int(min(size, headBytes)) + bytes.MinRead)
	n, err := data.ReadFrom(io.LimitReader(file, headBytes))
	if wanted := decode.Recognized(data.Bytes()) || size == 0 && decode.IsPDF(data.Bytes()); err != nil || n < headBytes || !wanted {
		return data.Bytes(), err
	}
	if size <= maxFileBytes {
		data.Grow(int(size))
		_, err = data.ReadFrom(io.LimitReader(file, maxFileBytes))
	}
	if max(size, int64(data.Len())) > maxFileBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxFileBytes>>20)
	}
	return data.Bytes(), err
}
