package thole_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"slices"
	"time"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/tensor"
)

func ExampleModel_Run() {
	model, err := thole.Load("examples/digits/model")
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	pictures, err := tensor.LoadNPY("examples/digits/digits.npy")
	if err != nil {
		log.Fatal(err)
	}
	outputs, err := model.Run(context.Background(), map[string]*tensor.Tensor{"x": pictures})
	if err != nil {
		log.Fatal(err)
	}
	scores, err := tensor.Data[float32](outputs[0])
	if err != nil {
		log.Fatal(err)
	}
	for row := range slices.Chunk(scores, 10) {
		fmt.Print(slices.Index(row, slices.Max(row)))
	}
	// Output: 0123456789
}

// A service bounds each run's time and memory, and tells its client's faults from its own.
func ExampleModel_Run_service() {
	model, err := thole.Load("examples/digits/model", thole.WithLimits(thole.Limits{Memory: 16 << 20}))
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	serve := func(ctx context.Context, x *tensor.Tensor) int {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		switch _, err := model.Run(ctx, map[string]*tensor.Tensor{"x": x}); {
		case err == nil:
			return http.StatusOK
		case errors.Is(err, thole.ErrLimit): // It may be inside an OperatorError, so it comes first.
			return http.StatusRequestEntityTooLarge
		case errors.Is(err, thole.ErrInput), errors.As(err, new(*thole.OperatorError)):
			return http.StatusBadRequest
		case errors.Is(err, ctx.Err()), errors.Is(err, thole.ErrClosed):
			return http.StatusServiceUnavailable
		default:
			return http.StatusInternalServerError
		}
	}

	for _, shape := range []tensor.Shape{{1, 1, 8, 8}, {8, 8}, {1, 3, 8, 8}, {1, 1, 1000, 1000}} {
		x, err := tensor.Zeros(tensor.Float32, shape...)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(x, serve(context.Background(), x))
	}
	// Output:
	// float32[1,1,8,8] 200
	// float32[8,8] 400
	// float32[1,3,8,8] 400
	// float32[1,1,1000,1000] 413
}
