package paddle

import (
	"bytes"
	"fmt"
	"path"

	"github.com/tholepin/thole/internal/format"
)

const (
	legacyExtension  = ".pdmodel"
	pirExtension     = ".json"
	weightsExtension = ".pdiparams"
)

func (reader) UsualNames() []string {
	return []string{"inference.json", "inference.pdmodel", "model.json", "model.pdmodel", "__model__", "model"}
}

func (reader) IsGraph(files format.Listing, name string) bool {
	switch base := path.Base(name); {
	case path.Ext(base) == legacyExtension, base == "inference.json", isFluid(base):
		return files.IsFile(name)
	case path.Ext(base) == pirExtension:
		return files.IsFile(name) &&
			(files.IsFile(format.Stem(name)+weightsExtension) || bytes.Contains(files.Head(name), []byte(`"base_code"`)))
	}
	return false
}

func isFluid(base string) bool { return base == "__model__" || base == "model" }

func (reader) WeightFiles(graph string) (names []string, scattered bool) {
	folder, base := path.Split(graph)
	return []string{format.Stem(graph) + weightsExtension, folder + "__params__", folder + "params"}, isFluid(base)
}

func (reader) HoldsWeights() bool { return false }

// Accepts knows a ProgramDesc by the tag of its first block.
func (reader) Accepts(head []byte) bool {
	const blockTag = 0x0a
	return head[0] == blockTag || isJSON(head)
}

var byteOrderMark = []byte("\ufeff")

// isJSON reports whether data starts as a JSON object. A ProgramDesc whose first block has 123
// bytes starts with "\n{" too, but a control character follows.
func isJSON(data []byte) bool {
	const space = " \t\r\n"
	rest, ok := bytes.CutPrefix(bytes.TrimLeft(bytes.TrimPrefix(data, byteOrderMark), space), []byte("{"))
	rest = bytes.TrimLeft(rest, space)
	return ok && (len(rest) == 0 || rest[0] > ' ')
}

// findCombinedWeights returns the file that holds all of a graph's parameters, if there is one.
func findCombinedWeights(s format.Source, graphFile string, isParameter func(name string) bool) (string, bool) {
	names, _ := reader{}.WeightFiles(graphFile)
	for _, name := range names {
		if !isParameter(path.Base(name)) && s.IsFile(name) {
			return name, true
		}
	}
	return "", false
}

// missingWeights is the error for a graph that has parameters and no weights of either kind.
func missingWeights(s format.Source, graphFile string, count int) error {
	if checkpoint := format.Stem(graphFile) + ".pdparams"; s.IsFile(checkpoint) {
		return s.Fault(checkpoint, format.ErrCheckpoint)
	}
	expected := format.Stem(graphFile) + weightsExtension
	if folder, base := path.Split(graphFile); base == "__model__" {
		expected = folder + "__params__"
	}
	return s.Fault(expected, format.Missing(fmt.Sprintf(
		"no such file, and no file per parameter: %s needs weights for %d parameters", path.Base(graphFile), count)))
}
