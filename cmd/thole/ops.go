package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/format/onnx"
	"github.com/tholepin/thole/internal/format/paddle"
	"github.com/tholepin/thole/internal/op"
)

// operator is a registry entry as users see it.
type operator struct {
	Name      string   `json:"name"`
	PIRNames  []string `json:"pir_names"`
	Types     []string `json:"types"` // empty if every type is allowed
	Gradient  bool     `json:"gradient"`
	Limits    string   `json:"limits,omitempty"`
	Reference string   `json:"reference,omitempty"`
}

func opsCommand() *cobra.Command {
	var asJSON, asMarkdown, ofONNX bool
	command := &cobra.Command{
		Use:   "ops",
		Short: "List the supported operators",
		Args:  cobra.NoArgs,
		RunE: work(func(command *cobra.Command, _ []string) error {
			w := command.OutOrStdout()
			switch {
			case ofONNX:
				return printONNXOperators(w, asJSON, asMarkdown)
			case asJSON:
				return printJSON(w, operators())
			case asMarkdown:
				_, err := io.WriteString(w, operatorsPage())
				return err
			}
			var t table
			t.row("NAME", "PIR NAMES", "TYPES")
			for _, o := range operators() {
				t.row(o.Name, strings.Join(o.PIRNames, ", "), o.typeList())
			}
			return t.print(w)
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	command.Flags().BoolVar(&asMarkdown, "markdown", false, "print a page with each operator's limits")
	command.Flags().BoolVar(&ofONNX, "onnx", false, "list the operators of ONNX models")
	command.MarkFlagsMutuallyExclusive("json", "markdown")
	return command
}

func printONNXOperators(w io.Writer, asJSON, asMarkdown bool) error {
	list := onnx.Operators()
	if asJSON {
		return printJSON(w, list)
	}
	if asMarkdown {
		_, err := io.WriteString(w, onnxTable(list))
		return err
	}
	var t table
	t.row("NAME", "LIMITS")
	for _, o := range list {
		t.row(o.Name, o.Limits)
	}
	return t.print(w)
}

// onnxTable returns the end of docs/onnx.md.
func onnxTable(list []onnx.Operator) string {
	var page strings.Builder
	page.WriteString("| Name | Limits |\n| --- | --- |\n")
	for _, o := range list {
		fmt.Fprintf(&page, "| `%s` | %s |\n", o.Name, o.Limits)
	}
	return page.String()
}

func operators() []operator {
	var list []operator
	for _, d := range op.Definitions() {
		types := make([]string, len(d.Types))
		for i, dtype := range d.Types {
			types[i] = dtype.String()
		}
		list = append(list, operator{d.Name, orEmpty(paddle.PIRNames(d.Name)), types, d.Gradient != nil, d.Limits, d.Reference})
	}
	return list
}

func (o operator) typeList() string {
	if len(o.Types) == 0 {
		return "any"
	}
	return strings.Join(o.Types, ", ")
}

const operatorsPreface = `<!-- Written by "make docs" from the operator registry. -->
# Operators

Thole has these %d operators. ` + "`thole inspect MODEL`" + ` lists any others that a model needs.

- **Name** is the operator's name in a legacy graph, or its PIR name if Paddle has no legacy one. [ONNX's operators](onnx.md) are lowered onto these.
- **PIR names** are those in Paddle 3's JSON graphs. Their in-place twins, which end in an underscore, load too.
- **Types** are the element types of the first input.
- **Limits** says what is refused or differs from Paddle. An attribute value that is not implemented is an error at load. An attribute or input that Thole does not know is [ignored, with a notice](formats.md#unknown-attributes-and-inputs).
- **Reference** is what the tests compare with where no installable Paddle runs the operator.

| Name | PIR names | Types | Limits | Reference |
| --- | --- | --- | --- | --- |
`

// operatorsPage returns docs/operators.md.
func operatorsPage() string {
	list := operators()
	cell := strings.NewReplacer("|", `\|`, "*", `\*`, "\n", " ").Replace
	var page strings.Builder
	fmt.Fprintf(&page, operatorsPreface, len(list))
	for _, o := range list {
		pirNames := ""
		if len(o.PIRNames) > 0 {
			pirNames = "`" + strings.Join(o.PIRNames, "`, `") + "`"
		}
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s | %s |\n", o.Name, pirNames, o.typeList(), cell(o.Limits), cell(o.Reference))
	}
	return page.String()
}
