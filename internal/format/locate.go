package format

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// findGraph returns the path of the graph file.
func (s Source) findGraph() (string, error) {
	if s.path == "" {
		return "", s.Fault(`""`, Missing("the model's path is empty"))
	}
	info, err := fs.Stat(s.files, s.path)
	if err != nil {
		if extension := s.MissingExtension(); extension != "" {
			return s.path + extension, nil
		}
	}
	if err != nil && strings.HasPrefix(s.path, "hf:") {
		err = Missing("no such file; a model's name must be downloaded first: pass it to hub.Pull, and load the folder that it returns")
	}
	if err != nil {
		return "", s.Fault(s.path, err)
	}
	if !info.IsDir() {
		return s.path, s.Fault(s.path, refusalByName(s.path))
	}
	folder := strings.TrimSuffix(s.path, "/") + "/"
	if s.path == "." {
		folder = ""
	}
	weightless := ""
	for _, reader := range readers {
		name, err := s.findIn(folder, reader)
		switch {
		case err != nil && weightless == "":
			return "", err
		case name == "":
		case weightless != "" && !s.lacksWeights(weightless):
			return weightless, nil
		case isComplete(s, reader, name):
			return name, nil
		}
		weightless = cmp.Or(weightless, name)
	}
	if weightless != "" {
		return weightless, nil
	}
	entries, _ := fs.ReadDir(s.files, s.path) // findIn has read it too.
	for _, entry := range entries {
		if refusal := refusalByName(entry.Name()); refusal != nil {
			return "", s.Fault(folder+entry.Name(), refusal)
		}
	}
	return "", s.Fault(s.path, Missing("the folder holds no "+WantedGraphs))
}

// MissingExtension returns what makes a graph's name of a path that does not exist, or "". Such a path is
// the prefix that paddle.jit.save takes.
func (s Source) MissingExtension() string {
	for _, reader := range readers {
		for _, usual := range reader.UsualNames() {
			extension := path.Ext(usual)
			if info, err := fs.Stat(s.files, s.path+extension); err == nil && !info.IsDir() && reader.IsGraph(s, s.path+extension) {
				return extension
			}
		}
	}
	return ""
}

// CheckWeights returns the error that Read would give for a file of weights that is not there. It passes over
// every other fault, and reads weights only if no one file holds them all.
func (s Source) CheckWeights() error {
	graph, err := s.findGraph()
	if err != nil {
		return nil //nolint:nilerr // Loading tells what is wrong.
	}
	s.path = graph
	folder, _ := path.Split(graph)
	named, _ := s.NamedFiles()
	if i := slices.IndexFunc(named, func(name string) bool { return filepath.IsLocal(name) && !s.IsFile(folder+name) }); i >= 0 {
		return s.Fault(folder+named[i], Missing("no such file, though "+path.Base(graph)+" keeps weights in it"))
	}
	combined, _ := WeightFiles(s, graph)
	if reader, err := s.readerOf(graph); err == nil && reader.HoldsWeights() || slices.ContainsFunc(combined, s.IsFile) {
		return nil
	}
	if _, err := s.Read(); errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrCheckpoint) {
		return err
	}
	return nil
}

// lacksWeights reads a graph to find out: it may have no parameters, or a file for each.
func (s Source) lacksWeights(graph string) bool {
	s.path, s.slab = graph, nil
	_, err := s.Read()
	return errors.Is(err, fs.ErrNotExist)
}

// findIn returns a format's graph with a usual name, or else its only one, or else "".
func (s Source) findIn(folder string, reader Reader) (string, error) {
	for _, name := range reader.UsualNames() {
		if reader.IsGraph(s, folder+name) {
			return folder + name, nil
		}
	}
	entries, err := fs.ReadDir(s.files, s.path)
	if err != nil {
		return "", s.Fault(s.path, err)
	}
	var graphs []string
	for _, entry := range entries {
		// Hidden files include the "._" companions that macOS adds to archives.
		if name := entry.Name(); !strings.HasPrefix(name, ".") && reader.IsGraph(s, folder+name) {
			graphs = append(graphs, name)
		}
	}
	switch {
	case len(graphs) == 0:
		return "", nil
	case slices.ContainsFunc(graphs, func(name string) bool { return Stem(name) != Stem(graphs[0]) }):
		return "", s.Fault(s.path, fmt.Errorf("the folder holds several graphs (%s): name one of them", strings.Join(graphs, ", ")))
	}
	return folder + graphs[0], nil
}

// Stem returns a name without its extension.
func Stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// Missing is an fs.ErrNotExist with words of its own.
type Missing string

func (e Missing) Error() string { return string(e) }

func (Missing) Unwrap() error { return fs.ErrNotExist }
