package paddle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/graph"
)

// pirTable maps PIR operators, named without their dialect, onto the registry's. A key may hold
// several names, separated by spaces.
//
// A name with a trailing underscore works in place. It needs a line of its own only if its
// operands differ from its twin's, or it has no twin.
type pirTable map[string]pirRule

// pirRule describes one PIR operator. The zero value is an operator from X to Out that keeps its
// name and attributes.
type pirRule struct {
	// legacy is the operator's name in the registry, if that is not its PIR name.
	legacy string
	// in and out name the slot of each operand and result, in order and separated by spaces. They
	// default to "X" and "Out". A list fills its slot with its elements, and an absent operand
	// leaves it empty. An operand named "-" is dropped. Reading a result that has no slot is an
	// error at load.
	//
	// An operand named "@axis" stands for the attribute axis. It becomes that attribute if full or
	// full_int_array makes it, and otherwise is an input in the slot "axis".
	in, out string
	// rename lists attributes as "pir=legacy", separated by spaces.
	rename string
	// fixed holds attributes that the legacy operator needs and the PIR one implies.
	fixed graph.Attrs
	// adjust, if set, has the last word on the finished node.
	adjust func(*graph.Node) error
}

var pirRules = map[string]*pirRule{}

// registerPIR adds a family's table. It is called only from init functions.
func registerPIR(table pirTable) {
	for names, rule := range table {
		for name := range strings.FieldsSeq(names) {
			if pirRules[name] != nil {
				panic(fmt.Sprintf("PIR operator %s is registered twice", name))
			}
			named := rule
			if named.legacy == "" {
				named.legacy = name
			}
			pirRules[name] = &named
		}
	}
}

// lookupPIR returns the rule for an operator or for its twin that does not work in place, or nil.
func lookupPIR(name string) *pirRule {
	if rule := pirRules[name]; rule != nil {
		return rule
	}
	return pirRules[strings.TrimSuffix(name, "_")]
}

// pirControlFlow names the operators that the reader converts itself, by their legacy types.
var pirControlFlow = map[string]string{"while": "while", "conditional_block": "if"}

// PIRNames returns the sorted names of the PIR operators that are read as legacyType. Twins that
// work in place are implied, unless they have a rule of their own.
func PIRNames(legacyType string) []string {
	var names []string
	if name, ok := pirControlFlow[legacyType]; ok {
		names = append(names, name)
	}
	for name, rule := range pirRules {
		if rule.legacy == legacyType {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
