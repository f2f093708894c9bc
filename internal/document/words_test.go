package document

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// spaced returns the characters of a text, each in the middle of ten columns.
func spaced(text string) (characters []Character) {
	for i, r := range []rune(text) {
		characters = append(characters, Character{r, float32(10*i + 5)})
	}
	return characters
}

// inkOf returns ink in all but the outer columns of each sign.
func inkOf(text string) (inked []bool) {
	for _, r := range text {
		for column := range 10 {
			inked = append(inked, r != ' ' && 0 < column && column < 9)
		}
	}
	return inked
}

func TestRetypeAgreesWithPaddleX(t *testing.T) {
	table, err := os.ReadFile("testdata/bidi.tsv")
	require.NoError(t, err)
	rows := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	require.NotEmpty(t, rows)
	for _, row := range rows {
		seen, typed, _ := strings.Cut(row, "\t")
		characters := spaced(seen)
		Retype(characters)
		assert.Equal(t, typed, Text(characters), "%+q", seen)
	}
}

func TestWordsEndWithTheirInk(t *testing.T) {
	for text, want := range map[string][]Span{
		" to  be ": {{"to", 11, 29}, {"be", 51, 69}},
		"第12号，a":   {{"第", 1, 9}, {"12", 11, 29}, {"号", 31, 39}, {"，", 41, 49}, {"a", 51, 59}},
		"  ":       nil,
	} {
		assert.Equal(t, want, Spans(spaced(text), inkOf(text), 20), text)
	}
}

func TestWordsWithoutABlankPartHalfway(t *testing.T) {
	inked := make([]bool, 100)
	fill(inked, true)
	assert.Equal(t, []Span{{"a", 0, 15}, {"b", 15, 46}}, Spans(spaced("a b"), inked, 20))
}

func TestArabicWordsKeepTheirPlaces(t *testing.T) {
	const seen = "با 12 دج"
	characters := spaced(seen)
	Retype(characters)
	assert.Equal(t, []Span{{"جد", 61, 79}, {"12", 31, 49}, {"اب", 1, 19}}, Spans(characters, inkOf(seen), 20))
}
