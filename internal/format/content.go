package format

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
)

// Content is a graph file while it is being parsed.
type Content struct {
	// Bytes may be a mapping of the file, so they must not be written or kept.
	Bytes  []byte
	mapped *os.File
}

// Copy fills dst from part, which is a slice of Bytes. A large part of a mapped file is read
// instead, so that its pages never count as the process's memory beside their copy.
func (c Content) Copy(dst, part []byte) error {
	const worthReading = 32 << 10
	if c.mapped == nil || len(part) < worthReading {
		copy(dst, part)
		return nil
	}
	_, err := c.mapped.ReadAt(dst, int64(cap(c.Bytes)-cap(part)))
	return err
}

// Parse calls parse on the content of a graph file of at most so many bytes.
func (s Source) Parse(name string, most int64, parse func(Content) error) error {
	file, size, err := s.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if size > most {
		return limit.Errorf("the graph has %s, and the limit is %s", limit.Bytes(size), limit.Bytes(most))
	}
	if native, ok := file.(*os.File); ok {
		mapped, err := memory.WithMapped(native, int(size), func(data []byte) error { return parse(Content{data, native}) })
		if mapped {
			return err
		}
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return err
	}
	return parse(Content{Bytes: data})
}

// ErrOutside is the fault of a file that a graph names, and that is not within the graph's folder.
var ErrOutside = errors.New("it is outside the model's folder")

// OpenBeside is Open for a file that a graph names, by a path from the graph's folder. The file
// must lie within that folder once links are followed. If the graph is itself a link, the file may
// also lie right beside its target, as both do in the blobs of a Hugging Face cache.
func (s Source) OpenBeside(graph, location string) (fs.File, int64, error) {
	if !filepath.IsLocal(location) || strings.Contains(location, `\`) {
		return nil, 0, ErrOutside
	}
	// Cleaning the graph's folder would change its meaning where ".." follows a link.
	folder, _ := path.Split(graph)
	location = path.Clean(location)
	file, size, err := s.Open(folder + location)
	if err != nil {
		return nil, 0, err
	}
	if native, ok := file.(*os.File); ok {
		err = s.checkResolved(graph, native)
	} else {
		err = s.checkUnlinked(folder, location)
	}
	if err != nil {
		_ = file.Close()
		return nil, 0, err
	}
	return file, size, nil
}

// checkResolved goes by the names of open files, which any wrapper of the system's files passes on.
func (s Source) checkResolved(graph string, file *os.File) error {
	opened, _, err := s.Open(graph)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	native, ok := opened.(*os.File)
	if !ok {
		return ErrOutside
	}
	given, _ := filepath.Split(native.Name())
	var resolved [3]string
	for i, name := range []string{given + ".", native.Name(), file.Name()} {
		if resolved[i], err = resolve(name); err != nil {
			return err
		}
	}
	folder, target, data := resolved[0], resolved[1], resolved[2]
	inner, err := filepath.Rel(folder, data)
	if err == nil && filepath.IsLocal(inner) || filepath.Dir(data) == filepath.Dir(target) {
		return nil
	}
	return ErrOutside
}

// resolve returns an absolute path that has no links.
func resolve(name string) (string, error) {
	if !filepath.IsAbs(name) {
		current, err := os.Getwd()
		if err != nil {
			return "", err
		}
		name = current + string(filepath.Separator) + name
	}
	return filepath.EvalSymlinks(name)
}

// checkUnlinked refuses every link in a file system that cannot tell where its files really are.
func (s Source) checkUnlinked(folder, location string) error {
	for ; location != "."; location = path.Dir(location) {
		info, err := fs.Lstat(s.files, folder+location)
		if err != nil {
			return err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return errors.New("it is behind a link, which may lead outside the model's folder")
		}
	}
	return nil
}
