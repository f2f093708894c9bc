package paddle

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/graph"
)

func TestRulesAreWellFormed(t *testing.T) {
	for name, rule := range pirRules {
		for _, slots := range []string{rule.in, rule.out} {
			names := slices.DeleteFunc(strings.Fields(slots), func(slot string) bool { return slot == "-" })
			slices.Sort(names)
			assert.Len(t, slices.Compact(slices.Clone(names)), len(names), "%s names a slot twice", name)
		}
		for pair := range strings.FieldsSeq(rule.rename) {
			assert.Regexp(t, `^\w+=\w+$`, pair, name)
		}
	}
}

func TestAttributesAreRenamedAllAtOnce(t *testing.T) {
	attrs := graph.Attrs{"a": 1, "b": 2, "c": 3}
	(&pirRule{rename: "a=b b=a absent=d", fixed: graph.Attrs{"c": 4}}).translateAttributes(attrs)
	require.Equal(t, graph.Attrs{"a": 2, "b": 1, "c": 4}, attrs)
}

func TestPIRNames(t *testing.T) {
	require.Equal(t, []string{"matmul"}, PIRNames("matmul_v2"))
	require.Equal(t, []string{"legacy_matmul"}, PIRNames("matmul"))
	require.Equal(t, []string{"if"}, PIRNames("conditional_block"))
	require.Equal(t, []string{"while"}, PIRNames("while"))
	require.Empty(t, PIRNames("flatten2"))
}

func TestRegisteringTwicePanics(t *testing.T) {
	require.PanicsWithValue(t, "PIR operator bmm is registered twice", func() { registerPIR(pirTable{"bmm": {}}) })
}
