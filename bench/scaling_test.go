package bench

import (
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/bench/internal/work"
	pir "github.com/tholepin/thole/internal/testing/pirtest"
	"github.com/tholepin/thole/tensor"
)

// forms has graphs of about n operators, each in a form that could make some step quadratic.
var forms = []struct {
	name  string
	write func(n int) fs.FS
}{
	{"chain", func(n int) fs.FS {
		return chained(n, 3, func(to, from int) []string {
			return []string{pir.Full(to+1, "[2,2]", 0.5), pir.Op("matmul", to+2, from, to+1), pir.Op("tanh", to, to+2)}
		})
	}},
	{"one-tail", func(n int) fs.FS {
		return chained(n, 2, func(to, from int) []string {
			if from == 1 {
				return []string{pir.Full(to+1, "[2,2]", 0.5), pir.Op("matmul", to, from, to+1)}
			}
			return []string{pir.Full(to+1, "[2]", 0.5), pir.Op("add", to, from, to+1)}
		})
	}},
	{"stops", func(n int) fs.FS {
		return chained(n, 4, func(to, from int) []string {
			return []string{pir.Full(to+1, "[1]", 0), pir.Loop(to+2, to+1, from, pir.Yield(to+1, -to-2)), pir.Op("tanh", to, to+2)}
		})
	}},
	{"wide", func(n int) fs.FS {
		var ops []string
		var ids []int
		for id := 10; id < 10+n; id++ {
			ops, ids = append(ops, pir.Op("tanh", id, 1)), append(ids, id)
		}
		return pir.OnX(append(ops, pir.List(3, ids...), pir.Op("add_n", 2, 3))...)
	}},
}

// chained repeats a link of some operators, which computes the value to from the value from.
func chained(n, each int, link func(to, from int) []string) fs.FS {
	ops, from := []string{}, 1
	for to := 10; to < 10+n; from, to = to, to+each {
		ops = append(ops, link(to, from)...)
	}
	return pir.OnX(append(ops, pir.Op("relu", 2, from))...)
}

// BenchmarkGraphSize reports the time per operator, which should not grow with their number.
// A large real graph has 3,000.
func BenchmarkGraphSize(b *testing.B) {
	for _, form := range forms {
		for _, n := range []int{3_000, 30_000} {
			folder := form.write(n)
			measure := func(stage string, prepare func(*testing.B) func(work.Inputs) error) {
				b.Run(fmt.Sprintf("%s/%s/%d", form.name, stage, n), func(b *testing.B) {
					repeat(b, work.Call{Run: prepare(b)}, nil)
					b.ReportMetric(1e9/rate(b, float64(n)), "ns/operator")
				})
			}
			measure("load", func(b *testing.B) func(work.Inputs) error {
				return func(work.Inputs) error { return load(b, folder).Close() }
			})
			// Sixteen shapes in turn are more than a model keeps plans for.
			for stage, shapes := range []int{16, 1} {
				measure([]string{"plan+run", "run"}[stage], func(b *testing.B) func(work.Inputs) error {
					model, calls := load(b, folder), 0
					b.Cleanup(func() { require.NoError(b, model.Close()) })
					return func(work.Inputs) error {
						calls++
						return work.Model(model).Run(input(b, model, 2+calls%shapes, 2))
					}
				})
			}
		}
	}
}

// BenchmarkInputSize reports the time per pixel at the usual size of input and at ten times that.
func BenchmarkInputSize(b *testing.B) {
	for _, m := range []struct {
		name   string
		shapes []tensor.Shape
	}{
		{"ch_PP-OCRv3_det", []tensor.Shape{{1, 3, 640, 640}, {1, 3, 2048, 2016}, {10, 3, 640, 640}}},
		{"en_number_mobile_v2.0_rec", []tensor.Shape{{6, 3, 32, 320}, {6, 3, 32, 3200}, {60, 3, 32, 320}}},
	} {
		for _, shape := range m.shapes {
			b.Run(m.name+"/"+label(shape), func(b *testing.B) {
				model := load(b, files(b, m.name))
				defer model.Close()
				repeat(b, work.Model(model), input(b, model, shape...))
				b.ReportMetric(1e9/rate(b, float64(shape.Len()/shape[1])), "ns/pixel")
			})
		}
	}
}

// BenchmarkEndlessLoop times the refusal of a loop that counts away from its end.
func BenchmarkEndlessLoop(b *testing.B) {
	model := load(b, pir.OnX(pir.Full(3, "[1]", 1), pir.Loop(2, 3, 1,
		pir.Op("add", 4, -2, 3), pir.Op("greater_than", 5, 4, 1), pir.Yield(5, 4))))
	defer model.Close()
	in := input(b, model, 1, 1)
	for range b.N {
		_, err := model.Run(b.Context(), in)
		require.ErrorIs(b, err, thole.ErrLimit)
	}
}
