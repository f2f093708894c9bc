package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/hubtest"
)

// Every later release must pass these tests, with the files in this folder as they are. Its README says what they are.
const releasedFolder = "testdata/released"

// releasedRuns has the arguments, but for -o, that made each output.
var releasedRuns = map[string][]string{
	"classify.jsonl": {"classify", "hf:acme/digits@refs/pr/1", "digits", "--top", "2"},
	"default.jsonl":  {"ocr", "pages"},
	"mapped.jsonl":   {"classify", "mapped", "digits"},
	"deployed.jsonl": {"segment", "deployed", "digits", "--masks", ""},
	"flags.jsonl": {
		"ocr", "pages", "--det", "hf:PaddlePaddle/PP-OCRv5_mobile_det", "--rec", "hf:PaddlePaddle/PP-OCRv5_mobile_rec",
		"--max-side", "640", "--threshold", "0.25", "--min-score", "0.9",
	},
}

// enterReleased makes a copy of the folder the working directory, and gives it an empty hub.
func enterReleased(t *testing.T) *hubtest.Server {
	server, folder := hubtest.Start(t), t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(releasedFolder)))
	t.Chdir(folder)
	t.Setenv("THOLE_CACHE", "cache")
	return server
}

func TestTheReleasedCacheOpens(t *testing.T) {
	server := enterReleased(t)
	before := hubtest.Folder(t, "cache")
	for _, name := range []string{
		"hf:acme/digits@refs/pr/1", "hf:PaddlePaddle/PP-OCRv5_mobile_det", "hf:PaddlePaddle/PP-OCRv5_mobile_rec",
		"hf:acme/digits@b6589fc6ab0dc82cf12099d1c2d40ab994e8410c",
	} {
		assert.Contains(t, succeed(t, "inspect", name), "unsupported: none")
	}
	classified := invokeIn(t.Context(), "classify", "hf:acme/digits@refs/pr/1", "digits/7.png", "--json")
	assert.Contains(t, classified.stdout, `"labels":[{"class":7,`, classified.stderr)
	assert.Empty(t, server.Requests())
	assert.Equal(t, before, hubtest.Folder(t, "cache"))
}

func TestReleasedOutputsResume(t *testing.T) {
	for output, args := range releasedRuns {
		t.Run(output, func(t *testing.T) {
			enterReleased(t)
			t.Setenv("HF_HUB_OFFLINE", "1")
			whole := hubtest.Folder(t, ".")[output]
			want := slices.Collect(strings.Lines(whole))

			// A kill leaves the first file's record, and a torn one. That file must not be read again.
			require.NoError(t, os.Truncate(output, int64(len(want[0])+len(want[1])/2)))
			var first struct{ File string }
			require.NoError(t, json.Unmarshal([]byte(want[0]), &first))
			require.NoError(t, os.WriteFile(first.File, []byte("no picture"), 0o666))

			resumed := invokeIn(t.Context(), append(args, "-o", output, "--resume")...)
			require.Zero(t, resumed.status, resumed.stderr)
			got := slices.Collect(strings.Lines(hubtest.Folder(t, ".")[output]))
			require.Len(t, got, len(want))
			assert.Equal(t, want[0], got[0])
			for i := range want {
				var released, now any
				require.NoError(t, json.Unmarshal([]byte(want[i]), &released))
				require.NoError(t, json.Unmarshal([]byte(got[i]), &now))
				assertHolds(t, released, now, got[i])
			}
		})
	}
}

// assertHolds checks that a JSON value has all of a released one. Keys may be added, and a score's last digits may differ.
func assertHolds(t *testing.T, released, now any, record string) {
	t.Helper()
	require.IsType(t, released, now, record)
	switch released := released.(type) {
	case map[string]any:
		for key, value := range released {
			assertHolds(t, value, now.(map[string]any)[key], record)
		}
	case []any:
		require.Len(t, now, len(released), record)
		for i, value := range released {
			assertHolds(t, value, now.([]any)[i], record)
		}
	case float64:
		assert.InDelta(t, released, now, 1e-3, record)
	default:
		assert.Equal(t, released, now, record)
	}
}

func TestRecordReleased(t *testing.T) {
	binary := os.Getenv("THOLE_RELEASED")
	if binary == "" {
		t.Skip("THOLE_RELEASED=BINARY has a released command write the cache and the outputs")
	}
	server := hubtest.Start(t)
	server.Commit("acme/digits", "refs/pr/1", hubtest.Folder(t, digitsModel))
	server.Commit("PaddlePaddle/PP-OCRv5_mobile_det", "main", hubtest.Folder(t, "../../ocr/testdata/det"))
	server.Commit("PaddlePaddle/PP-OCRv5_mobile_rec", "main", hubtest.Folder(t, "../../ocr/testdata/rec"))
	require.NoError(t, os.RemoveAll(filepath.Join(releasedFolder, "cache")))
	t.Setenv("THOLE_CACHE", "cache")
	for output, args := range releasedRuns {
		command := exec.CommandContext(t.Context(), binary, append(args, "-o", output, "--force")...)
		command.Dir = releasedFolder
		said, err := command.CombinedOutput()
		require.NoError(t, err, string(said))
	}
}
