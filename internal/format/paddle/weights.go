package paddle

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/tholepin/thole/internal/format"

	"github.com/tholepin/thole/internal/graph"
)

// readWeights gives each parameter its Const, from the files beside the graph.
func readWeights(s format.Source, graphFile string, parameters map[string]*graph.Value) error {
	if len(parameters) == 0 {
		return nil
	}
	// A combined file has no names: its records follow the bytewise order of theirs.
	names := slices.Sorted(maps.Keys(parameters))
	ordered := make([]*graph.Value, len(names))
	for i, name := range names {
		ordered[i] = parameters[name]
	}
	records := newRecordReader(s.Slab())
	if file, ok := findCombinedWeights(s, graphFile, func(name string) bool { return parameters[name] != nil }); ok {
		return s.Fault(file, readWeightsFile(s, file, records, ordered))
	}

	folder, _ := path.Split(graphFile)
	for _, name := range names {
		if !fs.ValidPath(name) || !filepath.IsLocal(name) {
			return s.Fault(graphFile, fmt.Errorf("parameter %q names a file outside the model's folder", name))
		}
	}
	if !slices.ContainsFunc(names, func(name string) bool { return s.IsFile(folder + name) }) {
		return missingWeights(s, graphFile, len(names))
	}
	for i, name := range names {
		if err := readWeightsFile(s, folder+name, records, ordered[i:i+1]); err != nil {
			return s.Fault(folder+name, err)
		}
	}
	return nil
}

func readWeightsFile(s format.Source, name string, records *recordReader, parameters []*graph.Value) error {
	file, size, err := s.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return records.readAll(file, size, parameters)
}
