//go:build unix

package batch

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/atomicfile"
)

func drawing(job *Job) *Job {
	job.Task = Task{Folders: []string{"in/drawn"}, Do: saveValue}
	return job
}

func TestAPictureIsNotOverwritten(t *testing.T) {
	enter(t, "in/a.png", out)
	require.NoError(t, os.Symlink("../"+out, "in/link.png"))
	for path, message := range map[string]string{"in": "also an input", List: "which the list may name"} {
		for index := range uint64(2) {
			job := resuming(path)
			job.Existing, job.Shard, job.Stdin = Overwrite, Shard{index, 2}, strings.NewReader(out)
			refuse(t, job, message)
		}
	}
	job := resuming("in/a.png")
	job.Existing = Overwrite
	assert.Equal(t, 1, run(t, job).Done, "this run does not read it")
}

func TestASideFileReplacesNoInput(t *testing.T) {
	enter(t, "in/a.png")
	side := filepath.Join("in/drawn", Page{File: "in/a.png"}.sideName()+".png")
	write(t, side, greyPNG(7))
	require.NoError(t, os.Symlink(side, "link.png"))
	labelled := drawing(newJob("in/a.png"))
	labelled.Task.Settings = Settings{"--labels": File(side)}
	for _, job := range []*Job{labelled, drawing(newJob("in/a.png", "link.png"))} {
		records, _ := printed(t, job)
		assert.Contains(t, records, "also an input")
		assert.Equal(t, string(greyPNG(7)), contentOf(t, side))
	}
	assert.Equal(t, 1, run(t, drawing(newJob(side))).Done)
	assert.Equal(t, Summary{Done: 1, Pages: 1, Skipped: 1, Kinds: map[string]int{"in the output folder in/drawn": 1}},
		run(t, drawing(newJob("in/a.png", side))), "a shell's * finds the side files of an earlier run")
}

func TestOtherFilesInASideFolderAreCounted(t *testing.T) {
	enter(t, "in/a.png", "in/drawn/mine.png", "in/drawn/sub/mine.png")
	for range 2 {
		assert.Equal(t, Summary{Done: 1, Pages: 1, Skipped: 2, Kinds: map[string]int{"in the output folder in/drawn": 2}},
			run(t, drawing(newJob("in"))))
	}
}

func TestReplacedFilesKeepPermissionsAndLinks(t *testing.T) {
	for _, mode := range []os.FileMode{0o600, 0o666} {
		enter(t, "in/a.png")
		paths := []string{out, out + stateSuffix, filepath.Join("in/drawn", Page{File: "in/a.png"}.sideName()+".png")}
		require.NoError(t, os.Mkdir("in/drawn", 0o777))
		for _, path := range paths {
			require.NoError(t, os.Symlink(filepath.Join(t.TempDir(), "absent"), path))
		}
		require.NoError(t, os.Remove(out)) // Its state would lie beside the link's target.
		job := drawing(resuming("in"))
		job.Existing = Overwrite
		run(t, job)
		for _, path := range paths {
			require.NoError(t, os.Chmod(path, mode))
		}
		run(t, job)
		for _, path := range paths {
			info, err := os.Stat(path)
			require.NoError(t, err)
			assert.Equal(t, mode, info.Mode(), path)
			assert.Equal(t, path == out, atomicfile.Target(path) == path, path)
		}
	}
}

func TestLosingTheOutputFailsTheRun(t *testing.T) {
	for name, lose := range map[string]func() error{
		"deleted":  func() error { return os.Remove(out) },
		"emptied":  func() error { return os.Truncate(out, 0) },
		"replaced": func() error { return os.Rename("other", out) },
	} {
		for _, after := range []string{"a.png", "b.png"} {
			enter(t, "a.png", "b.png", "other")
			job := resuming("a.png", "b.png")
			job.Report = func(o *Outcome, _ Summary) error {
				if o.File == after {
					return lose()
				}
				return nil
			}
			_, err := job.Run(t.Context())
			assert.ErrorContains(t, err, "during the run", name)
		}
	}
}

func TestTheNextRunClearsOnlyItsOwnTemporaryFiles(t *testing.T) {
	for _, existing := range []Existing{Resume, Overwrite} {
		enter(t, "in/a.png")
		// Each run leaves the file that a kill in the middle of a write would.
		var left []string
		for _, output := range []string{out, "other.jsonl"} {
			job := drawing(resuming("in"))
			job.Output = output
			job.Task.Do = func(_ context.Context, page Page) (Result, error) {
				var name string
				_ = page.side.write("in/drawn/x", func(w io.Writer) error { name = w.(*os.File).Name(); return io.EOF })
				left = append(left, name)
				return Result{}, os.WriteFile(name, nil, 0o666)
			}
			run(t, job)
		}
		job := drawing(resuming("in"))
		job.Existing = existing
		assert.Zero(t, run(t, job).Skipped)
		assert.NoFileExists(t, left[0])
		assert.FileExists(t, left[1])
	}
}

func TestResumeKnowsOtherSpellings(t *testing.T) {
	enter(t, "ph/a.png", "ph/sub/b.png")
	require.NoError(t, os.Symlink("ph", "link"))
	here := workingFolder()
	run(t, resuming("ph"))
	before := contentOf(t, out)
	for _, step := range [][2]string{{".", here + "/ph"}, {".", "link/"}, {".", List}, {"ph", "."}, {"ph/sub", ".."}} {
		t.Chdir(filepath.Join(here, step[0]))
		job := resuming(step[1])
		job.Output, job.Stdin = filepath.Join(here, out), strings.NewReader("./ph/a.png\nph/sub/../sub//b.png")
		assert.Equal(t, Summary{Kept: 2}, run(t, job), step)
		assert.Equal(t, before, contentOf(t, job.Output))
	}
}

func TestASpellingThatChangesTheShardIsRefused(t *testing.T) {
	enter(t, "a.jpg")
	job := resuming("a.jpg")
	job.Shard = Shard{0, 1000}
	for !job.Shard.has("a.jpg") {
		job.Shard.Index++
	}
	run(t, job)
	job.Paths = []string{"./a.jpg"}
	refuse(t, job, "another spelling")
}

func TestSkippingEveryFileIsAnError(t *testing.T) {
	enter(t, "in/a.DOCX", "in/b.docx", "in/README")
	summary, err := newJob("in").Run(t.Context())
	assert.ErrorIs(t, err, ErrNoPictures)
	assert.Equal(t, map[string]int{".docx": 2, "without an extension": 1}, summary.Kinds)

	write(t, "in/c.png", greyPNG(0))
	for index := range uint64(8) { // Some shards get only what is skipped.
		job := newJob("in")
		job.Shard = Shard{index, 8}
		run(t, job)
	}
}
