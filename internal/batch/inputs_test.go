package batch

import (
	"bufio"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFolders(t *testing.T) {
	enter(t, "in/b.png", "in/a.png", "in/a/z.PNG", "in/Z.jpg", "in/10.png", "in/9.png", "in/dir.png/x.png",
		"in/notes.txt", "in/._b.png", "in/.git/a.png", "in/.git/b.png", "named.txt")
	want := []string{"in/10.png", "in/9.png", "in/Z.jpg", "in/a/z.PNG", "in/a.png", "in/b.png", "in/dir.png/x.png", "named.txt", "in/._b.png"}
	for _, folder := range []string{"in", "./in/", "in//a/.."} {
		job := newJob(folder, "named.txt", "in/._b.png")
		records, summary := printed(t, job)
		assert.Equal(t, want, filesIn(t, records))
		assert.Equal(t, Summary{Done: 9, Pages: 9, Skipped: 3, Kinds: map[string]int{"hidden": 2, ".txt": 1}}, summary)
		files, known := job.Count(t.Context())
		assert.True(t, known)
		assert.Equal(t, 9, files)
	}
}

func TestOutputInsideTheFolder(t *testing.T) {
	enter(t, "a.png", "sub/out.png")
	job := newJob(".")
	job.Output = "out.png"
	summary, err := job.Run(t.Context())
	require.NoError(t, err)
	assert.Equal(t, Summary{Done: 2, Pages: 2}, summary)
	assert.Equal(t, []string{"a.png", "sub/out.png"}, filesIn(t, contentOf(t, "out.png")))
}

func TestOutputAmongThePaths(t *testing.T) {
	enter(t, "a.png")
	run(t, resuming("a.png"))
	job := resuming("a.png", out, "./"+out+stateSuffix, List)
	job.Stdin = strings.NewReader(out + "\n" + out + lockSuffix)
	assert.Equal(t, Summary{Kept: 1}, run(t, job))
}

func TestAnInputIsNotOverwritten(t *testing.T) {
	enter(t, out)
	list, err := os.Open(out)
	require.NoError(t, err)
	defer list.Close()
	for _, path := range []string{"./" + out, List} {
		job := resuming(path)
		job.Existing, job.Stdin = Overwrite, list
		refuse(t, job, "also an input")
	}
}

func TestFolderThatCannotBeRead(t *testing.T) {
	enter(t, "in/a.png", "in/b/x.png", "in/c.png")
	var met []input
	for in := range newJob("in").inputs() {
		require.NoError(t, os.RemoveAll("in/b")) // Permissions would not stop root.
		met = append(met, in)
	}
	require.Len(t, met, 3)
	outcome, err := newProcessor(newJob(), nil).process(t.Context(), met[1])
	require.NoError(t, err)
	assert.ErrorIs(t, outcome.Err, os.ErrNotExist)
	assert.Equal(t, []string{"in/b"}, filesIn(t, string(outcome.records)))
}

func TestList(t *testing.T) {
	enter(t, "a b.png", " c.txt", "in/d.png")
	job := newJob("in", List)
	job.Stdin = strings.NewReader("\ufeffa b.png\r\n\r\n \t\n c.txt\nin\n./a b.png\t")
	records, summary := printed(t, job)
	assert.Equal(t, []string{"in/d.png", "a b.png", " c.txt", "in", "./a b.png"}, filesIn(t, records))
	assert.Contains(t, records, `{"file":"in","error":"a folder`)
	assert.Equal(t, 1, summary.Failed)
	_, known := job.Count(t.Context())
	assert.False(t, known)

	job.Stdin = strings.NewReader("a b.png\r\rin/d.png\r\r\n")
	records, _ = printed(t, job)
	assert.Equal(t, []string{"in/d.png", "a b.png", "in/d.png"}, filesIn(t, records))

	var notices []string
	empty := newJob(List)
	empty.Stdin, empty.Notify = strings.NewReader("\n"), func(message string) { notices = append(notices, message) }
	printed(t, empty)
	assert.Equal(t, []string{"no picture was found: the folder or list is empty"}, notices)

	job.Stdin = strings.NewReader("a b.png\x00 c.txt\x00")
	_, err := job.Run(t.Context())
	assert.ErrorContains(t, err, "NUL")
}

func TestListIsAnsweredAsItArrives(t *testing.T) {
	enter(t, "a.png", "b.png")
	stdin, paths := io.Pipe()
	answers, stdout := io.Pipe()
	job := newJob(List)
	job.Stdin, job.Stdout = stdin, stdout
	done := make(chan error)
	go func() { _, err := job.Run(t.Context()); done <- err }()
	lines := bufio.NewScanner(answers)
	for _, name := range []string{"a.png", "b.png"} {
		_, err := io.WriteString(paths, name+"\n")
		require.NoError(t, err)
		require.True(t, lines.Scan())
		assert.Equal(t, []string{name}, filesIn(t, lines.Text()))
	}
	require.NoError(t, paths.Close())
	assert.NoError(t, <-done)
}

// The shares are from Python's hashlib, by the formula in docs/batch.md.
func TestShardHash(t *testing.T) {
	for path, shares := range map[string][4]uint64{
		"a.jpg":              {0, 2, 4, 26},
		"2024/01/scan 7.png": {1, 1, 1, 133},
		"照片/猫.jpg":           {0, 0, 0, 564},
		"/data/x.tif":        {0, 0, 5, 640},
	} {
		for i, count := range []uint64{2, 4, 7, 1000} {
			for index := range count {
				assert.Equal(t, index == shares[i], Shard{index, count}.has(path), path)
			}
		}
	}
}

func TestShardFlag(t *testing.T) {
	var shard Shard
	require.NoError(t, shard.Set("2/3"))
	assert.Equal(t, Shard{2, 3}, shard)
	for _, text := range []string{"", "1", "3/3", "0/0", "-1/2", "1/2/3", "a/b", "/2"} {
		assert.Error(t, shard.Set(text), text)
	}
}

func TestShardsTogetherEqualTheWhole(t *testing.T) {
	mixed(t, 40)
	write(t, "in/notes.txt", nil)
	whole, total := printed(t, newJob("in"))
	var lines []string
	skipped := 0
	for index := range uint64(3) {
		job := newJob("in")
		job.Shard = Shard{index, 3}
		records, summary := printed(t, job)
		assert.NotEmpty(t, records)
		for _, file := range filesIn(t, records) {
			assert.True(t, job.Shard.has(strings.TrimPrefix(file, "in/")), "the hash is of the path below the folder")
		}
		lines = slices.AppendSeq(lines, strings.Lines(records))
		skipped += summary.Skipped
	}
	assert.ElementsMatch(t, slices.Collect(strings.Lines(whole)), lines)
	assert.Equal(t, total.Skipped, skipped)
}

func TestShardOfAList(t *testing.T) {
	enter(t, "a.jpg", "2024/01/scan 7.png")
	job := newJob(List)
	job.Stdin, job.Shard = strings.NewReader("a.jpg\n2024/01/scan 7.png\n"), Shard{1, 2}
	records, _ := printed(t, job)
	assert.Equal(t, []string{"2024/01/scan 7.png"}, filesIn(t, records))
}
