package document

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	prose  = "a line of running text"
	arabic = "سطر من النص الجاري في العمود"
)

// sheet is a page's lines in their right order.
type sheet []Line

// put adds a line, whose text is made unique.
func (s *sheet) put(text string, x, y, width, height int) {
	box := [4]image.Point{{x, y}, {x + width, y}, {x + width, y + height}, {x, y + height}}
	*s = append(*s, Line{Text: fmt.Sprint(text, " ", len(*s)), Box: box})
}

func (s *sheet) column(text string, x, y, width, rows int) {
	for row := range rows {
		s.put(text, x, y+24*row, width-row%3*10, 22)
	}
}

func (s *sheet) table(y, rows int, cells map[int]string) {
	for row := range rows {
		for x := range 1000 {
			if text, ok := cells[x]; ok {
				s.put(text, x, y+30*row, 30+10*len([]rune(text)), 22)
			}
		}
	}
}

// scanned returns the lines shuffled and skewed. As from a detector, short lines have level boxes.
func (s sheet) scanned(degrees float64) []Line {
	sin, cos := math.Sincos(degrees * degree)
	turn := func(p image.Point) image.Point {
		x, y := float64(p.X), float64(p.Y)
		return image.Pt(int(math.Round(x*cos-y*sin)), int(math.Round(x*sin+y*cos)))
	}
	lines := slices.Clone(s)
	for i, line := range lines {
		middle, size := line.Box[0].Add(line.Box[2]).Div(2), line.Box[2].Sub(line.Box[0])
		for c, corner := range line.Box {
			if lines[i].Box[c] = turn(corner); max(size.X, size.Y) < 100 {
				lines[i].Box[c] = corner.Sub(middle).Add(turn(middle))
			}
		}
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return lines
}

func textsOf(lines []Line) (texts []string) {
	for _, line := range lines {
		texts = append(texts, line.Text)
	}
	return texts
}

var sheets = map[string]func(s *sheet){
	"prices far from their names": func(s *sheet) { s.table(0, 8, map[int]string{0: "Eggs", 900: "1.95"}) },
	"long names and prices":       func(s *sheet) { s.table(0, 8, map[int]string{0: prose, 600: "1.95"}) },
	"a wordy table":               func(s *sheet) { s.table(0, 8, map[int]string{0: prose, 350: prose, 800: "1.95"}) },
	"mixed sizes on one baseline": func(s *sheet) {
		for y := 0; y < 300; y += 100 {
			s.put("Amount", 0, y+40, 90, 24)
			s.put("84.50", 400, y, 220, 76)
		}
	},
	"columns whose paragraphs end level, between a head and a foot": func(s *sheet) {
		s.put(prose, 0, 0, 300, 22)
		s.put("12", 800, 0, 30, 22)
		for _, x := range []int{0, 430} {
			s.column(prose, x, 70, 400, 4)
			s.column(prose, x, 190, 400, 4)
		}
		s.put(prose, 0, 330, 300, 22)
	},
	"three columns, a heading and two": func(s *sheet) {
		for i, rows := range []int{9, 5, 6} {
			s.column(prose, 290*i, 0, 250, rows)
		}
		s.put(prose, 0, 280, 380, 36)
		s.column(prose, 0, 330, 400, 5)
		s.column(prose, 430, 330, 400, 7)
	},
	"a table between columns": func(s *sheet) {
		s.column(prose, 0, 0, 400, 5)
		s.column(prose, 430, 0, 400, 5)
		s.table(150, 4, map[int]string{0: "Eggs", 250: "12", 500: "box", 750: "1.95"})
		s.column(prose, 0, 300, 400, 5)
		s.column(prose, 430, 300, 400, 5)
	},
	"a caption that the columns flow around": func(s *sheet) {
		for _, x := range []int{0, 430} {
			s.column(prose, x, 0, 400, 4)
			s.column(prose, x*560/430, 96, 270, 5)
			s.column(prose, x, 216, 400, 4)
		}
		s.column("Roofs", 330, 120, 170, 3)
	},
	"vertical writing": func(s *sheet) {
		for x := 300; x > 0; x -= 60 {
			s.put("春天的花园很安静", x, x%7, 40, 340-x/3)
		}
	},
	"an Arabic table": func(s *sheet) {
		for y := 0; y < 150; y += 30 {
			s.put("خبز", 500, y, 80, 22)
			s.put("2.15", 0, y, 60, 22)
		}
	},
	"Arabic columns": func(s *sheet) {
		s.column(arabic, 430, 0, 400, 5)
		s.column(arabic, 0, 0, 400, 5)
	},
	"an Arabic row on an English page": func(s *sheet) {
		s.table(0, 3, map[int]string{0: "Cheese", 500: "7.80"})
		s.put("خبز", 500, 90, 80, 22)
		s.put("جبن", 0, 90, 80, 22)
	},
}

func TestOrderAtAnySkew(t *testing.T) {
	for name, typeset := range sheets {
		var s sheet
		typeset(&s)
		for _, degrees := range []float64{0, 1, -1.7, 4, -6} {
			assert.Equal(t, textsOf(s), textsOf(Order(s.scanned(degrees))), "%s at %v degrees", name, degrees)
		}
	}
}

func TestBlocksAndRows(t *testing.T) {
	var s sheet
	s.column(prose, 0, 0, 400, 2)
	s.put(prose, 30, 48, 370, 22) // indented
	s.column(prose, 0, 72, 400, 2)
	s.table(170, 2, map[int]string{0: "Eggs", 300: "1.95"})
	for _, lines := range [][]Line{Order(s.scanned(2)), Number(s)} {
		var places [][2]int
		for _, line := range lines {
			places = append(places, [2]int{line.Block, line.Row})
		}
		assert.Equal(t, [][2]int{{0, 0}, {0, 1}, {1, 2}, {1, 3}, {1, 4}, {2, 5}, {2, 5}, {2, 6}, {2, 6}}, places)
	}
}

func TestOrderKeepsEveryLine(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var s sheet
		for range random.IntN(40) {
			text := []string{prose, prose, arabic, "7", "花园"}[random.IntN(5)]
			s.put(text, random.IntN(4)*200, random.IntN(400), random.IntN(260), random.IntN(40))
		}
		require.ElementsMatch(t, textsOf(s), textsOf(Order(s.scanned(random.NormFloat64()*5))))
	}
}
