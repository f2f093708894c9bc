package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format"
)

// store gives weights their memory, and reads those that are in other files than the graph.
type store struct {
	source  format.Source
	graph   string
	content format.Content
	// wanted is unset if only the graph is being read.
	wanted bool
	// held is the memory that weights take so far, and room the most that they may.
	held, room int64

	// drawn counts the bytes that have been read from each file.
	drawn map[string]int64

	// One file is open at a time, since a model may have one for each tensor.
	file     fs.File
	location string
	size     int64
	position int64 // in a file that can only be read in order
}

func (s *store) expect(bytes int64) {
	if s.wanted {
		s.source.Slab().Expect(bytes)
	}
}

func (s *store) allocate(size int) ([]byte, error) {
	if s.held += int64(size); s.held > s.room {
		return nil, limit.Errorf("the weights do not fit the %s of memory that there are", limit.Bytes(s.room))
	}
	return s.source.Slab().New(size), nil
}

// place is a tensor's external_data.
type place struct{ location, offset, length string }

// locate checks that a place has length bytes, and returns the function that reads them.
func (s *store) locate(p place, length int) (func(dst []byte) error, error) {
	offset, err := s.seek(p, int64(length))
	if err != nil {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		return nil, fmt.Errorf("external data %.200q: %w", p.location, err)
	}
	return func(dst []byte) error { return s.read(dst, offset) }, nil
}

// seek opens the place's file, and returns its offset.
func (s *store) seek(p place, length int64) (int64, error) {
	offset, err := strconv.ParseInt(cmp.Or(p.offset, "0"), 10, 64)
	if err != nil || offset < 0 {
		return 0, fmt.Errorf("the offset %.40q is not a number of bytes", p.offset)
	}
	if given, err := strconv.ParseInt(p.length, 10, 64); p.length != "" && (err != nil || given != length) {
		return 0, fmt.Errorf("the length is %.40q, but the tensor has %d bytes", p.length, length)
	}
	if s.file == nil || s.location != p.location || offset < s.position {
		s.close()
		if s.file, s.size, err = s.source.OpenBeside(s.graph, p.location); err != nil {
			return 0, err
		}
		s.location, s.position = p.location, 0
		s.expect(s.size)
	}
	if offset > s.size || length > s.size-offset {
		short := fmt.Errorf("the file is cut short: it has %d bytes, and %d are needed from %d on", s.size, length, offset)
		head, _ := io.ReadAll(io.LimitReader(s.file, format.HeadBytes))
		s.close()
		return 0, cmp.Or(format.CheckPlaceholder(head), short)
	}
	return offset, s.draw(path.Clean(p.location), length)
}

// draw lets tensors share bytes, as tied weights do, but not so often that a small file fills the memory.
func (s *store) draw(location string, length int64) error {
	const most = 16
	if s.drawn == nil {
		s.drawn = map[string]int64{}
	}
	if s.drawn[location] += length; s.drawn[location]/most > max(s.size, 1<<20) {
		return limit.Errorf("the tensors read the file more than %d times over", most)
	}
	return nil
}

func (s *store) read(dst []byte, offset int64) error {
	if file, ok := s.file.(io.ReaderAt); ok {
		_, err := io.ReadFull(io.NewSectionReader(file, offset, int64(len(dst))), dst)
		return err
	}
	if _, err := io.CopyN(io.Discard, s.file, offset-s.position); err != nil {
		return err
	}
	s.position = offset + int64(len(dst))
	_, err := io.ReadFull(s.file, dst)
	return err
}

func (s *store) close() {
	if s.file != nil {
		_ = s.file.Close()
		s.file = nil
	}
}
