package modeltest

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"image"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/tensor"
)

// answer is Paddle's output for one input: its elements at Places, the largest among them, or for
// the quantised detector the whole mask of its text.
type answer struct {
	InputCRC uint32
	Shape    tensor.Shape
	LoD      tensor.LoD
	Places   []int

	samples *tensor.Tensor
}

func loadAnswers(t *testing.T, name string, inputs []*tensor.Tensor) []*answer {
	archive, err := zip.OpenReader(filepath.Join("testdata", name+".zip"))
	require.NoError(t, err)
	defer archive.Close()
	answers := make([]*answer, len(inputs))
	for i, x := range inputs {
		text, err := fs.ReadFile(archive, fmt.Sprintf("%d.json", i))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(text, &answers[i]))
		require.Equal(t, answers[i].InputCRC, crc32.ChecksumIEEE(x.Bytes()),
			"Paddle was given another input %d: if the case or Go's JPEG decoder has changed, run make fixtures", i)
		file, err := archive.Open(fmt.Sprintf("%d.npy", i))
		require.NoError(t, err)
		answers[i].samples, err = tensor.ReadNPY(file)
		require.NoError(t, err)
		require.NoError(t, file.Close())
	}
	return answers
}

func (a *answer) check(got *tensor.Tensor) error {
	if !got.Shape().Equal(a.Shape) || !got.LoD().Equal(a.LoD) {
		return fmt.Errorf("got %v with LoD %v, want %v with LoD %v", got, got.LoD(), a.Shape, a.LoD)
	}
	if a.samples.DType() == tensor.Bool {
		return sameText(a.samples, got)
	}
	var picked []byte
	for _, place := range a.Places {
		picked = append(picked, got.Bytes()[place*got.DType().Size():][:got.DType().Size()]...)
	}
	samples, err := tensor.FromBytes(got.DType(), picked, len(a.Places))
	if err != nil {
		return err
	}
	return fixture.Compare(fixture.Model, a.samples, samples)
}

// sameText holds a fake-quantised detector to Paddle's boxes. It rounds at every layer, so that a
// difference in the last bit flips a step and moves the edges of the text by a pixel or two.
func sameText(wantMask, got *tensor.Tensor) error {
	const threshold, slack = 0.3, 3
	mask, err := tensor.Data[bool](wantMask.Clone())
	if err != nil {
		return err
	}
	scores, err := tensor.Data[float32](got)
	if err != nil {
		return err
	}
	width := got.Shape()[3]
	want := boxes(mask, width)
	for i, score := range scores {
		mask[i] = score > threshold
	}
	have := boxes(mask, width)
	unmatched := slices.ContainsFunc(want, func(w image.Rectangle) bool {
		return !slices.ContainsFunc(have, func(h image.Rectangle) bool { return h.In(w.Inset(-slack)) && w.In(h.Inset(-slack)) })
	})
	if unmatched || len(have) != len(want) {
		return fmt.Errorf("got boxes %v, want %v", have, want)
	}
	return nil
}

// boxes returns the bounds of the mask's connected regions, but for specks, and clears the mask.
func boxes(mask []bool, width int) (found []image.Rectangle) {
	const speck = 64
	bounds := image.Rect(0, 0, width, len(mask)/width)
	for start := range mask {
		var box image.Rectangle
		area := 0
		for stack := []image.Point{{start % width, start / width}}; len(stack) > 0; {
			p := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if p.In(bounds) && mask[p.Y*width+p.X] {
				mask[p.Y*width+p.X] = false
				box, area = box.Union(image.Rect(p.X, p.Y, p.X+1, p.Y+1)), area+1
				stack = append(stack, image.Pt(p.X-1, p.Y), image.Pt(p.X+1, p.Y), image.Pt(p.X, p.Y-1), image.Pt(p.X, p.Y+1))
			}
		}
		if area > speck {
			found = append(found, box)
		}
	}
	return found
}
