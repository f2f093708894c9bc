package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/tensor"
)

func inspectCommand() *cobra.Command {
	var asJSON bool
	var limits limitFlag
	command := &cobra.Command{
		Use:   "inspect MODEL",
		Short: "List a model's inputs, outputs and operators; no weights are needed",
		Args:  oneModel,
		RunE: work(func(command *cobra.Command, args []string) error {
			path, err := locate(command, args[0])
			if err != nil {
				return err
			}
			summary, err := thole.Inspect(path, limits.option())
			if err != nil {
				return err
			}
			if !asJSON {
				return printSummary(command.OutOrStdout(), summary)
			}
			report := map[string]any{
				"format":      summary.Format,
				"inputs":      tensorsJSON(summary.Inputs),
				"outputs":     tensorsJSON(summary.Outputs),
				"operators":   summary.Operators,
				"unsupported": orEmpty(summary.Unsupported),
				"ignored":     orEmpty(summary.Ignored),
			}
			if len(summary.Metadata) > 0 {
				report["metadata"] = summary.Metadata
			}
			return printJSON(command.OutOrStdout(), report)
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	limits.register(command.Flags())
	return command
}

type tensorJSON struct {
	Name      string       `json:"name"`
	DType     tensor.DType `json:"dtype,omitempty"`
	Shape     []int        `json:"shape"`
	LoDLevels int          `json:"lod_levels"`
}

func tensorsJSON(infos []thole.TensorInfo) []tensorJSON {
	list := make([]tensorJSON, len(infos))
	for i, info := range infos {
		list[i] = tensorJSON{Name: info.Name, DType: info.DType, Shape: info.Shape, LoDLevels: info.LoDLevels}
	}
	return list
}

// abridge quotes the start of a text, which may be a whole dictionary.
func abridge(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) <= most {
		return strconv.Quote(text)
	}
	return fmt.Sprintf("%.*q... (%d bytes; --json has all)", most, text, len(text))
}

func printSummary(w io.Writer, summary *thole.Summary) error {
	var t table
	t.row("format: " + summary.Format)
	t.row("inputs:")
	for _, info := range summary.Inputs {
		t.row("", info.Name, describe(info))
	}
	t.row("outputs:")
	for _, info := range summary.Outputs {
		t.row("", info.Name, describe(info))
	}
	if len(summary.Metadata) > 0 {
		t.row("metadata:")
	}
	for _, key := range slices.Sorted(maps.Keys(summary.Metadata)) {
		t.row("", key, abridge(summary.Metadata[key]))
	}
	t.row("operators:")
	for _, name := range slices.Sorted(maps.Keys(summary.Operators)) {
		t.row("", name, summary.Operators[name])
	}
	if len(summary.Unsupported) == 0 {
		t.row("unsupported: none")
	} else {
		t.row(fmt.Sprintf("unsupported: %d", len(summary.Unsupported)))
	}
	for _, name := range summary.Unsupported {
		t.row("", name)
	}
	if len(summary.Ignored) > 0 {
		t.row(fmt.Sprintf("unknown, and ignored: %d", len(summary.Ignored)))
	}
	for _, name := range summary.Ignored {
		t.row("", name)
	}
	return t.print(w)
}
