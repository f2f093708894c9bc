package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

func runCommand() *cobra.Command {
	var (
		loader modelFlags
		given  inputFlags
		folder string
	)
	command := &cobra.Command{
		Use:     "run MODEL -i NAME=FILE.npy... [-o DIR]",
		Short:   "Run a model on NumPy files",
		Example: "  thole run models/det -i x=page.npy -o out\n  thole run models/lac -i words=ids.npy --lod words=0,3,7",
		Args:    oneModel,
		RunE: work(func(command *cobra.Command, args []string) error {
			model, err := loader.load(command, args[0])
			if err != nil {
				return err
			}
			defer model.Close()
			inputs, err := given.gather(model, func(info thole.TensorInfo) (*tensor.Tensor, error) {
				return nil, fmt.Errorf("missing: give a %s as -i %s=FILE.npy", describe(info), info.Name)
			})
			if err != nil {
				return err
			}
			outputs, err := model.Run(command.Context(), inputs)
			if err != nil {
				return explainLoD(err, model, inputs)
			}
			if folder != "" {
				return writeOutputs(folder, outputs)
			}
			return printOutputs(command.OutOrStdout(), model.Outputs(), outputs)
		}),
	}
	given.register(command.Flags())
	command.Flags().StringVarP(&folder, "output", "o", "", "write the outputs to `DIR` as 0.npy, 1.npy... (default: print a summary)")
	loader.register(command.Flags())
	return command
}

func writeOutputs(folder string, outputs []*tensor.Tensor) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for i, output := range outputs {
		if err := tensor.SaveNPY(filepath.Join(folder, fmt.Sprintf("%d.npy", i)), output); err != nil {
			return err
		}
	}
	return nil
}

// shownElements is how many of an output's elements the summary lists.
const shownElements = 10

func printOutputs(w io.Writer, infos []thole.TensorInfo, outputs []*tensor.Tensor) error {
	var t table
	for i, output := range outputs {
		t.row(fmt.Sprintf("output %d: %s %v", i, infos[i].Name, output))
		if lod := output.LoD(); len(lod) > 0 {
			t.row("", "lod", lod)
		}
		elements := op.Of(output)
		values := make([]string, min(elements.Len(), shownElements))
		for j := range values {
			values[j] = formatElement(elements.DType, elements.At(j))
		}
		if elements.Len() > shownElements {
			values = append(values, "...")
			t.row("", "range", statistics(&elements))
		}
		t.row("", "values", values)
	}
	return t.print(w)
}

func formatElement(dtype tensor.DType, n op.Number) string {
	switch dtype {
	case tensor.Bool:
		return fmt.Sprint(n.Bool())
	case tensor.Float32, tensor.Float64:
		return fmt.Sprintf("%.6g", n.Float)
	case tensor.Complex64, tensor.Complex128:
		return fmt.Sprintf("%.6g", complex(n.Float, n.Imag))
	default:
		return fmt.Sprint(n.Int)
	}
}

// statistics describes the real parts of t's elements. One NaN makes every figure NaN.
func statistics(t *op.Tensor) string {
	least, most, sum := math.Inf(1), math.Inf(-1), 0.0
	for i := range t.Len() {
		value := t.At(i).Float
		least, most, sum = min(least, value), max(most, value), sum+value
	}
	return fmt.Sprintf("%.6g to %.6g, mean %.6g", least, most, sum/float64(t.Len()))
}
