package table

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tholepin/thole/internal/base/numeral"
)

var float = numeral.TypeOf("float64", 8)

// taking keeps the column id, and feeds x from the given columns.
func taking(columns ...string) Options {
	return Options{Selection: Selection{Inputs: []Input{{"x", columns}}, Keep: []string{"id"}, Width: 2}}
}

// read describes each row as its kept cells and its numbers, or as its line and its error.
func read(text io.Reader, options Options) (rows []string, err error) {
	r, err := Open(text, options)
	for err == nil {
		var some []Row
		some, err = r.Next()
		for _, row := range some {
			described, err := describe(NewParser(&r.Format), row)
			if err != nil {
				described = fmt.Sprintf("%d: %v", row.Line, err)
			}
			rows = append(rows, described)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

func describe(p *Parser, row Row) (string, error) {
	cells, err := p.Cells(row)
	var text, elements []byte
	for _, column := range p.Keep {
		text = append(text, cells[column]...)
	}
	for _, column := range p.Inputs[0] {
		if err == nil {
			elements, _, err = p.Numbers(elements, cells[column], float, len(p.Inputs[0]) == 1)
		}
	}
	return string(float.AppendList(text, elements)), err
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "id,a,b\n007,0.5,1234.5\n008,-2,3.125\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	require.NoError(t, err)
	for _, text := range []string{
		clean, wide, "\ufeff" + clean, strings.TrimSpace(clean), clean + "\x1a",
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", ",\n,,,\n\n"),
		"Scores, by day\n2024-01-02\n\n" + clean, "Scores,,\n,,\n" + clean, "sep=:\n" + strings.ReplaceAll(clean, ",", ":"),
		"ID; A ;B\n007;0,5;1.234,5\n008;−2;3,125\n", "id|a|b\n007|.5|1 234.5\n008|-2e0|+3.125\n",
		`"id", "a", "b"` + "\n" + `"007", "0.5", "1,234.5"` + "\n008, -2 ,3.125\n",
		",id,a,b\n0,007,0.5,1234.5\n1,008,-2,3.125\n", "id,a,b\n007,0.5,1234.5,\n008,-2,3.125,\n",
	} {
		for _, options := range []Options{taking("a,b"), taking("a:b"), taking("a", "B"), taking()} {
			for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
				rows, err := read(r, options)
				require.NoError(t, err, text)
				assert.Equal(t, []string{"007[0.5,1234.5]", "008[-2,3.125]"}, rows, text)
			}
		}
	}
}

func TestRowsAndTheirFaults(t *testing.T) {
	stated, bare := taking("a,b"), taking("2:3")
	stated.Decimal, bare.NoHeader, bare.Keep = ',', true, []string{"#1"}
	unnamed, point := taking(), taking("a")
	point.Decimal = '.'
	const either = " may be one number or a list: add --decimal comma for a number, or --decimal point for a list"
	unnamed.Keep = nil
	const doubt = " may have decimals or thousands: add --decimal point or --decimal comma"
	for _, c := range []struct {
		options Options
		text    string
		want    []string
	}{
		{taking("a,b"), "id;a;b\ni;1.234;1\nj;1;1,234", []string{`2: "1.234"` + doubt, `3: "1,234"` + doubt}},
		{taking("a,b"), "id;a;b\ni;1.234;0.5\nj;1;1,234", []string{"i[1.234,0.5]", `3: "1,234"` + doubt}},
		{taking("a,b"), "id\ta\tb\ni\t1.234\t0,5", []string{`2: "1.234"` + doubt}},
		{stated, "id;a;b\ni;1.234;1,234\nj;1.5;1", []string{"i[1234,1.234]", `3: "1.5" is not a number with the decimal mark ','`}},
		{bare, "Title\ni,1,2\nj,3,4", []string{"i[1,2]", "j[3,4]"}},
		{bare, "i,NaN,true\nj,3,4", []string{`i["NaN",1]`, "j[3,4]"}},
		{unnamed, "price\nn/a\n1", []string{`2: "n/a" is not a number`, "[1]"}},
		{unnamed, "a,b\nNaN,true\n1,2", []string{`["NaN",1]`, "[1,2]"}},
		{taking("a"), "id,a\n\"i\nj\",1,,\nk,2,,", []string{"i\nj[1]", "k[2]"}},
		{unnamed, "a,b\n1,2,,\n3,4,,", []string{"[1,2]", "[3,4]"}},
		{taking("a"), "id;a\ni;1,2\nj;100,200,300\nk;1,2,3\nl;1.5,2.5", []string{`2: "1,2"` + either, `3: "100,200,300"` + either, "k[1,2,3]", "l[1.5,2.5]"}},
		{point, "id;a\ni;1,2\nj;100,200,300\nk;1.234.567", []string{"i[1,2]", "j[100,200,300]", `4: "1.234.567" is not a number with the decimal mark '.'`}},
		{taking("kg, net,a:b,c-d"), "id;kg, net;a:b;c-d;a;b\ni;1;2;3;4;5", []string{"i[1,2,3]"}},
		{taking("#2:#3"), "id,a,a\ni,1,2", []string{"i[1,2]"}},
		{unnamed, "Scores, by day\na,b\n1,2", []string{"[1,2]"}},
		{unnamed, "Scores\n0,1,2\n5,6,7", []string{"[5,6,7]"}},
		{unnamed, "a,b\nNA,NA\n1,2", []string{`2: "NA" is not a number`, "[1,2]"}},
		{taking(), "id,0,1,2\ni,5,6,7", []string{"i[5,6,7]"}},
		{taking("a,b"), "id,a,b\ni,NaN,-inf\nj,,1\nk,1\nl,1,5,\nm,n/a,1", []string{
			`i["NaN","-Infinity"]`, "3: there is no value", `4: column "b" is missing: the row has 2 of 3 cells`,
			`5: the row goes on after column "b", the last of 3: a cell with ',' in it needs quotes`, `6: "n/a" is not a number`,
		}},
		{taking("a"), "id,a\n\"x\r\n\"\"y\"\"\",1\n\"open,2\nk,3\n\"l\",4\n5\" nail,5\nm,\"6\nn,7", []string{
			"x\r\n\"y\"[1]", `4: column "id": ` + errUnclosed.Error(), "k[3]", "l[4]", `5" nail[5]`, `8: column "a": ` + errUnclosed.Error(), "n[7]",
		}},
		{taking("a"), "id;a\ni;[[1, 2], [3, 4]]\nj;[1. 2.]\nk;1 2,5\nl;[[1],[2,3]]\nm;[1,5 2,5]", []string{
			"i[1,2,3,4]", "j[1,2]", "k[1,2.5]", "5: " + errRagged.Error(), "6: " + errList.Error(),
		}},
		{taking("a,b"), `{"id":1.50,"a":[1,NaN],"b":"2"}` + "\n" + `{"B":true,"z":{"a":"}"},"\u0061":3,"id":[ "x" ]}` + "\n" + `{"a":1,"b":null}` + "\n" + `{"a":1,"b":2`, []string{
			`1.50[1,"NaN",2]`, `[ "x" ][3,1]`, "3: there is no value", `4: column "b": ` + errObject.Error(),
		}},
	} {
		rows, err := read(strings.NewReader(c.text), c.options)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, rows, c.text)
	}
}

func TestHeadersThatWillNotDo(t *testing.T) {
	for text, want := range map[string]string{
		"Title\nid,a,c\n1,2,3":   `line 2: input "x": there is no column "b"; there are "id", "a", "c"`,
		"id,a,b,a\n1,2,3,4":      `"a" names both column #2 and column #4`,
		"1,2,3\n4,5,6":           "add --no-header",
		"id,a,\xe4\n1,2,3":       "not UTF-8",
		"PK\x03\x04":             "this is not text",
		`[{"a":1,"b":2}]`:        "not JSON Lines",
		"{\n\"a\": 1\n}":         "not JSON Lines",
		`"id,a,b` + "\nno,end\n": "there is no column",
	} {
		_, err := read(strings.NewReader(text), taking("a,b"))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestDoubtsAreTold(t *testing.T) {
	var told []string
	options := taking("5")
	options.Notify = func(message string) { told = append(told, message) }
	_, err := read(strings.NewReader("Title\nid,5\n\",1\nx,2\n\",3\nTotal,6\n"), options)
	require.NoError(t, err)
	assert.Equal(t, []string{
		"the table starts at line 2, and what is above it is skipped",
		"line 2 is taken for the header, though it has numbers: if it is a row, add --no-header",
		"line 6 looks like a row of totals, and is read as any other",
		"quoted cells hold line breaks in 1 of the rows: the longest is lines 3 to 5",
	}, told)

	told, options.Inputs = nil, taking("a").Inputs
	_, err = read(strings.NewReader("id\ta\n"+strings.Repeat("i\t1.234\n", mostRows)+"j\t0,5\n"), options)
	require.NoError(t, err)
	require.Len(t, told, 1)
	assert.Contains(t, told[0], "from line 2, points were read as decimal marks")
}

// endless repeats a text.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e)+1)), nil
}

func TestAFaultWithNoEndIsRefusedEarly(t *testing.T) {
	for filler, want := range map[endless]error{"9": errLong, "9999999\n": errUnclosed} {
		r, err := Open(io.MultiReader(strings.NewReader("id,a\ni,\""), filler), taking("a"))
		require.NoError(t, err)
		rows, err := r.Next()
		require.NoError(t, err)
		assert.Equal(t, want, rows[0].fault)
	}
	long := io.MultiReader(strings.NewReader("id,a\n"), io.LimitReader(endless("9"), maxLine+readBytes), strings.NewReader("\r\ni,1\nj,\n"))
	rows, err := read(long, taking("a"))
	require.NoError(t, err)
	assert.Equal(t, []string{"2: " + errLong.Error(), "i[1]", "4: there is no value"}, rows)
}

// FuzzReader also holds the rows to the standard readers, where those take the text, and however it arrives.
func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"i,1\n\"j\"\"\n,\",2.5\n", "i,\"1\nj,2\r\nk,\"3\"x\r", "Title\nsep=;\nid;a\ni;1.234,5\n", "id\ta\ni\t[[1 2] [3 4]]",
		`{"id":"\"}","a":[1,[2]]}` + "\n[1]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, options := range []Options{taking(), taking("a:#2"), {Selection: Selection{Inputs: []Input{{Name: "x"}}}, NoHeader: true}} {
			options.Decimal = ','
			whole, err := read(strings.NewReader(text), options)
			pieces, piecesErr := read(iotest.OneByteReader(strings.NewReader(text)), options)
			require.Equal(t, err, piecesErr)
			require.Equal(t, whole, pieces)
			_, _ = read(strings.NewReader("id;a\n"+text), taking())
		}
		compareWithCSV(t, "id,a\n"+text)
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(text), &want) == nil && want != nil && utf8.ValidString(text) && !strings.ContainsAny(text, "\r\n") {
			got := map[string]json.RawMessage{}
			require.NoError(t, members([]byte(text), func(key, value []byte) { got[string(key)] = value }))
			require.Equal(t, want, got)
		}
	})
}

func compareWithCSV(t *testing.T, text string) {
	want, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || strings.Contains(text, "\r") {
		return
	}
	r, err := Open(strings.NewReader(text), taking("a"))
	require.NoError(t, err)
	var rows []Row
	for _, record := range want[1:] {
		if strings.Trim(record[0]+record[1], " \t,\"\x1a") == "" {
			continue
		}
		if len(rows) == 0 {
			rows, err = r.Next()
			require.NoError(t, err)
		}
		cells, err := NewParser(&r.Format).Cells(rows[0])
		require.NoError(t, err)
		require.Equal(t, strings.Join(record, "|"), string(bytes.Join(cells, []byte("|"))))
		rows = rows[1:]
	}
}
