package thole

import (
	"cmp"
	"os"
)

// labelsVariable, set to 1, is WithProfileLabels("") for models that are loaded afterwards.
const labelsVariable = "THOLE_PROFILE_LABELS"

// WithProfileLabels makes runs set the pprof labels "model", "operator" and "step" on every thread that
// works on them. The model is called name or, if that is empty, by the path that it is loaded from.
// A step is the Layer and the Name of a [Step], and a fused one counts under its convolution or product.
//
// As with [runtime/pprof.Do], they are added to the labels of the run's context, and the calling goroutine
// is left with those of the context. A labelled run allocates at each step.
func WithProfileLabels(name string) Option { return func(s *settings) { s.label = &name } }

// labelFor returns the label of the model at path, or "" if it is to have none.
func (s *settings) labelFor(path string) string {
	switch {
	case s.label != nil:
		return cmp.Or(*s.label, path, ".")
	case os.Getenv(labelsVariable) == "1":
		return cmp.Or(path, ".")
	}
	return ""
}
