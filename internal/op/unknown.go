package op

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/tholepin/thole/internal/graph"
)

// Known returns the inputs and attributes that the operator reads of such a node, or may leave unread.
func (d *Definition) Known(node *graph.Node) (inputs, attrs []string) {
	// An operator may ask for some names only when others are present, or only when they are absent.
	asked, bare := d.Signature(node), d.Signature(&graph.Node{Type: node.Type})
	return slices.Concat(asked.Inputs, bare.Inputs, harmlessInputs[d.Name]), slices.Concat(asked.Attrs, bare.Attrs, harmlessAttrs[d.Name])
}

// Ignored returns, sorted, the attributes and inputs that a graph's operators do not know, each as
// "conv2d (attribute NAME)". ONNX's reader refuses those itself.
func Ignored(g *graph.Graph) []string {
	if g.Format == graph.ONNX {
		return nil
	}
	var found []string
	// Most nodes have only names that the last of their type knew, which spares a load attaching each three times.
	last := map[string]names{}
	g.Main.Walk(func(node *graph.Node) {
		definition := Lookup(node.Type)
		if definition == nil || last[node.Type].unknown(node) == nil {
			return
		}
		inputs, attrs := definition.Known(node)
		last[node.Type] = names{inputs, attrs}
		for _, name := range last[node.Type].unknown(node) {
			found = append(found, fmt.Sprintf("%s (%s)", cmp.Or(node.Source, node.Type), name))
		}
	})
	slices.Sort(found)
	return slices.Compact(found)
}

// names are those that an operator knows.
type names struct{ inputs, attrs []string }

func (known names) unknown(node *graph.Node) (found []string) {
	for name, value := range node.Attrs {
		harmless := slices.Contains(known.attrs, name) || HarmlessAnywhere(name) ||
			isEmptyList(value) && slices.Contains(harmlessIfEmpty[node.Type], name)
		if !harmless {
			found = append(found, "attribute "+name)
		}
	}
	for slot, values := range node.Inputs {
		// An attribute that the graph computes is in a slot of its name.
		if len(values) > 0 && !slices.Contains(known.inputs, slot) && !slices.Contains(known.attrs, slot) {
			found = append(found, "input "+slot)
		}
	}
	return found
}

func isEmptyList(value any) bool {
	list := reflect.ValueOf(value)
	return list.Kind() == reflect.Slice && list.Len() == 0
}
