// Package ops runs PaddlePaddle's operators one at a time, with the checks and kernels that models
// use.
//
// The typed functions, such as [Softmax], return a new tensor. Each has a twin, such as
// [SoftmaxInto], that writes a destination and allocates nothing. The destination must have the
// type and shape that the first would return; it keeps its own LoD, and is untouched if the call is
// refused. Any operator can be run by name with [Call]. [Infer] gives its output shapes without
// data, and [Gradient] its gradient.
//
// All functions may be called from many goroutines at once. Large work is spread over idle cores,
// and the results do not depend on how many there are. The environment variable THOLE_BACKEND
// forces a set of kernels.
package ops

import (
	_ "github.com/tholepin/thole/internal/kernel/backends" // It registers the backends.
	_ "github.com/tholepin/thole/internal/operators"       // It registers the operators.
)
