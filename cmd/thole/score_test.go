package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/batch/score"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/tensor"
)

const digitsTable = example + "/digits.csv"

type scoredRow struct {
	File    string
	Row     int
	Keep    map[string]string
	Outputs map[string][]float32
	Error   string
}

func scoredRows(t *testing.T, text string) (rows []scoredRow) {
	for line := range strings.Lines(text) {
		var row scoredRow
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		rows = append(rows, row)
	}
	return rows
}

// editedTable returns a copy of the digits' table with each line changed.
func editedTable(t *testing.T, edit func(line string) string) string {
	text, err := os.ReadFile(digitsTable)
	require.NoError(t, err)
	var lines []string
	for line := range strings.FieldsSeq(string(text)) {
		lines = append(lines, edit(line))
	}
	path := filepath.Join(t.TempDir(), "rows.csv")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\r\n")), 0o666))
	return path
}

func TestScoreGivesPaddlesAnswer(t *testing.T) {
	want, err := tensor.LoadNPY(example + "/testdata/paddle.npy")
	require.NoError(t, err)
	reordered := editedTable(t, func(line string) string {
		cells := strings.SplitN(strings.ToUpper(line), ",", 12)
		return strings.NewReplacer(",", ";", ".", ",").Replace(cells[11] + "," + strings.Join(cells[:11], ","))
	})
	upper := invokeIn(t.Context(), "score", digitsModel, editedTable(t, strings.ToUpper), "--keep", "id")
	assert.Equal(t, invokeIn(t.Context(), "score", digitsModel, digitsTable, "--keep", "id").stdout, upper.stdout)
	for _, columns := range [][]string{nil, {"--input", "x=p0:p62", "-i", "x=#65", "--batch", "3"}} {
		got := invokeIn(t.Context(), append([]string{"score", digitsModel, digitsTable, reordered, "--keep", "id"}, columns...)...)
		require.Zero(t, got.status, got.stderr)
		rows := scoredRows(t, got.stdout)
		require.Len(t, rows, 20)
		for i, file := range []string{digitsTable, reordered} {
			var values []float32
			for digit, row := range rows[10*i:][:10] {
				assert.Equal(t, file, row.File)
				assert.Equal(t, digit, row.Row)
				assert.Equal(t, fmt.Sprintf("%03d", digit), row.Keep["id"])
				values = append(values, row.Outputs["fetch_name_0"]...)
			}
			scores, err := tensor.New(values, 10, 10)
			require.NoError(t, err)
			assert.NoError(t, fixture.Compare(fixture.Model, want, scores))
		}
	}
}

func TestScoreGoesOnAfterABadRow(t *testing.T) {
	table := editedTable(t, strings.NewReplacer("004,0,", "\"<é\t\"\"\\\",none,").Replace)
	output := filepath.Join(t.TempDir(), "out.jsonl")
	args := []string{"score", digitsModel, table, "--keep", "id", "-o", output}
	const message = `line 6: column "p0": "none" is not a number`
	fail(t, exitFailure, message, args...)
	fail(t, exitFailure, "10 done earlier, of which 1 failed", append(args, "--resume")...)
	fail(t, exitFailure, "use --resume", args...)
	fail(t, exitFailure, `--shard was unset and is now "0/2"`, append(args, "--resume", "--shard", "0/2")...)
	fail(t, exitFailure, `--input x was unset`, append(args, "--resume", "-i", "x=p0:p63")...)
	fail(t, exitFailure, `there is no column "name"`, append(args, "--force", "--keep", "name")...)
	args[1] = edited(t, `"1.softmax"`, `"1.relu"`)
	fail(t, exitFailure, "model was", append(args, "--resume")...)

	text, err := os.ReadFile(output)
	require.NoError(t, err)
	rows := scoredRows(t, string(text))
	require.Len(t, rows, 10)
	assert.Equal(t, scoredRow{Row: 4, Keep: map[string]string{"id": "<é\t\"\\"}, Error: message}, rows[4])
}

func TestScoreRefusals(t *testing.T) {
	table, model := editedTable(t, strings.Clone), edited(t, `"1.softmax"`, `"1.relu"`)
	for message, args := range map[string][]string{
		"rows.csv is also an input":                       {table, "--keep", "id", "-o", table, "--force"},
		"inference.json is also an input":                 {table, "--keep", "id", "-o", filepath.Join(model, "inference.json"), "--force"},
		"takes 64 values for each row, but gets the 65 c": {table},
		`no input "y"`: {table, "-i", "y=p0"},
		"absent.csv":   {table, "absent.csv", "--keep", "id"},
		"is a folder":  {example},
	} {
		fail(t, exitFailure, message, append([]string{"score", model}, args...)...)
	}
	for message, args := range map[string][]string{
		"--resume needs -o":       {"--resume"},
		"--decimal must be point": {"--decimal", "dot"},
		"--batch must be":         {"--batch", "0"},
		"no column is named":      {"-i", "x="},
		"- is given twice":        {"-", "-"},
	} {
		fail(t, exitUsage, message, append([]string{"score", model, table}, args...)...)
	}
}

func TestRowProgress(t *testing.T) {
	text := rowProgressText(score.Summary{Done: 10, Share: 0.25}, score.Summary{Done: 108, Failed: 2, Share: 0.5}, 2*time.Second)
	assert.Equal(t, "110 rows, 2 failed, 50.0 rows/s, 50%, 4s left", text)
}
