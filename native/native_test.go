package native_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/native"
)

func TestTheBestBackendIsActiveUnlessOneIsForced(t *testing.T) {
	want := os.Getenv(kernel.BackendVariable)
	if want == "" {
		want = native.Backends()[0]
	}
	active, err := native.Active()
	require.NoError(t, err)
	assert.Equal(t, want, active)
}
