package onnx_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/tensor"
)

// The steps are powers of two and no input is at a tie, so the specification gives one exact answer.
func TestQuantizedProductsGiveTheSpecifiedSums(t *testing.T) {
	const rows, depth, cols, step, zero = 3, 50, 49, 0x1p-4, 55
	random := rand.New(rand.NewPCG(1, 2))
	x := make([]float32, rows*depth)
	for i := range x {
		x[i] = (float32(random.IntN(254)-zero+1) + 0.25) * step
	}
	x[0], x[1] = -zero*step, (255-zero)*step // The dynamic form finds the same grid.
	forms := map[string][]byte{
		"QDQ": slices.Concat(weights("step", []float32{step}), initializer("zero", u8, nil, nested(9, []byte{zero})),
			node("QuantizeLinear", "x step zero", "levels"), node("DequantizeLinear", "levels step zero", "rounded"),
			node("DequantizeLinear", "w wStep wZero", "floats"), node("MatMul", "rounded floats", "y")),
		"dynamic": slices.Concat(node("DynamicQuantizeLinear", "x", "levels step zero"), node("MatMulInteger", "levels w zero wZero", "sums"),
			node("Cast", "sums", "floats", attr("to", f32)), node("Mul", "step wStep", "both"), node("Mul", "floats both", "y")),
	}
	for _, wZero := range []int{128, 3} { // The second has weights beyond 127.
		w, want := make([]byte, depth*cols), make([]float32, rows*cols)
		for i := range w {
			w[i] = byte(1 + random.IntN(255))
			for row := range rows {
				want[row*cols+i%cols] += float32(math.Round(float64(x[row*depth+i/cols]/step))) * float32(int(w[i])-wZero) * step * 0.5
			}
		}
		for name, nodes := range forms {
			t.Run(name, func(t *testing.T) {
				file := model(13, nodes, input("x", f32, rows, depth), outputs("y"), weights("wStep", []float32{0.5}),
					initializer("w", u8, []int{depth, cols}, nested(9, w)), initializer("wZero", u8, nil, nested(9, []byte{byte(wZero)})))
				expect(t, file, given(of(x, rows, depth)), of(want, rows, cols))

				loaded, err := thole.LoadFS(folder(file), ".")
				require.NoError(t, err)
				defer loaded.Close()
				steps, err := loaded.Profile(t.Context(), map[string]*tensor.Tensor{"x": of(x, rows, depth)})
				require.NoError(t, err)
				assert.True(t, slices.ContainsFunc(steps, func(s thole.Step) bool { return strings.HasPrefix(s.Name, "quantize") }))
			})
		}
	}
}
