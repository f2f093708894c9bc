package batch

import (
	"bufio"
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/image/draw"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/tholepin/thole/internal/testing/testenv"
)

const digits = "../../examples/digits"

// rounds is how often the sides of a comparison take turns. The median counts.
const rounds = 5

func scaled(files int) int {
	if testing.Short() {
		return max(files/50, 2)
	}
	return files
}

func build(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "thole")
	output, err := exec.Command("go", "build", "-o", path, "../../cmd/thole").CombinedOutput()
	require.NoError(b, err, string(output))
	return path
}

// eachPipeline runs a benchmark with the start of two command lines: one whose time goes mostly to
// the models, and one whose time goes mostly to decoding.
func eachPipeline(b *testing.B, benchmark func(b *testing.B, command []string)) {
	thole := build(b)
	model := func(name string) string { return testenv.Shared(b, "models", name) }
	for _, command := range [][]string{
		{thole, "ocr", "--det", model("ch_PP-OCRv3_det"), "--rec", model("en_number_mobile_v2.0_rec")},
		{thole, "classify", model("PP-LCNet_x0_25_textline_ori")},
	} {
		b.Run(command[1], func(b *testing.B) { benchmark(b, command) })
	}
}

// photos returns a maker of JPEGs, each a real photo at a random size with sides up to maxSide.
func photos(b *testing.B, maxSide int, names ...string) func() []byte {
	var originals []image.Image
	for _, name := range names {
		data, err := os.ReadFile(testenv.Shared(b, "images", name))
		require.NoError(b, err)
		original, err := jpeg.Decode(bytes.NewReader(data))
		require.NoError(b, err)
		originals = append(originals, original)
	}
	random := rand.New(rand.NewPCG(1, 1))
	side := func() int { return maxSide - random.IntN(maxSide*3/4) }
	return func() []byte {
		original, photo := originals[random.IntN(len(originals))], image.NewRGBA(image.Rect(0, 0, side(), side()))
		draw.ApproxBiLinear.Scale(photo, photo.Rect, original, original.Bounds(), draw.Src, nil)
		var file bytes.Buffer
		require.NoError(b, jpeg.Encode(&file, photo, nil))
		return file.Bytes()
	}
}

// fill writes so many files into a new folder.
func fill(b *testing.B, files int, extension string, content func() []byte) (folder string, paths []string) {
	folder = b.TempDir()
	for i := range files {
		paths = append(paths, filepath.Join(folder, fmt.Sprintf("%06d%s", i, extension)))
		require.NoError(b, os.WriteFile(paths[i], content(), 0o666))
	}
	return folder, paths
}

// process is a command line and the CPUs that it may use; none means all.
type process struct {
	args []string
	cpus []int
}

// seconds times processes that run at once.
func seconds(b *testing.B, processes ...process) float64 {
	var group errgroup.Group
	start := time.Now()
	for _, p := range processes {
		group.Go(func() error {
			if p.cpus != nil {
				runtime.LockOSThread() // The child inherits this thread's CPUs, and the thread ends with the goroutine.
				var set unix.CPUSet
				for _, cpu := range p.cpus {
					set.Set(cpu)
				}
				if err := unix.SchedSetaffinity(0, &set); err != nil {
					return err
				}
			}
			if output, err := exec.Command(p.args[0], p.args[1:]...).CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		})
	}
	require.NoError(b, group.Wait())
	return time.Since(start).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func twoCPUs(b *testing.B) (cpus []int) {
	var set unix.CPUSet
	require.NoError(b, unix.SchedGetaffinity(0, &set))
	if set.Count() < 2 {
		b.Skip("needs two CPUs")
	}
	for cpu := 0; len(cpus) < 2; cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// BenchmarkTwoCores sets one process on two cores against two with a core each. Each of the two
// reads a folder of photos, and the one reads it twice, so that neither of the two finishes early.
// The target for one/two is 0.95 or more.
func BenchmarkTwoCores(b *testing.B) {
	cpus := twoCPUs(b)
	eachPipeline(b, func(b *testing.B, command []string) {
		files := scaled(map[string]int{"ocr": 40, "classify": 300}[command[1]])
		folder, _ := fill(b, files, ".jpg", photos(b, 1600, "00009282.jpg", "11.jpg", "12.jpg", "254.jpg", "french_0.jpg", "ger_1.jpg"))
		once, twice := slices.Concat(command, []string{"--json", folder}), slices.Concat(command, []string{"--json", folder, folder})
		var one, two, ratios []float64
		for i := range rounds * b.N {
			one = append(one, float64(2*files)/seconds(b, process{twice, cpus}))
			two = append(two, float64(2*files)/seconds(b, process{once, cpus[:1]}, process{once, cpus[1:]}))
			ratios = append(ratios, one[i]/two[i])
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(median(one), "one-photos/s")
		b.ReportMetric(median(two), "two-photos/s")
		b.ReportMetric(median(ratios), "one/two")
	})
}

// BenchmarkMemory reads the peak resident memory of one process after 500 photos and after 5,000,
// each of its own size. The target for late/early is 1.1 or less.
func BenchmarkMemory(b *testing.B) {
	_, paths := fill(b, scaled(5000), ".jpg", photos(b, 640, "00009282.jpg", "ger_1.jpg"))
	eachPipeline(b, func(b *testing.B, command []string) {
		run := exec.CommandContext(b.Context(), command[0], slices.Concat(command[1:], []string{"--json", "-"})...)
		stdin, err := run.StdinPipe()
		require.NoError(b, err)
		stdout, err := run.StdoutPipe()
		require.NoError(b, err)
		require.NoError(b, run.Start())
		records := bufio.NewReader(stdout)
		peakAfter := func(paths []string) float64 {
			go fmt.Fprintln(stdin, strings.Join(paths, "\n"))
			for range paths {
				_, err := records.ReadString('\n')
				require.NoError(b, err)
			}
			return peakMegabytes(b, run.Process.Pid)
		}
		early, late := peakAfter(paths[:len(paths)/10]), peakAfter(paths[len(paths)/10:])
		require.NoError(b, stdin.Close())
		require.NoError(b, run.Wait())
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(early, "early-MB")
		b.ReportMetric(late, "late-MB")
		b.ReportMetric(late/early, "late/early")
	})
}

func peakMegabytes(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	require.NoError(b, err)
	return kibibytes * 1024 / 1e6
}

// BenchmarkManyFiles compares the time for each file in folders of 20,000 and of 200,000 digits, in
// a new run and in resuming a finished one. The target for many/few is 1 or less, within the noise.
func BenchmarkManyFiles(b *testing.B) {
	picture, err := os.ReadFile(digits + "/pictures/7.png")
	require.NoError(b, err)
	command := []string{build(b), "classify", digits + "/model"}
	counts := []int{scaled(20_000), scaled(200_000)}
	var folders [2]string
	for i, files := range counts {
		folders[i], _ = fill(b, files, ".png", func() []byte { return picture })
	}
	unix.Sync()
	var fresh, resumed [2][]float64
	for range 3 * b.N {
		for i, files := range counts {
			output := filepath.Join(b.TempDir(), "out.jsonl")
			run := process{args: slices.Concat(command, []string{folders[i], "-o", output, "--resume"})}
			fresh[i] = append(fresh[i], 1e6*seconds(b, run)/float64(files))
			resumed[i] = append(resumed[i], 1e6*seconds(b, run)/float64(files))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(fresh[0]), "few-µs/file")
	b.ReportMetric(median(fresh[1]), "many-µs/file")
	b.ReportMetric(median(fresh[1])/median(fresh[0]), "many/few")
	b.ReportMetric(median(resumed[1])/median(resumed[0]), "resumed-many/few")
}
