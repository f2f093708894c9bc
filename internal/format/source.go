package format

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/base/terminal"
	"github.com/tholepin/thole/internal/graph"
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

// Fault returns err, unless it is nil, as a *FileError that names the file once.
func (s Source) Fault(name string, err error) error {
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

// Limits returns the limits that are in force.
func (s Source) Limits() limit.Limits { return s.limits.Resolved() }

// Slab returns the memory for the weights. It may be nil, which is a valid one.
func (s Source) Slab() *memory.Slab { return s.slab }

// ReadGraph reads the graph alone. Its parameters have their declared type and shape, and no Const.
func (s Source) ReadGraph() (*graph.Graph, error) { return s.read(false) }

// Read reads the graph, and each parameter's elements into its Const.
func (s Source) Read() (*graph.Graph, error) { return s.read(true) }

func (s Source) read(weights bool) (*graph.Graph, error) {
	if s.files == nil {
		return nil, s.Fault(s.path, errors.New("the file system is nil"))
	}
	name, err := s.findGraph()
	if err != nil {
		return nil, err
	}
	reader, err := s.readerOf(name)
	if err != nil {
		return nil, s.Fault(name, err)
	}
	return reader.Read(s, name, weights)
}

// readerOf looks only at the file's head, so that a large file of another kind is not read.
func (s Source) readerOf(name string) (Reader, error) {
	head, err := s.head(name)
	if err == nil {
		err = CheckPlaceholder(head)
	}
	if err != nil {
		return nil, err
	}
	for _, reader := range readers {
		if reader.Accepts(head) {
			return reader, nil
		}
	}
	return nil, errNotGraph
}

// IsFile implements Listing.
func (s Source) IsFile(name string) bool {
	info, err := fs.Stat(s.files, name)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return !info.IsDir()
}

// Head implements Listing.
func (s Source) Head(name string) []byte {
	head, _ := s.head(name)
	return head
}

func (s Source) head(name string) ([]byte, error) {
	file, _, err := s.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, HeadBytes))
}

// Open returns a file and its size. It follows symbolic links, but refuses pipes and devices, which
// could block or never end.
func (s Source) Open(name string) (fs.File, int64, error) {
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

// UsualWeights returns the name under which a graph's weights are looked for first, or "".
func UsualWeights(fsys fs.FS, graph string) string {
	if reader, err := FromFS(fsys, graph).readerOf(graph); err == nil {
		if names, _ := reader.WeightFiles(graph); len(names) > 0 {
			return names[0]
		}
	}
	return ""
}
