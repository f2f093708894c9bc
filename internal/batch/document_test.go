package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOneFilesPagesShareTheCores(t *testing.T) {
	const cores = 3
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	enter(t)
	write(t, "book.tif", greyTIFF(0, 1, 2, 3, 4, refused, 6, refused))
	var together sync.WaitGroup
	together.Add(cores)
	job := newJob("book.tif")
	job.Task.Do = func(ctx context.Context, page Page) (Result, error) {
		if page.Index < cores {
			together.Done()
			together.Wait()
		}
		return firstPixel(ctx, page)
	}
	want := ""
	for i := range 5 {
		want += fmt.Sprintf(`{"file":"book.tif","page":%d,"width":1,"height":1,"more":true,"value":%[1]d}`+"\n", i)
	}
	records, _ := printed(t, job)
	assert.Equal(t, want+`{"file":"book.tif","error":"refused"}`+"\n", records)
}

func documentJob(write func(io.Writer, []any) error, paths ...string) *Job {
	job := newJob(paths...)
	job.Task = Task{
		Folders: []string{"in/out"},
		Do: func(ctx context.Context, page Page) (Result, error) {
			result, err := firstPixel(ctx, page)
			result.Content = page.Picture.Pix[0]
			return result, err
		},
		Documents: []Document{{"in/out", ".pdf", func(_ context.Context, w io.Writer, _ *Source, pages []any) error { return write(w, pages) }}},
	}
	return job
}

func printPages(w io.Writer, pages []any) error {
	if _, err := fmt.Fprint(w, pages); err != nil || pages[0] != byte(9) {
		return err
	}
	return errors.New("no document")
}

func TestEachWholeFileGetsADocument(t *testing.T) {
	enter(t, "in/a.png", "in/sub/a.png")
	write(t, "in/a.tif", greyTIFF(7, 8))
	write(t, "in/torn.tif", greyTIFF(1, refused))
	write(t, "in/unwritten.png", greyPNG(9))
	want := map[string]string{"in/a.png": "[0]", "in/sub/a.png": "[1]", "in/a.tif": "[7 8]"}
	for shard := range 4 { // The second pair must not read what the first saved.
		job := documentJob(printPages, "in")
		job.Shard = Shard{uint64(shard % 2), 2}
		job.Report = func(o *Outcome, _ Summary) error {
			content, _ := os.ReadFile(filepath.Join("in/out", sideStem(o.File)+".pdf"))
			assert.Equal(t, want[filepath.ToSlash(o.File)], string(content), o.File)
			assert.Equal(t, content == nil, o.Err != nil, o.File)
			return nil
		}
		_, summary := printed(t, job)
		assert.Zero(t, summary.Skipped)
	}
	saved, err := os.ReadDir("in/out")
	require.NoError(t, err)
	assert.Len(t, saved, len(want))
}

func TestADocumentReplacesNoInput(t *testing.T) {
	enter(t, "a.png", "in/out/b.png")
	require.NoError(t, os.Symlink("../../a.png", "in/out/"+sideStem("a.png")+".pdf"))
	records, _ := printed(t, documentJob(printPages, "a.png"))
	assert.Contains(t, records, "is also an input")
	assert.Equal(t, string(greyPNG(0)), contentOf(t, "a.png"))
}

func TestAFullDiskEndsARunOfDocuments(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	enter(t, "a.png", "in/out/b.png")
	require.NoError(t, os.Symlink("/dev/full", "in/out/"+sideStem("a.png")+".pdf"))
	_, err := documentJob(printPages, "a.png").Run(t.Context())
	assert.ErrorContains(t, err, "no space")
}

func TestFormatsThatWeDoNotReadGetARecord(t *testing.T) {
	enter(t)
	write(t, "in/a.HEIC", []byte("\x00\x00\x00\x18ftypheic"))
	write(t, "in/b.jp2", []byte("\x00\x00\x00\x0cjP  "))
	records, summary := printed(t, newJob("in"))
	assert.Regexp(t, `(?s)a HEIC \(HEIF\) picture.*a JPEG 2000 picture`, records)
	assert.Equal(t, Summary{Failed: 2}, summary)
}
