package hub

import (
	"io"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestLive tries the client on the real hub, with the repository that THOLE_HUB_MODEL names. That
// need not hold a Paddle model: the test takes a config and weights, for both kinds of hash.
func TestLive(t *testing.T) {
	model := os.Getenv("THOLE_HUB_MODEL")
	if model == "" {
		t.Skip("set THOLE_HUB_MODEL=hf:OWNER/NAME to use the network")
	}
	n, err := parseName(model)
	require.NoError(t, err)
	c, err := newClient("", os.Getenv("HF_TOKEN"))
	require.NoError(t, err)

	wanted := []string{"config.json", "inference.yml", "inference.pdiparams", "model.safetensors"}
	choose := func(_ name, all []file) (chosen, spare []file, err error) {
		t.Logf("%s lists %d files; with sizes and hashes: %v", c.endpoint.Host, len(all), slices.ContainsFunc(all, file.isDescribed))
		return slices.DeleteFunc(all, func(f file) bool { return !slices.Contains(wanted, f.Name) }), nil, nil
	}
	s, _, err := c.list(t.Context(), n, choose)
	require.NoError(t, err)
	var hashLengths []int
	for _, f := range s.Files {
		byHeaders := file{Name: f.Name}
		assert.NoError(t, c.describe(t.Context(), n, s.Commit, &byHeaders))
		assert.Equal(t, f, byHeaders, "the headers agree with the listing")
		require.NoError(t, c.send(t.Context(), http.MethodGet, filePath(n, s.Commit, f), f.Size-1, func(r *http.Response, _ io.Reader) error {
			t.Logf("%+v: redirected: %v; to another host: %v; a range gets status %d", f, r.Request.Response != nil, !c.isEndpoint(r.Request.URL), r.StatusCode)
			return nil
		}))
		hashLengths = append(hashLengths, len(f.Hash))
	}
	assert.Subset(t, hashLengths, []int{40, 64}, "both kinds of hash")

	cache := t.TempDir()
	dir, err := pull(t.Context(), model, Options{CacheDir: cache}, choose)
	require.NoError(t, err)
	for _, f := range s.Files {
		assert.True(t, f.isIntact(dir), f.Name)
	}
	again, err := Pull(t.Context(), model, Options{CacheDir: cache, Offline: true})
	require.NoError(t, err)
	assert.Equal(t, dir, again)
}
