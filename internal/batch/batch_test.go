package batch

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// greyPNG is a 3x2 picture whose first pixel has the given value.
func greyPNG(value byte) []byte {
	picture := image.NewGray(image.Rect(0, 0, 3, 2))
	picture.Pix[0] = value
	var file bytes.Buffer
	_ = png.Encode(&file, picture)
	return file.Bytes()
}

// greyTIFF has a page of one pixel for each value.
func greyTIFF(values ...byte) []byte {
	order := binary.LittleEndian
	file := append([]byte("II*\x00"), 0, 0, 0, 0)
	for _, value := range values {
		pixel := len(file)
		order.PutUint32(file[pixel-4:], uint32(pixel+2))
		tags := [][2]int{{256, 1}, {257, 1}, {258, 8}, {259, 1}, {262, 1}, {273, pixel}, {278, 1}, {279, 1}}
		file = order.AppendUint16(append(file, value, 0), uint16(len(tags)))
		for _, tag := range tags {
			file, _ = binary.Append(file, order, []uint16{uint16(tag[0]), 3, 1, 0, uint16(tag[1]), 0})
		}
		file = append(file, 0, 0, 0, 0)
	}
	return file
}

func write(t testing.TB, path string, content []byte) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, content, 0o666))
}

func contentOf(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// enter moves to a new folder that holds a picture under each name.
func enter(t *testing.T, names ...string) {
	t.Chdir(t.TempDir())
	for i, name := range names {
		write(t, name, greyPNG(byte(i)))
	}
}

// refused is the value of a page that the tests' task fails.
const refused = 255

// firstPixel is the tests' task.
func firstPixel(_ context.Context, page Page) (Result, error) {
	value := page.Picture.Pix[0]
	if value == refused {
		return Result{}, errors.New("refused")
	}
	return Result{Fields: map[string]byte{"value": value}}, nil
}

func newJob(paths ...string) *Job {
	return &Job{Task: Task{Do: firstPixel}, Command: "test", Paths: paths, Report: func(*Outcome, Summary) error { return nil }}
}

// printed runs a job without an output file.
func printed(t *testing.T, job *Job) (string, Summary) {
	t.Helper()
	var stdout strings.Builder
	job.Stdout = &stdout
	summary, err := job.Run(t.Context())
	require.NoError(t, err)
	return stdout.String(), summary
}

func filesIn(t *testing.T, records string) (files []string) {
	t.Helper()
	for line := range strings.Lines(records) {
		var record struct{ File string }
		require.NoError(t, json.Unmarshal([]byte(line), &record))
		files = append(files, filepath.ToSlash(record.File))
	}
	return files
}

func TestRecords(t *testing.T) {
	enter(t, "<a&b>.png")
	write(t, "book.tif", greyTIFF(7, 8))
	write(t, "torn.tif", greyTIFF(1, 2, refused, 4))
	records, summary := printed(t, newJob("<a&b>.png", "torn.tif", "book.tif"))
	assert.Equal(t, `{"file":"<a&b>.png","page":0,"width":3,"height":2,"value":0}
{"file":"torn.tif","page":0,"width":1,"height":1,"more":true,"value":1}
{"file":"torn.tif","page":1,"width":1,"height":1,"more":true,"value":2}
{"file":"torn.tif","error":"refused"}
{"file":"book.tif","page":0,"width":1,"height":1,"more":true,"value":7}
{"file":"book.tif","page":1,"width":1,"height":1,"value":8}
`, records)
	assert.Equal(t, Summary{Done: 2, Pages: 3, Failed: 1}, summary)
}

func TestEachBadFileCostsOneRecord(t *testing.T) {
	enter(t, "good.png", "panic.png", "nan.png")
	write(t, "empty.png", nil)
	write(t, "cut.png", greyPNG(1)[:40])
	write(t, "film.mp4", bytes.Repeat([]byte("film"), headBytes))
	require.NoError(t, os.Truncate("film.mp4", 1<<24))
	job := newJob("absent.png", "empty.png", "cut.png", "film.mp4", "panic.png", "nan.png", "good.png")
	job.Task.Do = func(ctx context.Context, page Page) (Result, error) {
		switch page.File {
		case "panic.png":
			panic("a bug")
		case "nan.png":
			return Result{Fields: map[string]json.Number{"score": "NaN"}}, nil
		}
		return Result{}, nil
	}
	records, summary := printed(t, job)
	assert.Equal(t, job.Paths, filesIn(t, records))
	assert.Equal(t, Summary{Done: 1, Pages: 1, Failed: 6}, summary)
	assert.Contains(t, records, `{"file":"panic.png","error":"internal error: a bug"}`)
	assert.Contains(t, records, `{"file":"good.png","page":0,"width":3,"height":2}`)

	head, err := read("film.mp4", 1<<24)
	require.NoError(t, err)
	assert.Len(t, head, headBytes)
}

func TestPixelLimit(t *testing.T) {
	enter(t, "a.png")
	for limit, failed := range map[int]int{5: 1, 6: 0} {
		job := newJob("a.png")
		job.MaxPixels = limit
		_, summary := printed(t, job)
		assert.Equal(t, failed, summary.Failed, limit)
	}
}

func TestLargePicturesTakeThePlaceOfSeveral(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	enter(t, "a.png")
	for perCore, want := range map[int64]int32{6: 4, 3: 2, 1: 1} { // The picture has 6 pixels.
		var running, most atomic.Int32
		job := newJob()
		job.Task.Do = func(context.Context, Page) (Result, error) {
			if n := running.Add(1); n > most.Load() {
				most.Store(n)
			}
			defer running.Add(-1)
			time.Sleep(5 * time.Millisecond)
			return Result{}, nil
		}
		p := newProcessor(job, nil)
		p.pixelsPerPlace = perCore
		done := make(chan *Outcome)
		for range 8 {
			go func() {
				outcome, _ := p.process(t.Context(), input{path: "a.png"})
				done <- outcome
			}()
		}
		for range 8 {
			outcome := <-done
			assert.NoError(t, outcome.Err)
			assert.Len(t, outcome.Text, 1)
		}
		assert.LessOrEqual(t, most.Load(), want, perCore)
	}
}

func saveValue(_ context.Context, page Page) (Result, error) {
	path, err := page.Save("in/drawn", ".png", func(w io.Writer) error { _, err := w.Write(page.Picture.Pix[:1]); return err })
	return Result{Text: []string{path, string(page.Picture.Pix[:1])}}, err
}

func TestSideFiles(t *testing.T) {
	long := "in/" + strings.Repeat("长", 80) + ".png"
	enter(t, "in/a.png", "in/a.jpg", "in/sub/a.png", long, "out/a.png", "out/...")
	write(t, "in/book.tif", greyTIFF(7, 8))
	job := newJob("in", "in/../out/a.png", "out/...", "in/a.png")
	job.Task = Task{Folders: []string{"", "in/drawn"}, Do: saveValue}
	job.Report = func(o *Outcome, _ Summary) error {
		for _, page := range o.Text {
			assert.Equal(t, filepath.Join("in", "drawn"), filepath.Dir(page[0]))
			assert.Equal(t, page[1], contentOf(t, page[0]))
		}
		return o.Err
	}
	for range 2 { // The second run must not read what the first saved.
		_, summary := printed(t, job)
		assert.Equal(t, Summary{Done: 8, Pages: 9}, summary)
	}
	saved, err := os.ReadDir("in/drawn")
	require.NoError(t, err)
	assert.Len(t, saved, 8)
	assert.Equal(t, "a-509b0d4641a7c3ba-2", Page{File: "a.jpg", Index: 2}.sideName())

	job.Paths = []string{"in/drawn/"}
	_, err = job.Run(t.Context())
	assert.ErrorContains(t, err, "in/drawn is an input")
}

func TestSideFileThatCannotBeWrittenEndsTheRun(t *testing.T) {
	enter(t, "a.png")
	job := newJob("a.png")
	job.Task.Do = saveValue
	summary, err := job.Run(t.Context())
	assert.ErrorIs(t, err, os.ErrNotExist)
	assert.Zero(t, summary)
}

// mixed makes a folder "in" of so many files, some of several pages and some that fail.
func mixed(t *testing.T, files int) {
	enter(t)
	for i := range files {
		content := greyPNG(byte(i % refused))
		switch i % 7 {
		case 1:
			content = greyTIFF(1, 2, 3)
		case 3:
			content = greyPNG(refused)
		case 4:
			content = greyTIFF(1, refused)
		}
		write(t, fmt.Sprintf("in/%d/%03d.png", i/10, i), content)
	}
}
