package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/hubtest"
)

// alter changes a file's last byte but one, which leaves labels and weights valid.
func alter(t *testing.T, path string) {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	content[len(content)-2] ^= 1
	require.NoError(t, os.WriteFile(path, content, 0o666))
}

func TestAModelIsKnownByTheFilesThatItsConfigNames(t *testing.T) {
	for output, named := range map[string]string{"mapped.jsonl": "mapped/names.txt", "deployed.jsonl": "deployed/weights.pdiparams"} {
		t.Run(output, func(t *testing.T) {
			enterReleased(t)
			resume := func(to string) []string { return append(releasedRuns[output], "-o", to, "--resume") }
			assert.Contains(t, invokeIn(t.Context(), resume(output)...).stderr, "did not record "+filepath.FromSlash(named))
			assert.NotContains(t, invokeIn(t.Context(), resume(output)...).stderr, "did not record")
			visionOutput(t, resume("new.jsonl")...)
			alter(t, named)
			fail(t, exitFailure, "MODEL was", resume(output)...)
			fail(t, exitFailure, "MODEL was", resume("new.jsonl")...)
		})
	}
}

func TestALabelFileThatAppearsIsAChange(t *testing.T) {
	enterReleased(t)
	require.NoError(t, os.Rename("mapped/names.txt", "mapped/labels.txt"))
	args := []string{"classify", "mapped", "digits", "-o", "new.jsonl", "--resume"}
	visionOutput(t, args...)
	require.NoError(t, os.WriteFile("mapped/names.txt", []byte("a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n"), 0o666))
	fail(t, exitFailure, "MODEL was", args...)
}

func TestWeightsOfAnyNameCanBeRecorded(t *testing.T) {
	enterReleased(t)
	require.NoError(t, os.Remove("deployed/model.pdiparams"))
	visionOutput(t, "segment", "deployed", "digits", "-o", "new.jsonl")
}

func TestNoOutputReplacesWhatIsRead(t *testing.T) {
	enterReleased(t)
	require.NoError(t, os.WriteFile("l.txt", []byte("a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n"), 0o666))
	before := hubtest.Folder(t, ".")
	for _, output := range []string{"digits/2.png", "./l.txt", "mapped/inference.pdiparams", "mapped/inference.yml", "mapped/names.txt"} {
		fail(t, exitFailure, "also an input", "classify", "mapped", "digits", "--labels", "l.txt", "-o", output, "--force")
	}
	assert.Equal(t, before, hubtest.Folder(t, "."))
}

func TestAFolderWithoutPicturesFails(t *testing.T) {
	fail(t, exitFailure, "3 skipped (1 .json, 1 .pdiparams, 1 .yml)\nthole: no picture was found", "classify", digitsModel, digitsModel)
	visionOutput(t, "classify", digitsModel, t.TempDir())
}
