package mutatetest

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/optest"
)

// The dice that found these calls would find others once the fixtures change, so they are spelt out.
func TestFinds(t *testing.T) {
	type (
		in    = optest.In
		attrs = optest.Attrs
	)
	for _, c := range []struct {
		call optest.Call
		want error
	}{
		{optest.Call{Name: "assign_value", Attrs: attrs{"values": []int{1}, "dtype": 99}}, op.ErrAttribute},
		{optest.Call{Name: "bilinear_interp", In: in{"X": {optest.Random(1, 1, 2, 2)}}, Attrs: attrs{"": 1, "out_h": 3, "out_w": 3}}, nil},
	} {
		_, err := c.call.Evaluate()
		assert.ErrorIs(t, err, c.want, c.call.Name)
	}
}
