// Package layout holds the source to the rules of form in docs/architecture.md.
package layout

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/tholepin/thole"
	root   = "../../.."
)

// layers lists groups of packages, each with those below it in the tree. A package may import its own
// group and the groups on later lines. The longest match counts.
var layers = [][]string{
	{"cmd", "bench", "examples"},
	{"serve", "internal/batch", "internal/timing"},
	{"pdf"},
	{"ocr"},
	{"internal/record"},
	{"vision"},
	{"internal/pipeline"},
	{"internal/document"},
	{".", "ops", "native", "hub", "internal/picture"},
	{"internal/format", "internal/passes", "internal/engine"},
	{"internal/operators"},
	{"internal/op"},
	{"internal/kernel/backends"},
	{"csrc"},
	{"internal/graph", "internal/kernel"},
	{"tensor"},
	{"internal/format/npy", "internal/base"},
}

// only narrows what a group may import of the layers below it.
var only = map[string][]string{
	"internal/picture": {"internal/kernel", "internal/kernel/backends", "internal/base"},
	"internal/format":  {"internal/graph", "tensor", "internal/base"},
}

func within(name, group string) bool { return name == group || strings.HasPrefix(name, group+"/") }

func forTests(name string) bool {
	return within(name, "internal/testing") || within(name, "internal/e2e")
}

func groupOf(name string) (group string, layer int) {
	for i, groups := range layers {
		for _, candidate := range groups {
			if within(name, candidate) && len(candidate) > len(group) {
				group, layer = candidate, i
			}
		}
	}
	return group, layer
}

// list returns the words that go list gives for each package, with the module's own named from its root.
func list(t *testing.T, template string, args ...string) map[string][]string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", append([]string{"list", "-f", "{{.ImportPath}} " + template}, args...)...)
	// The C kernels would take minutes to compile, and change no import but csrc's own.
	command.Dir, command.Env, command.Stderr = root, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	output, err := command.Output()
	require.NoError(t, err)
	lists := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		names := strings.Fields(strings.ReplaceAll(line, module, "."))
		lists[names[0]] = names[1:]
		// The test cache sees what this process reads, and not what go list does.
		_, _ = os.ReadDir(root + "/" + names[0])
	}
	return lists
}

func TestImportsPointOneWay(t *testing.T) {
	packages := list(t, `{{join .Imports " "}}`, "./...")
	require.Contains(t, packages, "./ocr")
	for name, imports := range packages {
		name = strings.TrimPrefix(name, "./")
		if forTests(name) {
			continue
		}
		group, layer := groupOf(name)
		require.NotEmpty(t, group, "%s is in no layer", name)
		for _, imported := range imports {
			if !strings.HasPrefix(imported, ".") {
				continue
			}
			imported = strings.TrimPrefix(imported, "./")
			require.False(t, forTests(imported), "%s imports the test helper %s", name, imported)
			other, below := groupOf(imported)
			allowed := below > layer && (only[group] == nil || slices.Contains(only[group], other))
			assert.True(t, other == group || allowed, "%s imports %s", name, imported)
		}
	}
}

func TestRunningAModelLinksNoPictureOrNetworkCode(t *testing.T) {
	linked := list(t, `{{join .Deps " "}}`, ".")["."]
	require.Contains(t, linked, "./internal/engine")
	for _, name := range linked {
		assert.False(t, within(name, "./internal/picture") || within(name, "image") || within(name, "net/http"), name)
	}
}

func TestOnlyThoseWhoReadPDFsLinkTheEngine(t *testing.T) {
	isEngine := func(name string) bool { return strings.Contains(name, "wazero") || strings.Contains(name, "go-pdfium") }
	for name, linked := range list(t, `{{join .Deps " "}}`, ".", "./ocr", "./vision", "./pdf") {
		assert.Equal(t, name == "./pdf", slices.ContainsFunc(linked, isEngine), name)
	}
	assert.False(t, slices.ContainsFunc(list(t, `{{join .Deps " "}}`, "-tags", "nopdf", "./cmd/thole")["./cmd/thole"], isEngine))
}

func TestOnlyTheServerLinksItsMetrics(t *testing.T) {
	for name, linked := range list(t, `{{join .Deps " "}}`, "-tags", "nopdf", "./ocr", "./pdf", "./serve", "./cmd/thole") {
		assert.Equal(t, name == "./serve", strings.Contains(strings.Join(linked, " "), "prometheus"), name)
	}
}

func TestInternalHasFewFolders(t *testing.T) {
	entries, err := os.ReadDir(root + "/internal")
	require.NoError(t, err)
	assert.LessOrEqual(t, len(entries), 16)
}
