package paddle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	legacyExtension  = ".pdmodel"
	pirExtension     = ".json"
	weightsExtension = ".pdiparams"
)

// usualGraphNames are the names that Paddle's own tools write, in order of preference.
var usualGraphNames = []string{
	"inference.json", "inference.pdmodel", "model.json", "model.pdmodel", "__model__", "model",
}

// findGraph returns the path of the graph file.
func (s Source) findGraph() (string, error) {
	if s.path == "" {
		return "", s.fault(`""`, missingError("the model's path is empty"))
	}
	info, err := fs.Stat(s.files, s.path)
	if err != nil && strings.HasPrefix(s.path, "hf:") {
		err = missingError("no such file; a model's name must be downloaded first: pass it to hub.Pull, and load the folder that it returns")
	}
	if err != nil {
		return "", s.fault(s.path, err)
	}
	if !info.IsDir() {
		return s.path, s.fault(s.path, refusalByName(s.path))
	}
	folder := strings.TrimSuffix(s.path, "/") + "/"
	if s.path == "." {
		folder = ""
	}
	for _, name := range usualGraphNames {
		if s.isGraph(folder + name) {
			return folder + name, nil
		}
	}
	return s.findOnlyGraph(folder)
}

// findOnlyGraph returns the one graph in a folder whose files have no usual name.
func (s Source) findOnlyGraph(folder string) (string, error) {
	entries, err := fs.ReadDir(s.files, s.path)
	if err != nil {
		return "", s.fault(s.path, err)
	}
	var graphs []string
	for _, entry := range entries {
		// Hidden files include the "._" companions that macOS adds to archives.
		if name := entry.Name(); !strings.HasPrefix(name, ".") && s.isGraph(folder+name) {
			graphs = append(graphs, name)
		}
	}
	if len(graphs) > 0 {
		if slices.ContainsFunc(graphs, func(name string) bool { return stem(name) != stem(graphs[0]) }) {
			return "", s.fault(s.path, fmt.Errorf("the folder holds several graphs (%s): name one of them", strings.Join(graphs, ", ")))
		}
		return folder + graphs[0], nil
	}
	for _, entry := range entries {
		if refusal := refusalByName(entry.Name()); refusal != nil {
			return "", s.fault(folder+entry.Name(), refusal)
		}
	}
	return "", s.fault(s.path, missingError("the folder holds no Paddle graph (inference.json, *.pdmodel or __model__)"))
}

// isGraph reports whether a file is meant as a graph. A damaged one counts, so that it gets the blame.
func (s Source) isGraph(name string) bool {
	switch base := path.Base(name); {
	case path.Ext(base) == legacyExtension, base == "inference.json", base == "__model__", base == "model":
		return s.isFile(name)
	case path.Ext(base) == pirExtension:
		return s.isFile(name) && (s.isFile(stem(name)+weightsExtension) || s.startsAsPIR(name))
	}
	return false
}

func (s Source) startsAsPIR(name string) bool {
	file, _, err := s.open(name)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	head, err := io.ReadAll(io.LimitReader(file, headBytes))
	return err == nil && bytes.Contains(head, []byte(`"base_code"`))
}

// isFile is false only if there is nothing or a folder at name: other faults show on opening.
func (s Source) isFile(name string) bool {
	info, err := fs.Stat(s.files, name)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return !info.IsDir()
}

// findCombinedWeights returns the file that holds all of a graph's parameters, if there is one.
func (s Source) findCombinedWeights(graphFile string, isParameter func(name string) bool) (string, bool) {
	folder, base := path.Split(graphFile)
	for _, name := range []string{stem(base) + weightsExtension, "__params__", "params"} {
		if !isParameter(name) && s.isFile(folder+name) {
			return folder + name, true
		}
	}
	return "", false
}

// missingWeights is the error for a graph that has parameters and no weights of either kind.
func (s Source) missingWeights(graphFile string, count int) error {
	if checkpoint := stem(graphFile) + ".pdparams"; s.isFile(checkpoint) {
		return s.fault(checkpoint, refusalByName(checkpoint))
	}
	expected := stem(graphFile) + weightsExtension
	if folder, base := path.Split(graphFile); base == "__model__" {
		expected = folder + "__params__"
	}
	return s.fault(expected, missingError(fmt.Sprintf(
		"no such file, and no file per parameter: %s needs weights for %d parameters", path.Base(graphFile), count)))
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// missingError is an fs.ErrNotExist with words of its own.
type missingError string

func (e missingError) Error() string { return string(e) }

func (missingError) Unwrap() error { return fs.ErrNotExist }
