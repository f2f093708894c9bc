package score

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/batch"
	"github.com/tholepin/thole/tensor"
)

// model has the int64 input x, and the output y. It refuses negative values.
type model struct {
	shape tensor.Shape
	lod   int
	// compute gives x itself if it is nil.
	compute func(x *tensor.Tensor, values []int64) (*tensor.Tensor, error)
	samples atomic.Int64
}

func (m *model) Inputs() []thole.TensorInfo {
	return []thole.TensorInfo{{Name: "x", DType: tensor.Int64, Shape: m.shape, LoDLevels: m.lod}}
}

func (m *model) Outputs() []thole.TensorInfo { return []thole.TensorInfo{{Name: "y"}} }

func (m *model) RunInto(_ context.Context, inputs map[string]*tensor.Tensor, outputs []*tensor.Tensor) (err error) {
	x := inputs["x"].Clone()
	values, _ := tensor.Data[int64](x)
	m.samples.Add(int64(x.Shape()[0]))
	if least := slices.Min(values); least < 0 {
		return fmt.Errorf("id %d is out of range", least)
	}
	if m.shape[0] > 0 && x.Shape()[0] != m.shape[0] {
		return errors.New("the batch is fixed")
	}
	if outputs[0] = x; m.compute != nil {
		outputs[0], err = m.compute(x, values)
	}
	return err
}

type trial struct {
	Job
	stdout  strings.Builder
	mu      sync.Mutex
	notices []string
}

func newTrial(m *model, text string) *trial {
	tr := &trial{Job: Job{Model: m, Batch: 256, Report: func(Summary) {}}}
	tr.Files = batch.Job{Paths: []string{batch.List}, Stdin: strings.NewReader(text), Stdout: &tr.stdout, Notify: func(message string) {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.notices = append(tr.notices, message)
	}}
	return tr
}

func (tr *trial) records(t *testing.T) string {
	_, err := tr.Run(t.Context())
	require.NoError(t, err)
	return tr.stdout.String()
}

func lines(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func record(row int, y string) string {
	return fmt.Sprintf(`{"row":%d,"keep":{},"outputs":{"y":%s}}`, row, y)
}

func pairs(n int) string {
	return "a,b\n" + lines(n, func(i int) string { return fmt.Sprintf("%d,7", i) })
}

func pairRecord(i int) string { return record(i, fmt.Sprintf("[%d,7]", i)) }

func sum(values []int64) (total int64) {
	for _, value := range values {
		total += value
	}
	return total
}

func TestNoRowDependsOnItsNeighbours(t *testing.T) {
	const rows = 2000
	running := func(x *tensor.Tensor, values []int64) (*tensor.Tensor, error) {
		for i := 2; i < len(values); i++ {
			values[i] += values[i-2]
		}
		return x, nil
	}
	for _, m := range []*model{
		{shape: tensor.Shape{-1, 2}}, {shape: tensor.Shape{1, 2}}, {shape: tensor.Shape{5, 2}}, {shape: tensor.Shape{2}},
		{shape: tensor.Shape{-1, 2}, compute: running}, {shape: tensor.Shape{5, 2}, compute: running},
	} {
		assert.Equal(t, lines(rows, pairRecord), newTrial(m, pairs(rows)).records(t), m.shape)
	}
	total := newTrial(&model{shape: tensor.Shape{-1, 2}, compute: func(_ *tensor.Tensor, values []int64) (*tensor.Tensor, error) {
		return tensor.New([]int64{sum(values)})
	}}, pairs(rows))
	assert.Equal(t, lines(rows, func(i int) string { return record(i, fmt.Sprint(i+7)) }), total.records(t))
	assert.Contains(t, total.notices, "an output has no axis for the rows of a batch, so each row is run alone")
}

func TestDynamicQuantisationIsNeverBatched(t *testing.T) {
	tr := newTrial(&model{shape: tensor.Shape{-1, 2}, compute: func(x *tensor.Tensor, _ []int64) (*tensor.Tensor, error) {
		assert.Equal(t, 1, x.Shape()[0])
		return x, nil
	}}, pairs(100))
	tr.Operators = map[string]int{"DynamicQuantizeLinear": 1}
	assert.Equal(t, lines(100, pairRecord), tr.records(t))
}

func TestMixingThatShowsLateFailsTheRun(t *testing.T) {
	m := &model{shape: tensor.Shape{-1, 2}, compute: func(x *tensor.Tensor, values []int64) (*tensor.Tensor, error) {
		for i := 0; i < len(values) && values[len(values)-2] >= 9000; i += 2 {
			values[i+1] = int64(len(values))
		}
		return x, nil
	}}
	for _, earlier := range []int{0, 9000} {
		output := filepath.Join(t.TempDir(), "out.jsonl")
		resume := func(rows, size int) (Summary, error) {
			tr := newTrial(m, pairs(rows))
			tr.Files.Output, tr.Files.Existing, tr.Batch = output, batch.Resume, size
			return tr.Run(t.Context())
		}
		_, err := resume(earlier, 256)
		require.NoError(t, err)
		_, err = resume(10000, 256)
		require.ErrorIs(t, err, errMixed)
		summary, err := resume(10000, 1)
		require.NoError(t, err)
		assert.Equal(t, Summary{Done: 10000}, summary)
	}
}

func TestSequencesAreNeverPadded(t *testing.T) {
	const rows = 1000
	list := func(i int, form string) string {
		return "[" + strings.Join(slices.Repeat([]string{fmt.Sprintf(form, 1<<53+int64(i))}, 1+i%5), ",") + "]"
	}
	text := lines(rows, func(i int) string { return `{"x":` + list(i, "%d.0") + "}" })
	for form, m := range map[string]*model{"%d": {shape: tensor.Shape{-1, -1}}, "[%d]": {shape: tensor.Shape{-1, 1}, lod: 1}} {
		tr := newTrial(m, text)
		assert.Equal(t, lines(rows, func(i int) string { return record(i, list(i, form)) }), tr.records(t))
		assert.Equal(t, []string{`input "x" takes column "x"`}, tr.notices)
	}
	across := newTrial(&model{shape: tensor.Shape{-1, -1}}, "a,b,c\n1,2,3\n4,,\n5,,6\n").records(t)
	assert.Equal(t, record(0, "[1,2,3]")+"\n"+record(1, "[4]")+"\n"+`{"row":2,"keep":{},"error":"line 4: column \"b\": there is no value"}`+"\n", across)
}

func TestShapes(t *testing.T) {
	for _, c := range []struct {
		declared    tensor.Shape
		given, want string
	}{
		{tensor.Shape{-1, 1, 2, 2}, "[1,2,3,4]", `"y":[[[1,2],[3,4]]]`},
		{tensor.Shape{-1, 1, 2, 2}, "[[1,2],[3,4]]", `"y":[[[1,2],[3,4]]]`},
		{tensor.Shape{-1, -1, 2}, "[1,2,3,4]", `"y":[[1,2],[3,4]]`},
		{tensor.Shape{-1, -1, -1}, "[[1],[2]]", `"y":[[1],[2]]`},
		{tensor.Shape{-1, -1, -1}, "[1,2]", "must be nested"},
		{tensor.Shape{-1, 2, 3}, "[[1,2],[3,4],[5,6]]", "an array of shape [3,2] does not fit"},
		{tensor.Shape{-1, -1, 2}, "[1,2,3]", "takes a multiple of 2 values, and the row has 3"},
		{tensor.Shape{-1, 2}, "[1]", "takes 2 values, and the row has 1"},
		{tensor.Shape{-1, -1}, "[]", "the list is empty"},
		{tensor.Shape{-1}, "5", `"y":5}`},
	} {
		assert.Contains(t, newTrial(&model{shape: c.declared}, `{"x":`+c.given+"}").records(t), c.want, c)
	}
}

func TestARefusedRowCostsOneRecord(t *testing.T) {
	const rows = 3000
	for _, every := range []int{1, 2, 500} {
		m := &model{shape: tensor.Shape{-1, 2}}
		text := "a,b\n" + lines(rows, func(i int) string { return fmt.Sprintf("%d,%d", i, min(i%every, 1)*8-1) })
		assert.Equal(t, lines(rows, func(i int) string {
			if i%every != 0 {
				return pairRecord(i)
			}
			return fmt.Sprintf(`{"row":%d,"keep":{},"error":"line %d: column \"b\": id -1 is out of range"}`, i, i+2)
		}), newTrial(m, text).records(t))
		assert.LessOrEqual(t, m.samples.Load(), int64(4*rows))
	}
}

func TestAFirstRowThatLacksAKeyCostsOneRecord(t *testing.T) {
	for _, first := range []string{`{"a":0,"c":0}`, `{"a":0,"b":0}`, `{"a":0,`} {
		for _, columns := range [][]string{nil, {"a:c"}, {"a,b,c"}} {
			tr := newTrial(&model{shape: tensor.Shape{-1, 3}}, first+"\n"+`{"a":1,"b":2,"c":3}`+"\n")
			tr.Columns = map[string][]string{"x": columns}
			failed, rest, _ := strings.Cut(tr.records(t), "\n")
			assert.Contains(t, failed, `"error":"line 1: `)
			assert.Equal(t, record(1, "[1,2,3]")+"\n", rest, "%s %s", first, columns)
		}
	}
}

func TestSlowRowsAreAnsweredAtOnce(t *testing.T) {
	stdin, rows := io.Pipe()
	records, stdout := io.Pipe()
	tr := newTrial(&model{shape: tensor.Shape{-1, 2}}, "")
	tr.Files.Stdin, tr.Files.Stdout = stdin, stdout
	go func() {
		_, err := tr.Run(t.Context())
		stdout.CloseWithError(err)
	}()
	defer rows.Close()
	fmt.Fprint(rows, "a,b\r\n")
	for i, answers := 0, bufio.NewScanner(records); i < 20; i++ {
		fmt.Fprintf(rows, "%d,7\r\n", i)
		require.True(t, answers.Scan())
		assert.Equal(t, pairRecord(i), answers.Text())
	}
}

func TestShardsTakeRowsInTurn(t *testing.T) {
	tr := newTrial(&model{shape: tensor.Shape{-1, 2}}, pairs(900))
	tr.Files.Shard = batch.Shard{Index: 1, Count: 3}
	assert.Equal(t, lines(300, func(i int) string { return pairRecord(3*i + 1) }), tr.records(t))
}

func TestResume(t *testing.T) {
	const rows = 3000
	output, want := filepath.Join(t.TempDir(), "out.jsonl"), lines(rows, pairRecord)
	resume := func(text string) (Summary, error) {
		tr := newTrial(&model{shape: tensor.Shape{-1, 2}}, text)
		tr.Files.Output, tr.Files.Existing = output, batch.Resume
		return tr.Run(t.Context())
	}
	check := func(want string) {
		got, err := os.ReadFile(output)
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
	_, err := resume(pairs(1000))
	require.NoError(t, err)
	summary, err := resume(pairs(rows))
	require.NoError(t, err)
	assert.Equal(t, Summary{Done: rows - 1000, Kept: 1000}, summary)

	for _, damaged := range []string{want, want[:len(want)-1], want + `{"row`, want[:5000] + "\x00" + want[5001:], want[:9], ""} {
		require.NoError(t, os.WriteFile(output, []byte(damaged), 0o666))
		summary, err := resume(pairs(rows))
		require.NoError(t, err)
		assert.EqualValues(t, rows, summary.Done+summary.Kept)
		assert.Equal(t, len(damaged) > 9, summary.Kept > 0)
		check(want)
	}
	require.NoError(t, os.Truncate(output+".marks", 100))
	_, err = resume(pairs(rows))
	require.NoError(t, err)
	for _, other := range []string{pairs(rows - 1), strings.Replace(pairs(rows), "\n5,7", "\n5,8", 1), ""} {
		_, err = resume(other)
		assert.ErrorContains(t, err, "made from another input")
	}
	require.NoError(t, os.Remove(output+".marks"))
	_, err = resume(pairs(rows))
	assert.ErrorContains(t, err, "out.jsonl.marks is missing")
	check(want)
}

func TestResumeTriesAgainWhatALimitRefused(t *testing.T) {
	output := filepath.Join(t.TempDir(), "out.jsonl")
	for _, limit := range []int64{50, 100} {
		tr := newTrial(&model{shape: tensor.Shape{-1, 2}, compute: func(x *tensor.Tensor, values []int64) (*tensor.Tensor, error) {
			if slices.Max(values) >= limit {
				return nil, thole.ErrLimit
			}
			return x, nil
		}}, pairs(100))
		tr.Files.Output, tr.Files.Existing = output, batch.Resume
		summary, err := tr.Run(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 100-limit, summary.Failed+summary.KeptFailed)
	}
}
