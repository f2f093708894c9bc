package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const checkout = "../../../.."

func TestTheAssemblyIsFromTheseSources(t *testing.T) {
	hash, err := hashSources(os.DirFS(checkout))
	require.NoError(t, err)
	for _, target := range targets {
		for _, extension := range []string{".s", ".go"} {
			content, err := os.ReadFile(filepath.Join(checkout, target.path(extension)))
			require.NoError(t, err)
			assert.True(t, strings.HasPrefix(string(content), heading(hash).String()), "%s is stale: run make assembly", target.path(extension))
		}
	}
}

func TestAStackWithoutABoundIsRefused(t *testing.T) {
	calls := callGraph{}
	calls.add(`
node: { title: "a.c:leaf" label: "leaf\na.c:1:1\n1000 bytes (dynamic,bounded)" }
node: { title: "a.c:small.part.0" label: "small.part\na.c:1:1\n8 bytes (static)" }
node: { title: "a.c:top" label: "top\na.c:1:1\n48 bytes (static)" }
edge: { sourcename: "a.c:top" targetname: "a.c:small.part.0" label: "a.c:1:1" }
edge: { sourcename: "a.c:top" targetname: "a.c:leaf" label: "a.c:1:1" }
node: { title: "a.c:grows" label: "grows\na.c:1:1\n16 bytes (dynamic)" }
node: { title: "a.c:again" label: "again\na.c:1:1\n16 bytes (static)" }
edge: { sourcename: "a.c:again" targetname: "a.c:again" label: "a.c:1:1" }
node: { title: "a.c:jumps" label: "jumps\na.c:1:1\n16 bytes (static)" }
node: { title: "__indirect_call" label: "Indirect Call Placeholder" shape : ellipse }
edge: { sourcename: "a.c:jumps" targetname: "__indirect_call" label: "a.c:1:1" }
`)
	depth, err := calls.depth("top", nil)
	require.NoError(t, err)
	assert.Equal(t, 1048+2*frameSlack, depth)
	for name, path := range map[string]string{"grows": "grows", "again": "again > again", "jumps": "jumps > __indirect_call", "absent": "absent"} {
		_, err := calls.depth(name, nil)
		assert.EqualError(t, err, "the stack has no known bound at "+path)
	}
}
