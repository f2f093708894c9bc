package operators_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/format/paddle"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/internal/testing/testenv"
)

// namesInFixtures returns the operators that the fixtures of one format use.
func namesInFixtures(t *testing.T, format graph.Format) map[string]bool {
	names := map[string]bool{}
	for _, path := range familyFiles(t) {
		cases, err := fixture.Load(path)
		require.NoError(t, err)
		for _, c := range cases {
			for _, name := range c.Operators {
				names[name] = names[name] || c.Format == format
			}
		}
	}
	return names
}

func TestEveryNameHasAFixture(t *testing.T) {
	legacy, pir := namesInFixtures(t, graph.Legacy), namesInFixtures(t, graph.PIR)
	var missing []string
	for _, definition := range op.Definitions() {
		pirNames := paddle.PIRNames(definition.Name)
		// An operator that is registered under its PIR name may have no legacy form.
		if !legacy[definition.Name] && !slices.Contains(pirNames, definition.Name) && definition.Reference != op.FromONNX {
			missing = append(missing, definition.Name+" (legacy)")
		}
		for _, name := range pirNames {
			if !pir[name] && !pir[name+"_"] {
				missing = append(missing, name+" (PIR)")
			}
		}
	}
	assert.Empty(t, missing)
}

func TestEveryListedOperatorIsCovered(t *testing.T) {
	list, err := os.ReadFile(testenv.Shared(t, "reference", "operators.txt"))
	require.NoError(t, err)
	legacy := namesInFixtures(t, graph.Legacy)
	var unregistered, untested []string
	for name := range strings.FieldsSeq(string(list)) {
		if op.Lookup(name) == nil {
			unregistered = append(unregistered, name)
		} else if !legacy[name] {
			untested = append(untested, name)
		}
	}
	assert.Empty(t, unregistered, "not registered")
	assert.Empty(t, untested, "no legacy fixture")
}
