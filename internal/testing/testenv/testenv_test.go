package testenv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// recorder notes how a test would have ended.
type recorder struct {
	testing.TB
	outcome string
}

func (r *recorder) Skipf(string, ...any)  { r.outcome = "skipped" }
func (r *recorder) Fatalf(string, ...any) { r.outcome = "failed" }

func TestShared(t *testing.T) {
	root := t.TempDir()
	for _, folder := range []string{"module/a/b", "shared/models", "module/data"} {
		require.NoError(t, os.MkdirAll(filepath.Join(root, folder), 0o755))
	}
	require.NoError(t, os.WriteFile(filepath.Join(root, "module", "go.mod"), nil, 0o644))
	t.Chdir(filepath.Join(root, "module", "a", "b"))

	for _, test := range []struct{ testdata, required, name, path, outcome string }{
		{"", "1", "models", "shared/models", ""},
		{"data", "", "", "module/data", ""},
		{root, "", "shared", "shared", ""},
		{"", "", "images", "shared/images", "skipped"},
		{"", "1", "images", "shared/images", "failed"},
	} {
		t.Setenv("THOLE_TESTDATA", test.testdata)
		t.Setenv("THOLE_REQUIRE_TESTDATA", test.required)
		r := &recorder{TB: t}
		require.Equal(t, filepath.Join(root, test.path), Shared(r, test.name))
		require.Equal(t, test.outcome, r.outcome)
	}
}

func TestFetched(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(root, "build", "models", "wheel", "here"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(root, "go.mod"), nil, 0o644))
	t.Chdir(filepath.Join(root, "build"))

	for _, test := range []struct{ required, name, outcome string }{
		{"1", "wheel/here", ""},
		{"", "wheel/absent", "skipped"},
		{"1", "wheel/absent", "failed"},
	} {
		t.Setenv("THOLE_REQUIRE_FETCHED", test.required)
		r := &recorder{TB: t}
		require.Equal(t, filepath.Join(root, "build", "models", test.name), Fetched(r, test.name))
		require.Equal(t, test.outcome, r.outcome)
	}
}
