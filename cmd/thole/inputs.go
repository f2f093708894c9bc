package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/batch/npystream"
	"github.com/tholepin/thole/tensor"
)

// named is one use of a NAME=VALUE flag.
type named[T any] struct {
	name  string
	value T
}

// namedFlag collects the uses of a NAME=VALUE flag.
type namedFlag[T any] struct {
	form    string
	parse   func(string) (T, error)
	repeats bool // whether a name may come more than once
	uses    []named[T]
}

func (f *namedFlag[T]) Type() string   { return f.form }
func (f *namedFlag[T]) String() string { return "" }

func (f *namedFlag[T]) Set(text string) error {
	name, rest, found := strings.Cut(text, "=")
	if !found || name == "" {
		return fmt.Errorf("want %s", f.form)
	}
	if !f.repeats && len(f.values(name)) > 0 {
		return fmt.Errorf("%q is given twice", name)
	}
	value, err := f.parse(rest)
	if err != nil {
		return fmt.Errorf("%w; want %s", err, f.form)
	}
	f.uses = append(f.uses, named[T]{name, value})
	return nil
}

func (f *namedFlag[T]) values(name string) []T {
	var values []T
	for _, use := range f.uses {
		if use.name == name {
			values = append(values, use.value)
		}
	}
	return values
}

// checkNames fails if the flag names anything but the model's inputs.
func (f *namedFlag[T]) checkNames(inputs []thole.TensorInfo) error {
	for _, use := range f.uses {
		if err := checkInputName(use.name, inputs); err != nil {
			return err
		}
	}
	return nil
}

func checkInputName(name string, inputs []thole.TensorInfo) error {
	names := make([]string, len(inputs))
	for i, info := range inputs {
		names[i] = info.Name
	}
	if !slices.Contains(names, name) {
		return fmt.Errorf("the model has no input %q; its inputs are %q", name, names)
	}
	return nil
}

func parsePath(text string) (string, error) {
	if text == "" {
		return "", errors.New("the file's name is empty")
	}
	return text, nil
}

// parseCounts returns a parser for whole numbers between separators.
func parseCounts(separator string) func(string) ([]int, error) {
	return func(text string) ([]int, error) {
		counts := []int{}
		if text == "" {
			return counts, nil
		}
		for field := range strings.SplitSeq(text, separator) {
			n, err := strconv.Atoi(field)
			if err != nil || n < 0 {
				return nil, fmt.Errorf("%q is not a whole number", field)
			}
			counts = append(counts, n)
		}
		return counts, nil
	}
}

// inputFlags give a model its inputs.
type inputFlags struct {
	files namedFlag[string]
	lods  namedFlag[[]int]
}

func (f *inputFlags) register(flags *pflag.FlagSet) {
	f.files = namedFlag[string]{form: "NAME=FILE.npy", parse: parsePath}
	f.lods = namedFlag[[]int]{form: "NAME=0,3,7", parse: parseCounts(","), repeats: true}
	flags.VarP(&f.files, "input", "i", "read an input from a NumPy file; repeat for each input")
	flags.Var(&f.lods, "lod", "divide an input's rows into sequences; repeat for each level, outermost first")
}

func (f *inputFlags) checkNames(infos []thole.TensorInfo) error {
	return cmp.Or(f.files.checkNames(infos), f.lods.checkNames(infos))
}

// gather returns a tensor for each of the model's inputs. It calls absent for those that have no file.
func (f *inputFlags) gather(command *cobra.Command, model *thole.Model,
	absent func(thole.TensorInfo) (*tensor.Tensor, error),
) (map[string]*tensor.Tensor, error) {
	infos := model.Inputs()
	if err := f.checkNames(infos); err != nil {
		return nil, err
	}
	inputs := map[string]*tensor.Tensor{}
	for _, info := range infos {
		var t *tensor.Tensor
		var err error
		if paths := f.files.values(info.Name); len(paths) > 0 {
			var more bool
			if t, more, err = npystream.Load(paths[0]); more {
				noteUnread(command, paths[0])
			}
		} else {
			t, err = absent(info)
		}
		if lod := f.lods.values(info.Name); err == nil && len(lod) > 0 {
			t, err = t.WithLoD(lod)
		}
		if err != nil {
			return nil, fmt.Errorf("input %q: %w", info.Name, err)
		}
		inputs[info.Name] = t
	}
	return newConverter(command, model).convert(inputs)
}

func noteUnread(command *cobra.Command, path string) {
	notifier(command)(path + " goes on after its first array, and only that one is used: join the arrays, or save each in a file of its own")
}

// explainLoD adds to the error of a run how to give a LoD, if an input lacks the one that it declares.
func explainLoD(err error, model *thole.Model, inputs map[string]*tensor.Tensor) error {
	for _, info := range model.Inputs() {
		if t := inputs[info.Name]; info.LoDLevels > 0 && len(t.LoD()) == 0 && len(t.Shape()) > 0 {
			return fmt.Errorf("%w; if %q is one sequence, add --lod %s=0,%d", err, info.Name, info.Name, t.Shape()[0])
		}
	}
	return err
}
