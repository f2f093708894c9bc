package paddle

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/tholepin/thole/internal/graph"
)

// readWeights gives each parameter its Const, from the files beside the graph.
func (s Source) readWeights(graphFile string, parameters map[string]*graph.Value) error {
	if len(parameters) == 0 {
		return nil
	}
	// A combined file has no names: its records follow the bytewise order of theirs.
	names := slices.Sorted(maps.Keys(parameters))
	ordered := make([]*graph.Value, len(names))
	for i, name := range names {
		ordered[i] = parameters[name]
	}
	records := newRecordReader(s.slab)
	if file, ok := s.findCombinedWeights(graphFile, func(name string) bool { return parameters[name] != nil }); ok {
		return s.fault(file, s.readWeightsFile(file, records, ordered))
	}

	folder, _ := path.Split(graphFile)
	for _, name := range names {
		if !fs.ValidPath(name) || !filepath.IsLocal(name) {
			return s.fault(graphFile, fmt.Errorf("parameter %q names a file outside the model's folder", name))
		}
	}
	if !slices.ContainsFunc(names, func(name string) bool { return s.isFile(folder + name) }) {
		return s.missingWeights(graphFile, len(names))
	}
	for i, name := range names {
		if err := s.readWeightsFile(folder+name, records, ordered[i:i+1]); err != nil {
			return s.fault(folder+name, err)
		}
	}
	return nil
}

func (s Source) readWeightsFile(name string, records *recordReader, parameters []*graph.Value) error {
	file, size, err := s.open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return records.readAll(file, size, parameters)
}
