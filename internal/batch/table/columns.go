package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Selection names columns. Each text is a list, with commas, of names, positions such as #3, and ranges FIRST:LAST.
type Selection struct {
	Inputs []Input
	Keep   []string
	// Width is how many numbers the only input takes, or 0 if that is not known.
	Width int
	// Like, if not nil, is what the selection found in an earlier table. The same columns are then found by name.
	Like *Columns
}

// Input is the columns that feed one input of a model. With none given it takes the column of its
// own name or, if it is the only input, all that are not kept.
type Input struct {
	Name    string
	Columns []string
}

// Columns is what a selection found.
type Columns struct {
	Names []string
	// These index Names.
	Inputs [][]int
	Keep   []int
	// KeepAs names the kept columns as the selection spells them, so that no header's letter case changes a record.
	KeepAs []string

	// guessed is set unless a name was found, which shows that the line is a header.
	guessed bool
}

// namesOf returns the names of some columns.
func (c *Columns) namesOf(columns []int) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = c.label(column)
	}
	return names
}

// label is a column's name, or its position if it has none.
func (c *Columns) label(column int) string {
	if c.Names[column] == "" {
		return "#" + strconv.Itoa(column+1)
	}
	return c.Names[column]
}

// Describe names some columns in a message.
func (c *Columns) Describe(columns []int) string {
	if len(columns) == 1 {
		return fmt.Sprintf("column %.60q", c.label(columns[0]))
	}
	return fmt.Sprintf("the %d columns %s", len(columns), listed(c.namesOf(columns)))
}

func listed(names []string) string {
	const most = 8
	if len(names) > most {
		return listed(names[:most-2]) + " ... " + listed(names[len(names)-1:])
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = fmt.Sprintf("%.60q", name)
	}
	return strings.Join(quoted, ", ")
}

// finder looks names up in a header.
type finder struct {
	Columns
	exact, loose map[string][]int
	// asked is how columns that were found by name were spelled.
	asked map[int]string
	// open adds a name that is missing, as other rows of JSON may have it.
	open bool
}

func loosely(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

func newFinder(names []string) *finder {
	f := &finder{exact: map[string][]int{}, loose: map[string][]int{}, asked: map[int]string{}}
	for _, name := range names {
		f.add(name)
	}
	return f
}

func (f *finder) add(name string) int {
	column := len(f.Names)
	f.Names = append(f.Names, name)
	f.exact[name] = append(f.exact[name], column)
	f.loose[loosely(name)] = append(f.loose[loosely(name)], column)
	return column
}

// matches prefers a name as it is written to one in another letter case.
func (f *finder) matches(name string) []int {
	if columns := f.exact[name]; columns != nil {
		return columns
	}
	return f.loose[loosely(name)]
}

func (s Selection) find(names []string, open bool) (Columns, error) {
	if s.Like != nil && slices.Equal(names, s.Like.Names) {
		same := *s.Like
		same.guessed = false
		return same, nil
	}
	f := newFinder(names)
	f.open, f.guessed = open, true
	find := f.findSelected
	if s.Like != nil {
		find = f.findLike
	}
	if err := find(s); err != nil {
		return Columns{}, err
	}
	return f.Columns, nil
}

func (f *finder) findLike(s Selection) error {
	for _, earlier := range append(slices.Clone(s.Like.Inputs), s.Like.Keep) {
		columns := make([]int, len(earlier))
		for i, column := range earlier {
			var err error
			if columns[i], err = f.named(s.Like.Names[column]); err != nil {
				return err
			}
		}
		f.Inputs = append(f.Inputs, columns)
	}
	f.Inputs, f.Keep, f.KeepAs = f.Inputs[:len(s.Like.Inputs)], f.Inputs[len(s.Like.Inputs)], s.Like.KeepAs
	return nil
}

func (f *finder) findSelected(s Selection) error {
	kept, err := f.lists(s.Keep)
	if err != nil {
		return err
	}
	isKept, byLabel := map[int]bool{}, map[string]bool{}
	for _, column := range kept {
		label := cmp.Or(f.asked[column], f.label(column))
		if isKept[column] {
			continue
		} else if byLabel[label] {
			return fmt.Errorf("two of the kept columns are named %q, and a record can hold only one", label)
		}
		isKept[column], byLabel[label] = true, true
		f.Keep, f.KeepAs = append(f.Keep, column), append(f.KeepAs, label)
	}
	for _, input := range s.Inputs {
		columns, err := f.lists(input.Columns)
		if input.Columns == nil {
			columns, err = f.byDefault(s, input.Name, isKept)
		}
		if err != nil {
			return fmt.Errorf("input %q: %w", input.Name, err)
		}
		f.Inputs = append(f.Inputs, columns)
	}
	return nil
}

func (f *finder) byDefault(s Selection, input string, isKept map[int]bool) ([]int, error) {
	var rest []int
	for column, name := range f.Names {
		if !isKept[column] && name != "" { // pandas and R give their index no name.
			rest = append(rest, column)
		}
	}
	alone, own := len(s.Inputs) == 1, f.matches(input) != nil
	switch {
	case alone && len(rest) > 0 && (len(rest) == s.Width || !own):
		return rest, nil
	case !own:
		return nil, fmt.Errorf("no column has its name, so give its columns as --input %s=COLUMN,COLUMN...; there are %s", input, listed(f.Names))
	}
	column, err := f.named(input)
	return []int{column}, err
}

func (f *finder) lists(texts []string) (columns []int, err error) {
	// mostCommas bounds those in a name or a range, and so the search.
	const mostCommas = 16
	for _, text := range texts {
		for parts := strings.Split(text, ","); len(parts) > 0; {
			// A name may hold commas, so the longest run of parts that names something wins.
			n := min(len(parts), mostCommas+1)
			for n > 1 && !f.knows(strings.Join(parts[:n], ",")) {
				n--
			}
			found, err := f.item(strings.Join(parts[:n], ","))
			if err != nil {
				return nil, err
			}
			columns, parts = append(columns, found...), parts[n:]
		}
	}
	return columns, nil
}

func (f *finder) knows(item string) bool { return f.has(item) || f.ranges(item) != nil }

func (f *finder) has(text string) bool {
	return strings.TrimSpace(text) != "" && f.matches(text) != nil || f.position(text) >= 0
}

// position returns the index that a text such as #3 stands for, or a negative number.
func (f *finder) position(text string) int {
	digits, ok := strings.CutPrefix(strings.TrimSpace(text), "#")
	if n, err := strconv.Atoi(digits); ok && err == nil && 0 < n && n <= len(f.Names) {
		return n - 1
	}
	return -1
}

// ranges returns each way to read a text as two columns with a colon between them.
func (f *finder) ranges(text string) (ends [][2]string) {
	for i, c := range text {
		if c == ':' && f.has(text[:i]) && f.has(text[i+1:]) {
			ends = append(ends, [2]string{text[:i], text[i+1:]})
		}
	}
	return ends
}

// item reads a text as a range only if it is no column's name.
func (f *finder) item(text string) ([]int, error) {
	ranges := f.ranges(text)
	switch {
	case strings.TrimSpace(text) == "":
		return nil, errors.New("a column's name is empty")
	case f.has(text) || ranges == nil:
		ranges = [][2]string{{text, text}}
	case len(ranges) > 1:
		return nil, fmt.Errorf("%q can be more than one range: give positions, as in #2:#9", text)
	}
	var ends [2]int
	for i, end := range ranges[0] {
		if ends[i] = f.position(end); ends[i] >= 0 && f.matches(end) == nil {
			continue
		}
		var err error
		if ends[i], err = f.named(end); err != nil {
			return nil, err
		}
	}
	if ends[0] > ends[1] {
		return nil, fmt.Errorf("the range %q runs backwards", text)
	}
	var columns []int
	for column := ends[0]; column <= ends[1]; column++ {
		columns = append(columns, column)
	}
	return columns, nil
}

func (f *finder) named(name string) (int, error) {
	switch columns := f.matches(name); {
	case len(columns) == 1:
		f.guessed, f.asked[columns[0]] = false, strings.TrimSpace(name)
		return columns[0], nil
	case len(columns) > 1:
		return 0, fmt.Errorf("%q names both column #%d and column #%d: rename one, or give its position", name, columns[0]+1, columns[1]+1)
	case f.open && !slices.ContainsFunc(strings.Split(name, ":"), f.has):
		return f.add(name), nil
	case strings.ContainsAny(name, ":-") || strings.Contains(name, ".."):
		return 0, fmt.Errorf("%q is no column, nor a range FIRST:LAST of two; there are %s", name, listed(f.Names))
	}
	return 0, fmt.Errorf("there is no column %q; there are %s", name, listed(f.Names))
}
