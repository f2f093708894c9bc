package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/batch"
)

const digitPictures = example + "/pictures"

func TestImageUsageErrors(t *testing.T) {
	for message, args := range map[string][]string{
		"want a PATH":                     nil,
		"- is given twice":                {"-", "a.png", "-"},
		"--resume needs -o FILE":          {"a.png", "--resume"},
		"[force resume]":                  {"a.png", "-o", "out", "--resume", "--force"},
		"the name of the output is empty": {"a.png", "-o", ""},
		"want I/N":                        {"a.png", "--shard", "2/2"},
		"--max-pixels must be at least 1": {"a.png", "--max-pixels", "0"},
	} {
		fail(t, exitUsage, message, append([]string{"classify", digitsModel}, args...)...)
	}
}

func TestImageOutputs(t *testing.T) {
	classify := func(args ...string) outcome {
		return invokeIn(t.Context(), append([]string{"classify", digitsModel, digitPictures, "absent\x1b.png"}, args...)...)
	}
	printed := classify("--json")
	assert.Equal(t, exitFailure, printed.status)
	assert.Equal(t, 11, strings.Count(printed.stdout, "\n"))
	assert.Regexp(t, `^thole: absent\\x1b.png: .*\n10 files \(10 pages\) in .*; 1 failed\nthole: 1 file failed\n$`, printed.stderr)
	assert.Equal(t, printed.stdout, classify("-o", "-").stdout)

	path := filepath.Join(t.TempDir(), "out.jsonl")
	for _, step := range []struct{ flag, message string }{
		{"--resume", "10 files"},
		{"--json", "exists: use --resume"},
		{"--resume", "0 files (0 pages)"},
		{"--force", "10 files"},
	} {
		got := classify("-o", path, step.flag)
		assert.Equal(t, exitFailure, got.status)
		assert.Empty(t, got.stdout)
		assert.Contains(t, got.stderr, step.message)
		written, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, printed.stdout, string(written))
	}
	assert.Contains(t, classify("-o", path, "--resume", "--threads", "1").stderr, "10 done earlier")
	assert.Contains(t, classify("-o", path, "--resume", "--shard", "0/2").stderr, "other models or settings: --shard")
}

func TestPlainText(t *testing.T) {
	photo := &batch.Outcome{File: "a\n.png", Text: [][]string{{"one", "\x1b[2J"}}}
	book := &batch.Outcome{File: "b.tif", Text: [][]string{{"one"}, nil, {"three"}}}
	assert.Equal(t, "one\n\\x1b[2J\n", plainText(photo, false))
	assert.Equal(t, "a\\n.png: one\na\\n.png: \\x1b[2J\n", plainText(photo, true))
	assert.Equal(t, "one\n\n\nthree\n", plainText(book, false))
	assert.Equal(t, "b.tif[0]: one\nb.tif[1]:\nb.tif[2]: three\n", plainText(book, true))

	assert.True(t, isOneFile([]string{digitPictures + "/0.png"}))
	for _, paths := range [][]string{{digitPictures}, {"-"}, {"a.png", "b.png"}} {
		assert.False(t, isOneFile(paths), paths)
	}
}

func TestProgressAndSummaryText(t *testing.T) {
	summary := batch.Summary{Done: 150, Pages: 200, Failed: 2, Kept: 98, Skipped: 4, Kinds: map[string]int{".doc": 1, "hidden": 2}}
	assert.Equal(t, "250 of 1000 files (25%), 2 failed, 7.5 files/s, 1m40s left", progressText(summary, 1000, 7.5))
	assert.Equal(t, "250 files, 2 failed, 0.025 files/s", progressText(summary, 0, 0.025))
	assert.Equal(t, "0 of 1 file (0%)", progressText(batch.Summary{}, 1, 0))
	assert.Equal(t, "150 files (200 pages) in 20s, 10.0 pages/s; 2 failed; 4 skipped (2 hidden, 1 .doc, 1 other); 98 done earlier",
		summaryText(summary, 20*time.Second))
}
