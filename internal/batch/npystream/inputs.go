// Package npystream runs a model on .npy files of any size, a batch of samples at a time, and joins
// the outputs. A sample is an index of axis 0, or an outermost sequence where there is a LoD.
package npystream

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/tholepin/thole/tensor"
)

// File is one of a model's inputs.
type File struct {
	Name, Path string
	LoD        tensor.LoD
	// Whole gives the array to every batch as it is. So is one of rank 0, and one of a single sample
	// beside others of more or none.
	Whole bool
}

// Inputs is a model's open files. They can be read once.
type Inputs struct {
	// Samples is the number in each input that is divided.
	Samples int

	open, divided []input
	whole         map[string]*tensor.Tensor
}

type input struct {
	File
	*reader
}

// Open checks the files, and reads those that are not divided.
func Open(files []File) (*Inputs, error) {
	in := &Inputs{whole: map[string]*tensor.Tensor{}}
	if err := in.openAll(files); err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

func (in *Inputs) openAll(files []File) error {
	for _, f := range files {
		r, err := openReader(f.Path)
		if err == nil {
			in.open = append(in.open, input{f, r})
			err = checkLoD(f.LoD, r.header.Shape)
		}
		if err != nil {
			return inputError(f.Name, err)
		}
	}
	candidates := slices.DeleteFunc(slices.Clone(in.open), func(i input) bool { return !i.isDivisible() })
	if len(candidates) == 0 {
		return errors.New("no input has an axis 0 to divide into batches")
	}
	leader := candidates[max(0, slices.IndexFunc(candidates, func(i input) bool { return i.samples() != 1 }))]
	in.Samples = leader.samples()
	for _, i := range in.open {
		var err error
		switch {
		case i.isDivisible() && i.samples() == in.Samples:
			in.divided = append(in.divided, i)
		case i.isDivisible() && i.samples() != 1:
			return fmt.Errorf("input %q has %d samples, but %q has %d; if one is meant for every batch as it is, add --whole NAME",
				leader.Name, in.Samples, i.Name, i.samples())
		default:
			in.whole[i.Name], err = i.take(0, i.samples())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close closes the files.
func (in *Inputs) Close() {
	for _, i := range in.open {
		_ = i.file.Close()
	}
}

func inputError(name string, err error) error { return fmt.Errorf("input %q: %w", name, err) }

func checkLoD(lod tensor.LoD, shape []int) error {
	hollow := slices.Clone(shape)
	if len(shape) > 0 {
		hollow = []int{shape[0], 0}
	}
	t, err := tensor.Zeros(tensor.Bool, hollow...)
	if err == nil {
		_, err = t.WithLoD(lod)
	}
	return err
}

func (i input) isDivisible() bool { return !i.Whole && len(i.header.Shape) > 0 }

func (i input) samples() int {
	if len(i.LoD) > 0 {
		return len(i.LoD[0]) - 1
	}
	return i.rows()
}

// take reads the samples from..to, which must be the next in the file.
func (i input) take(from, to int) (*tensor.Tensor, error) {
	lod, rows := sliceLoD(i.LoD, from, to)
	t, err := i.read(rows)
	if err != nil {
		return nil, inputError(i.Name, err)
	}
	return t.WithLoD(lod)
}

// sliceLoD returns the LoD of the samples from..to on their own, and how many rows they have.
func sliceLoD(lod tensor.LoD, from, to int) (part tensor.LoD, rows int) {
	for _, offsets := range lod {
		level := slices.Clone(offsets[from : to+1])
		from, to = offsets[from], offsets[to]
		for j := range level {
			level[j] -= from
		}
		part = append(part, level)
	}
	return part, to - from
}

// chunk is a batch, which is what one run of the model gets: the samples from..to.
type chunk struct {
	from, to int
	tensors  map[string]*tensor.Tensor
	err      error // of reading them
}

// batches yields one empty batch if there are no samples, which gives the outputs their shapes.
func (in *Inputs) batches(size int) iter.Seq[chunk] {
	return func(yield func(chunk) bool) {
		for from := 0; ; from += size {
			b := chunk{from: from, to: from + min(size, in.Samples-from), tensors: maps.Clone(in.whole)}
			for _, i := range in.divided {
				if b.tensors[i.Name], b.err = i.take(b.from, b.to); b.err != nil {
					break
				}
			}
			if !yield(b) || b.err != nil || b.to == in.Samples {
				return
			}
		}
	}
}

// firstSample returns a batch of b's first sample alone.
func (in *Inputs) firstSample(b chunk) (chunk, error) {
	first := chunk{from: b.from, to: b.from + 1, tensors: maps.Clone(in.whole)}
	for _, i := range in.divided {
		lod, rows := sliceLoD(b.tensors[i.Name].LoD(), 0, 1)
		t, err := sliceRows(b.tensors[i.Name], 0, rows)
		if err == nil {
			first.tensors[i.Name], err = t.WithLoD(lod)
		}
		if err != nil {
			return chunk{}, err
		}
	}
	return first, nil
}
