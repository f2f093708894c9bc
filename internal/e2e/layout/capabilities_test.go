package layout

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// assertion matches a line such as "_ op.Viewer = (*pad)(nil)" or "var _ op.Viewer = view{}".
var assertion = regexp.MustCompile(`_ op\.(\w+) += (?:\(\*)?(\w+)`)

// An operator is found out if it has an optional interface and does not assert it, or has an
// exported method that is in no interface. The compiler checks the assertions themselves.
func TestOperatorsAssertTheirOptionalInterfaces(t *testing.T) {
	packages := list(t, "{{.Export}}", "-export", "-deps", "./internal/operators", "./internal/engine")
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(packages[strings.Replace(path, module, ".", 1)][0])
	})
	contract, err := compiled.Import(module + "/internal/op")
	require.NoError(t, err)
	interfaces, methods := map[string]*types.Interface{}, map[string]bool{"Check": true} // Package ops calls Check.
	for _, name := range contract.Scope().Names() {
		declared, ok := contract.Scope().Lookup(name).Type().Underlying().(*types.Interface)
		if ok && declared.NumMethods() > 0 {
			interfaces[name] = declared
			for method := range declared.Methods() {
				methods[method.Name()] = true
			}
		}
	}
	operator := interfaces["Operator"]
	delete(interfaces, "Operator")

	operators := 0
	for name := range packages {
		if !within(name, "./internal/operators") && name != "./internal/engine" {
			continue
		}
		checked, asserted := check(t, name, compiled)
		for _, typeName := range checked.Scope().Names() {
			declared, ok := checked.Scope().Lookup(typeName).(*types.TypeName)
			if !ok || !types.Implements(types.NewPointer(declared.Type()), operator) {
				continue
			}
			// A job may embed its operator, and then has none of the methods itself.
			own := slices.Collect(declared.Type().(*types.Named).Methods())
			if !slices.ContainsFunc(own, func(method *types.Func) bool { return methods[method.Name()] }) {
				continue
			}
			operators++
			pointer := types.NewPointer(declared.Type())
			for optional, declared := range interfaces {
				if types.Implements(pointer, declared) && !asserted[typeName+" "+optional] {
					t.Errorf("%s: %s does not assert op.%s", name, typeName, optional)
				}
			}
			for _, method := range own {
				assert.True(t, !method.Exported() || methods[method.Name()], "%s: %s.%s is in no interface", name, typeName, method.Name())
			}
		}
	}
	assert.Greater(t, operators, 100)
}

// check returns a package with its unexported types, and the pairs of type and interface that it asserts.
func check(t *testing.T, name string, imports types.Importer) (*types.Package, map[string]bool) {
	paths, err := filepath.Glob(filepath.Join(root, name, "*.go"))
	require.NoError(t, err)
	positions, asserted := token.NewFileSet(), map[string]bool{}
	var files []*ast.File
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
		require.NoError(t, err)
		files = append(files, file)
		for _, match := range assertion.FindAllStringSubmatch(string(source), -1) {
			asserted[match[2]+" "+match[1]] = true
		}
	}
	checked, err := (&types.Config{Importer: imports, IgnoreFuncBodies: true}).Check(name, positions, files, nil)
	require.NoError(t, err)
	return checked, asserted
}
