// Command embedded is a user's program, which scripts/installs.sh builds outside the checkout. It
// prints its backend, and the digits that the model built into it reads.
package main

import (
	"context"
	"embed"
	"fmt"
	"log"
	"slices"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/native"
	"github.com/tholepin/thole/tensor"
)

//go:embed model digits.npy
var files embed.FS

func main() {
	model := must(thole.LoadFS(files, "model"))
	x := must(tensor.ReadNPY(must(files.Open("digits.npy"))))
	outputs := must(model.Run(context.Background(), map[string]*tensor.Tensor{"x": x}))
	fmt.Print(must(native.Active()), " ")
	for scores := range slices.Chunk(must(tensor.Data[float32](outputs[0])), 10) {
		fmt.Print(slices.Index(scores, slices.Max(scores)))
	}
	fmt.Println()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
