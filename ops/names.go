package ops

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/op"
)

// checkedSignature returns what the operator asks of node. It fails if node has an input or an
// attribute that the operator would pass over in silence.
func checkedSignature(definition *op.Definition, node *graph.Node) (op.Signature, error) {
	inputs, attrs := definition.Known(node)
	return definition.Signature(node), cmp.Or(
		checkNames("input", node.Inputs, inputs, nil),
		checkNames("attribute", node.Attrs, attrs, op.HarmlessAnywhere),
	)
}

// checkNames fails if a key of given is neither known nor tolerated, which may be nil, and lists the known ones.
func checkNames[V any](kind string, given map[string]V, known []string, tolerated func(string) bool) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) && (tolerated == nil || !tolerated(name)) {
			list := strings.Join(slices.Compact(slices.Sorted(slices.Values(known))), ", ")
			return attributeErrorf("no %s is named %q; the %[1]ss are: %[3]s", kind, name, cmp.Or(list, "none"))
		}
	}
	return nil
}
