// Package seeded gives weights to the real graphs that come without any, for tests and benchmarks.
// scripts/models/seed.py calibrates an offset and a scale for each parameter, and
// scripts/models/recipe.py defines the generator. This package rebuilds the same bytes.
package seeded

import (
	"crypto/sha256"
	"embed"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/tensor"
)

//go:embed recipes
var recipes embed.FS

const recipeSuffix = ".recipe"

// Graphs returns the file names of the graphs that have a recipe.
func Graphs() []string {
	entries, _ := recipes.ReadDir("recipes") // embedded, so it cannot fail
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), recipeSuffix)
	}
	return names
}

// Model returns a model folder that holds the named graph of the test data and its seeded weights.
func Model(t testing.TB, graph string) fs.FS {
	t.Helper()
	program, err := os.ReadFile(testenv.Shared(t, "graphs", graph))
	require.NoError(t, err)
	parameters, err := weights(graph)
	require.NoError(t, err)
	return fstest.MapFS{
		"inference" + filepath.Ext(graph): {Data: program},
		"inference.pdiparams":             {Data: parameters},
	}
}

// weights returns the graph's combined weights file, and fails unless it is the one that Paddle got.
func weights(graph string) ([]byte, error) {
	text, err := recipes.ReadFile("recipes/" + graph + recipeSuffix)
	if err != nil {
		return nil, err
	}
	var recipe struct {
		SHA256     string
		Parameters []parameter
	}
	if err := json.Unmarshal(text, &recipe); err != nil {
		return nil, fmt.Errorf("the recipe for %s: %w", graph, err)
	}
	var file []byte
	for _, p := range recipe.Parameters {
		if file, err = p.appendRecord(file); err != nil {
			return nil, fmt.Errorf("parameter %s of %s: %w", p.Name, graph, err)
		}
	}
	if sum := sha256.Sum256(file); hex.EncodeToString(sum[:]) != recipe.SHA256 {
		return nil, fmt.Errorf("the weights of %s have SHA-256 %x, want %s", graph, sum, recipe.SHA256)
	}
	return file, nil
}

type parameter struct {
	Name, DType   string
	Shape         tensor.Shape
	Offset, Scale float64
}

// elementTypes has Paddle's number for each type, and the generator of its elements.
var elementTypes = map[string]struct {
	code   uint64
	values func(parameter) any
}{
	"bool":    {0, truths},
	"int32":   {2, values[int32]},
	"int64":   {3, values[int64]},
	"float32": {5, values[float32]},
	"float64": {6, values[float64]},
	"uint8":   {20, values[uint8]},
	"int8":    {21, values[int8]},
}

func (p parameter) appendRecord(file []byte) ([]byte, error) {
	element, ok := elementTypes[p.DType]
	if !ok {
		return nil, fmt.Errorf("no generator for %s", p.DType)
	}
	description := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), element.code)
	for _, dim := range p.Shape {
		description = protowire.AppendVarint(protowire.AppendTag(description, 2, protowire.VarintType), uint64(dim))
	}
	file = append(file, make([]byte, 4+8+4)...) // the version, the LoD levels and the tensor's version
	file = binary.LittleEndian.AppendUint32(file, uint32(len(description)))
	return binary.Append(append(file, description...), binary.LittleEndian, element.values(p))
}

func truths(p parameter) any {
	elements := make([]bool, p.Shape.Len())
	for i, number := range values[float64](p).([]float64) {
		elements[i] = number > 0
	}
	return elements
}

// Noise returns the first numbers in [-1, 1) that the generator gives for a name.
func Noise(name string, count int) []float64 {
	return values[float64](parameter{Name: name, Shape: tensor.Shape{count}, Scale: 1}).([]float64)
}

func values[T int8 | uint8 | int32 | int64 | float32 | float64](p parameter) any {
	hash := fnv.New64a()
	hash.Write([]byte(p.Name))
	state := hash.Sum64()
	elements := make([]T, p.Shape.Len())
	for i := range elements {
		state += 0x9E3779B97F4A7C15
		z := (state ^ state>>30) * 0xBF58476D1CE4E5B9
		z = (z ^ z>>27) * 0x94D049BB133111EB
		u := float64((z^z>>31)>>40)/(1<<23) - 1
		elements[i] = T(p.Offset + float64(p.Scale*u)) // The conversion forbids a fused multiply-add.
	}
	return elements
}
