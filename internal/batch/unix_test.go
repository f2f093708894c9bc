//go:build unix

package batch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/testenv"
)

// These variables make the test binary a run that resumes "in". It kills itself once its context
// has been asked for its error so many times, or can write files of only so many bytes.
const (
	killVariable = "BATCH_TEST_KILL_AT"
	diskVariable = "BATCH_TEST_DISK_BYTES"
)

func TestMain(m *testing.M) {
	if os.Getenv(killVariable)+os.Getenv(diskVariable) == "" {
		os.Exit(m.Run())
	}
	var limit syscall.Rlimit
	if _, err := fmt.Sscan(os.Getenv(diskVariable), &limit.Cur); err == nil {
		signal.Ignore(syscall.SIGXFSZ)
		limit.Max = limit.Cur
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)
	}
	checks, _ := strconv.Atoi(os.Getenv(killVariable))
	if _, err := resuming("in").Run(&doomed{context.Background(), checks}); err != nil {
		fmt.Print(err)
		os.Exit(1)
	}
}

// doomed counts down the checks of a run's own goroutine, which come with each record and within the rewrite.
type doomed struct {
	context.Context
	checks int
}

func (d *doomed) Err() error {
	if d.checks--; d.checks == 0 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	return nil
}

func child(t *testing.T, variable string, value int) *exec.Cmd {
	command := exec.CommandContext(t.Context(), testenv.Self(t))
	command.Env = append(os.Environ(), fmt.Sprintf("%s=%d", variable, value), "GORACE=atexit_sleep_ms=0")
	return command
}

// mend makes a file that failed succeed, so that the run must end with a rewrite.
func mend(t *testing.T, i int) { write(t, fmt.Sprintf("in/%d/%03d.png", i/10, i), greyTIFF(5, 6)) }

func TestKillsAtRandomPoints(t *testing.T) {
	const files = 42
	random := rand.New(rand.NewPCG(6, 0))
	for range 2 {
		mixed(t, files)
		for kill := range 6 {
			written, _ := os.ReadFile(out)
			records := bytes.Count(written, []byte("\n")) // Each is checked once as it is read.
			require.ErrorContains(t, child(t, killVariable, 1+records+random.IntN(2*files)).Run(), "killed")
			mend(t, 3+7*kill)

			// A kill from outside can also fall within a write.
			command := child(t, killVariable, 0)
			require.NoError(t, command.Start())
			time.Sleep(time.Duration(random.IntN(15_000)) * time.Microsecond)
			_ = command.Process.Kill()
			_ = command.Wait()
		}
		assert.NotZero(t, resumeToUnbroken(t, "in").Kept)
	}
}

func TestKillsAtEveryPointOfARewrite(t *testing.T) {
	mixed(t, 7)
	resumeToUnbroken(t, "in")
	mend(t, 3)
	duringRewrite := 0
	for checks := 1; ; checks++ {
		err := child(t, killVariable, checks).Run()
		if err == nil {
			break
		}
		require.ErrorContains(t, err, "killed")
		if _, err := os.Stat(temporaryName(out)); err == nil {
			duringRewrite++
		}
	}
	assert.Greater(t, duringRewrite, 1)
	assert.Equal(t, Summary{Kept: 6, Failed: 1}, resumeToUnbroken(t, "in"))
	assert.NoFileExists(t, temporaryName(out))
}

func TestFullDisk(t *testing.T) {
	mixed(t, 21)
	for _, size := range []int{10, 333, 1000} {
		message, err := child(t, diskVariable, size).Output()
		require.Error(t, err)
		assert.Contains(t, string(message), "file too large")
	}
	assert.Len(t, contentOf(t, out), 1000)
	assert.NotZero(t, resumeToUnbroken(t, "in").Kept)
}

func TestLinksAndSpecialFiles(t *testing.T) {
	enter(t, "in/a.png", "other/b.png", "other/deep/c.png")
	for link, target := range map[string]string{
		"in/loop": ".", "in/folder.png": "../other", "in/link.png": "a.png", "in/broken.png": "absent",
		"in/self.png": "self.png", "in/zero.png": "/dev/zero", "shortcut": "other/deep",
	} {
		require.NoError(t, os.Symlink(target, link))
	}
	require.NoError(t, syscall.Mkfifo("in/pipe.png", 0o666))
	records, summary := printed(t, newJob("in", "shortcut/..", "in/zero.png"))
	assert.Equal(t, []string{
		"in/a.png", "in/broken.png", "in/link.png", "in/self.png", "shortcut/../b.png", "shortcut/../deep/c.png", "in/zero.png",
	}, filesIn(t, records))
	assert.Equal(t, Summary{Done: 4, Pages: 4, Failed: 3, Skipped: 4, Kinds: map[string]int{"linked to a folder": 2, "pipe or device": 2}}, summary)
}

func TestNamedPipeAsInput(t *testing.T) {
	enter(t)
	require.NoError(t, syscall.Mkfifo("pipe", 0o666))
	go func() { _ = os.WriteFile("pipe", greyPNG(9), 0) }()
	records, _ := printed(t, newJob("pipe"))
	assert.Contains(t, records, `"value":9`)

	writer, err := os.OpenFile("pipe", os.O_RDWR, 0)
	require.NoError(t, err)
	defer writer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = newJob("pipe").Run(ctx)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestOutputThatIsNotAFile(t *testing.T) {
	enter(t, "a.png")
	require.NoError(t, syscall.Mkfifo("pipe", 0o666))
	reader, err := os.OpenFile("pipe", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer reader.Close()
	redirected, err := os.Create("redirected")
	require.NoError(t, err)
	defer redirected.Close()

	for _, path := range []string{"pipe", fmt.Sprint("/dev/fd/", redirected.Fd())} {
		job := resuming("a.png")
		job.Output = path
		_, err := job.Run(t.Context())
		assert.ErrorContains(t, err, "not a regular file")
		job.Existing = Refuse
		run(t, job)
	}
	records, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, []string{"a.png", "a.png"}, filesIn(t, string(records)+contentOf(t, "redirected")))
	assert.NoFileExists(t, "pipe"+stateSuffix)
}

func TestRewriteKeepsALinkAndPermissions(t *testing.T) {
	enter(t, "a.png", "b.png")
	require.NoError(t, os.Symlink("store/real.jsonl", out))
	resumeToUnbroken(t, "b.png")
	require.NoError(t, os.Chmod(out, 0o600))
	resumeToUnbroken(t, "a.png", "b.png")
	assert.Equal(t, contentOf(t, out), contentOf(t, "store/real.jsonl"))
	info, err := os.Stat(out)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
}

func TestListedNameThatEndsInASpace(t *testing.T) {
	enter(t, "a.png", "a.png ")
	job := newJob(List)
	job.Stdin = strings.NewReader("a.png \na.png  \n")
	records, _ := printed(t, job)
	assert.Equal(t, []string{"a.png ", "a.png"}, filesIn(t, records))
}

func TestNamesThatAreNotUTF8SurviveResume(t *testing.T) {
	enter(t, "in/\ufffd.png", "in/new\nline.png")
	for _, name := range []string{"in/\xfe.png", "in/\xff.png"} {
		if err := os.WriteFile(name, greyPNG(name[3]-1), 0o666); err != nil {
			t.Skip("the file system refuses such names:", err)
		}
	}
	assert.Equal(t, 4, resumeToUnbroken(t, "in").Done)
	assert.Equal(t, Summary{Kept: 4}, resumeToUnbroken(t, "in"))
	assert.Equal(t, 2, strings.Count(contentOf(t, out), "file_base64"))
}
