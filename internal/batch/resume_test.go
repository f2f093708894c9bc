package batch

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	pir "github.com/tholepin/thole/internal/testing/pirtest"
)

const out = "out.jsonl"

func resuming(paths ...string) *Job {
	job := newJob(paths...)
	job.Output, job.Existing = out, Resume
	return job
}

func run(t *testing.T, job *Job) Summary {
	t.Helper()
	summary, err := job.Run(t.Context())
	require.NoError(t, err)
	return summary
}

// refuse checks that a job fails, and leaves the output as it was.
func refuse(t *testing.T, job *Job, message string) {
	t.Helper()
	before := contentOf(t, out)
	_, err := job.Run(t.Context())
	assert.ErrorContains(t, err, message)
	assert.Equal(t, before, contentOf(t, out))
}

// resumeToUnbroken checks that resuming gives what one run prints.
func resumeToUnbroken(t *testing.T, paths ...string) Summary {
	t.Helper()
	summary := run(t, resuming(paths...))
	unbroken, _ := printed(t, newJob(paths...))
	require.Equal(t, unbroken, contentOf(t, out))
	return summary
}

func TestResumeAfterACutAtEveryLine(t *testing.T) {
	mixed(t, 7)
	resumeToUnbroken(t, "in")
	whole := contentOf(t, out)
	cut, kept := 0, 0
	for line := range strings.Lines(whole) {
		for _, tail := range []string{"", line[:len(line)/2], line[:len(line)-1], strings.Repeat("\x00", 1<<17)} {
			write(t, out, []byte(whole[:cut]+tail))
			assert.Equal(t, kept, resumeToUnbroken(t, "in").Kept, cut)
		}
		cut += len(line)
		if !strings.Contains(line, `"more"`) && !strings.Contains(line, `"error"`) {
			kept++
		}
	}
}

func TestResumeAfterAHole(t *testing.T) {
	mixed(t, 7)
	resumeToUnbroken(t, "in")
	whole := contentOf(t, out)
	for at := 0; at+30 < len(whole); at += 40 {
		holed := []byte(whole)
		clear(holed[at : at+30])
		write(t, out, holed)
		assert.GreaterOrEqual(t, resumeToUnbroken(t, "in").Kept, 3)
	}
}

func TestResumeOfAFinishedRunWritesNothing(t *testing.T) {
	mixed(t, 7)
	resumeToUnbroken(t, "in")
	before, err := os.Stat(out)
	require.NoError(t, err)
	assert.Equal(t, Summary{Kept: 5, Failed: 2}, resumeToUnbroken(t, "./in/"))
	after, err := os.Stat(out)
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after))
	assert.Equal(t, before.ModTime(), after.ModTime())
	left, err := filepath.Glob("*")
	require.NoError(t, err)
	assert.Equal(t, []string{"in", out, out + stateSuffix}, left)
}

func TestResumeWithChangedInputs(t *testing.T) {
	enter(t, "in/b.png", "in/d.png", "in/f.png")
	write(t, "in/c.png", nil)
	write(t, "in/e.png", nil)
	write(t, "in/g.png", nil)
	assert.Equal(t, Summary{Done: 3, Pages: 3, Failed: 3}, resumeToUnbroken(t, "in"))

	write(t, "in/a.png", greyPNG(1))
	write(t, "in/c.png", greyTIFF(1, 2))
	write(t, "in/e.png", greyTIFF(1, refused))
	require.NoError(t, os.Remove("in/g.png"))
	assert.Equal(t, Summary{Done: 2, Pages: 3, Failed: 1, Kept: 3}, resumeToUnbroken(t, "in"))

	for _, name := range []string{"in/a.png", "in/d.png", "in/e.png"} {
		require.NoError(t, os.Remove(name))
	}
	write(t, "in/bb.png", greyPNG(1))
	assert.Equal(t, Summary{Done: 1, Pages: 1, Kept: 3, Strays: 2}, run(t, resuming("in")))
	want := []string{"in/a.png", "in/b.png", "in/bb.png", "in/c.png", "in/c.png", "in/d.png", "in/f.png"}
	assert.Equal(t, want, filesIn(t, contentOf(t, out)))

	assert.Equal(t, Summary{Strays: 6}, run(t, resuming()))
	assert.Equal(t, want, filesIn(t, contentOf(t, out)))
}

func TestResumeWithFilesListedTwice(t *testing.T) {
	enter(t, "a.png", "b.png")
	resumeToUnbroken(t, "a.png", "a.png", "x", "x", "b.png")
	assert.Equal(t, Summary{Done: 1, Pages: 1, Kept: 3, Failed: 3}, resumeToUnbroken(t, "x", "b.png", "a.png", "x", "a.png", "x", "a.png"))
}

func TestExistingOutput(t *testing.T) {
	enter(t, "a.png")
	write(t, out, []byte("the user's own\n"))
	job := resuming("a.png")
	refuse(t, job, out+stateSuffix)
	job.Existing = Refuse
	refuse(t, job, "--force")
	assert.NoFileExists(t, out+stateSuffix)
	job.Existing = Overwrite
	assert.Equal(t, 1, run(t, job).Done)
	assert.Equal(t, 1, resumeToUnbroken(t, "a.png").Kept)

	for state, message := range map[string]string{`{"version":2,"settings":[]}`: "format version 2", "": "damaged", "{}": "damaged"} {
		write(t, out+stateSuffix, []byte(state))
		refuse(t, resuming("a.png"), message)
	}
	require.NoError(t, os.Remove(out))
	assert.Equal(t, 1, resumeToUnbroken(t, "a.png").Done, "a state without its output means nothing")
	require.NoError(t, os.Remove(out+stateSuffix))
	write(t, out, nil)
	assert.Equal(t, 1, resumeToUnbroken(t, "a.png").Done, "a kill came before the state was written")

	for _, job.Output = range []string{".", "new/"} {
		refuse(t, job, "is a folder")
	}
	job.Output = "new/folder/" + out
	assert.Equal(t, 1, run(t, job).Done)
}

func TestResumeNeedsTheSameSettings(t *testing.T) {
	digits, err := filepath.Abs("../../examples/digits/model")
	require.NoError(t, err)
	enter(t, "a.png")
	for _, folder := range []string{"model", "moved"} {
		require.NoError(t, os.CopyFS(folder, os.DirFS(digits)))
	}
	write(t, "moved/README.md", []byte("not part of the model"))
	with := func(settings Settings) *Job {
		job := resuming("a.png")
		job.Task.Settings = settings
		return job
	}
	run(t, with(Settings{"MODEL": Model("model"), "--top": 5}))
	same := Settings{"MODEL": Model("moved/inference.json"), "--top": 5, "--new": false, "--dict": File("")}
	assert.Equal(t, 1, run(t, with(same)).Kept)

	refuse(t, with(Settings{"MODEL": Model("model"), "--top": 3}), "--top was 5 and is now 3")
	refuse(t, with(Settings{"MODEL": Model("model")}), "--top was 5 and is now unset")
	refuse(t, with(Settings{"--dict": File("/dev/fd/63")}), "recording --dict: /dev/fd/63 is not a regular file")
	for message, change := range map[string]func(*Job){
		`--shard was unset and is now "0/2"`: func(j *Job) { j.Shard = Shard{0, 2} },
		`command was "test"`:                 func(j *Job) { j.Command = "other" },
		`is now ["drawn"]`:                   func(j *Job) { j.Task.Folders = []string{"./drawn/"} },
	} {
		job := with(same)
		change(job)
		refuse(t, job, message)
	}
	for _, name := range []string{"moved/inference.pdiparams", "moved/inference.yml"} {
		original, _ := os.ReadFile(name)
		changed := append(slices.Clone(original), '#')
		if filepath.Ext(name) == ".pdiparams" {
			changed = changed[:len(original)]
			changed[len(changed)-2]++
		}
		write(t, name, changed)
		refuse(t, with(same), "MODEL was")
		write(t, name, original)
	}
}

func TestModelBeyondTheDefaultLimitsIsRecorded(t *testing.T) {
	loop := pir.Loop(40, 1, 1, pir.Yield(1, -40))
	for id := 39; id >= 2; id-- {
		loop = pir.Loop(id, 1, 1, loop, pir.Yield(1, id+1))
	}
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, pir.OnX(loop)))
	_, err := thole.Inspect(folder)
	require.ErrorIs(t, err, thole.ErrLimit)
	_, err = Settings{"MODEL": Model(folder)}.record()
	assert.NoError(t, err)
}

func TestOneRunAtATime(t *testing.T) {
	enter(t, "a.png")
	first := resuming("a.png")
	first.Report = func(*Outcome, Summary) error {
		for _, existing := range []Existing{Refuse, Resume, Overwrite} {
			second := resuming("a.png")
			second.Output, second.Existing = "./"+out, existing
			refuse(t, second, "another run is writing it")
		}
		return nil
	}
	assert.Equal(t, 1, run(t, first).Done)
	assert.Equal(t, 1, resumeToUnbroken(t, "a.png").Kept)
}

func TestInterruptionWritesNoErrors(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3)) // Two files will block, and must not hold up the third.
	enter(t, "a.png", "b.png", "c.png")
	ctx, cancel := context.WithCancel(t.Context())
	job := resuming("a.png", "b.png", "c.png")
	job.Task.Do = func(ctx context.Context, page Page) (Result, error) {
		if page.File != "a.png" {
			<-ctx.Done()
			return Result{}, ctx.Err()
		}
		return firstPixel(ctx, page)
	}
	job.Report = func(*Outcome, Summary) error { cancel(); return nil }
	_, err := job.Run(ctx)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []string{"a.png"}, filesIn(t, contentOf(t, out)))
}

// Every later release must pass this test, with the files in testdata/v1 as they are.
func TestResumeVersion1(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata/v1")))
	t.Chdir(folder)
	write(t, "b.png", greyPNG(1))
	write(t, "d.tif", greyTIFF(2, 3))
	old := slices.Collect(strings.Lines(contentOf(t, out)))
	job := resuming("a.png", "b.png", "c.tif", "\xff.png", "d.tif")
	job.Task.Settings = Settings{"--rec": Model("model"), "--dict": File("model/dict.txt"), "--threshold": 0.3}
	assert.Equal(t, Summary{Done: 2, Pages: 3, Kept: 3}, run(t, job))
	assert.Equal(t, old[0]+`{"file":"b.png","page":0,"width":3,"height":2,"value":1}
`+old[2]+old[3]+old[4]+`{"file":"d.tif","page":0,"width":1,"height":1,"more":true,"value":2}
{"file":"d.tif","page":1,"width":1,"height":1,"value":3}
`, contentOf(t, out))
}

// FuzzEarlier checks that entries are whole lines in order, and that a file of them reads the same.
func FuzzEarlier(f *testing.F) {
	f.Add(contentOf(f, "testdata/v1/"+out))
	f.Add("{\"page\":1}\n\x00\n{\"error\":\"\",\"more\":true}\nnull\n{\"page\":0}\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := readEarlier(t.Context(), strings.NewReader(text), filepath.Clean)
		require.NoError(t, err)
		var clean strings.Builder
		end := int64(0)
		for _, e := range first.entries {
			require.True(t, end <= e.start && e.start < e.end)
			require.True(t, text[e.end-1] == '\n' && (e.start == 0 || text[e.start-1] == '\n'))
			require.Equal(t, e.span, first.claim(e.key))
			clean.WriteString(text[e.start:e.end])
			end = e.end
		}
		second, err := readEarlier(t.Context(), strings.NewReader(clean.String()), filepath.Clean)
		require.NoError(t, err)
		require.Len(t, second.entries, len(first.entries))
		for i, e := range second.entries {
			require.Equal(t, first.entries[i].key, e.key)
		}
	})
}

func FuzzState(f *testing.F) {
	f.Add([]byte(contentOf(f, "testdata/v1/"+out+stateSuffix)))
	f.Add([]byte(`{"version":1}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		path := filepath.Join(t.TempDir(), out)
		write(t, path+stateSuffix, text)
		saved, _ := readState(path)
		_, one := saved.check(nil, nil)
		_, other := saved.check(nil, map[string]json.RawMessage{"--top": []byte("5")})
		require.False(t, one == nil && other == nil, "a state fits two sets of settings")
	})
}
