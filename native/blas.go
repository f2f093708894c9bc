package native

import (
	"gonum.org/v1/gonum/blas"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/gonumblas"
)

// BLAS returns an implementation for gonum's blas32.Use. Its Sgemm runs on the active backend and
// shares cores with running models; every other routine is gonum's. Like gonum's, it panics on
// bad arguments and is safe for concurrent use. BLAS fails where Active does.
func BLAS() (blas.Float32, error) {
	table, err := kernel.Choose("")
	if err != nil {
		return nil, err
	}
	return gonumblas.On(table), nil
}
