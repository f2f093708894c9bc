// Package paddle reads the files that Paddle exports for inference: the legacy ProgramDesc
// protobuf, Paddle 3's PIR JSON, and their weights. Both formats become the same kind of graph.
//
// Files are not trusted: whatever they hold, the result is a graph or a *FileError.
package paddle

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/limit"
	"github.com/tholepin/thole/internal/memory"
	"github.com/tholepin/thole/internal/terminal"
)

// Source is the place of a model: a folder, or a graph file with its weights beside it.
type Source struct {
	files  fs.FS
	path   string
	limits limit.Limits
	slab   *memory.Slab
}

// FromOS returns the source at a path of the operating system.
func FromOS(path string) Source { return Source{files: osFiles{}, path: filepath.ToSlash(path)} }

// FromFS returns the source at a path of fsys.
func FromFS(fsys fs.FS, name string) Source { return Source{files: fsys, path: path.Clean(name)} }

// Within returns the source with other limits than the defaults.
func (s Source) Within(limits limit.Limits) Source {
	s.limits = limits
	return s
}

// Into returns the source that reads its weights into a slab.
func (s Source) Into(slab *memory.Slab) Source {
	s.slab = slab
	return s
}

// osFiles opens any path, where os.DirFS refuses absolute ones and those with "..".
type osFiles struct{}

func (osFiles) Open(name string) (fs.File, error)     { return os.Open(name) }
func (osFiles) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// FileError is a fault in one file or folder of a model.
type FileError struct {
	Path string
	Err  error
}

func (e *FileError) Error() string { return terminal.Escape(e.Path + ": " + e.Err.Error()) }

func (e *FileError) Unwrap() error { return e.Err }

// fault returns err, unless it is nil, as a *FileError that names the file once.
func (s Source) fault(name string, err error) error {
	if err == nil {
		return nil
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if _, native := s.files.(osFiles); native {
		name = filepath.FromSlash(name)
	}
	return &FileError{Path: name, Err: err}
}

// program is what a graph file holds.
type program struct {
	graph *graph.Graph
	// parameters has every stored value by name, whether or not the graph reads it.
	parameters map[string]*graph.Value
}

// ReadGraph reads the graph alone. Its parameters have their declared type and shape, and no Const.
func (s Source) ReadGraph() (*graph.Graph, error) {
	p, _, err := s.readProgram()
	return p.graph, err
}

// Read reads the graph, and each parameter's elements into its Const.
func (s Source) Read() (*graph.Graph, error) {
	p, graphFile, err := s.readProgram()
	if err == nil {
		err = s.readWeights(graphFile, p.parameters)
	}
	if err != nil {
		return nil, err
	}
	for _, parameter := range p.parameters {
		p.graph.WeightBytes += int64(len(parameter.Const.Bytes()))
	}
	return p.graph, nil
}

func (s Source) readProgram() (p program, graphFile string, err error) {
	if s.files == nil {
		return program{}, "", s.fault(s.path, errors.New("the file system is nil"))
	}
	if graphFile, err = s.findGraph(); err != nil {
		return program{}, "", err
	}
	p, err = s.readGraphFile(graphFile)
	return p, graphFile, s.fault(graphFile, err)
}

// readGraphFile looks at the file's head first, so that a large file of another kind is not read.
func (s Source) readGraphFile(name string) (p program, err error) {
	file, size, err := s.open(name)
	if err != nil {
		return p, err
	}
	defer func() { _ = file.Close() }()
	head := make([]byte, min(size, headBytes))
	if _, err := io.ReadFull(file, head); err != nil {
		return p, err
	}
	if err := checkGraphHead(head); err != nil {
		return p, err
	}
	if most := s.limits.Resolved().GraphBytes; size > most {
		return p, limit.Errorf("the graph has %s, and the limit is %s", limit.Bytes(size), limit.Bytes(most))
	}
	parse := func(data []byte) (err error) {
		p, err = parseProgram(data, s.limits.Resolved())
		return err
	}
	// Most of a legacy file is Python call stacks, which are not worth a copy.
	if native, ok := file.(*os.File); ok {
		if mapped, err := memory.WithMapped(native, int(size), parse); mapped {
			return p, err
		}
	}
	data := make([]byte, size)
	if _, err = io.ReadFull(file, data[copy(data, head):]); err == nil {
		err = parse(data)
	}
	return p, err
}

// open follows symbolic links, but refuses pipes and devices, which could block or never end.
func (s Source) open(name string) (fs.File, int64, error) {
	info, err := fs.Stat(s.files, name)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("not a regular file")
	}
	file, err := s.files.Open(name)
	return file, info.Size(), err
}

// parseProgram keeps no reference to data.
func parseProgram(data []byte, limits limit.Limits) (program, error) {
	if isJSON(data) {
		return readPIR(bytes.Clone(bytes.TrimPrefix(data, byteOrderMark)), limits) // Its strings share the bytes.
	}
	return readLegacy(data, limits)
}
