package ocr

import (
	"fmt"
	"image"
	"image/draw"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/vision"
)

func layoutOf(t *testing.T, reader *Reader, picture image.Image) Layout {
	t.Helper()
	page, err := reader.ReadLayout(t.Context(), picture)
	require.NoError(t, err)
	return page
}

// turned returns a picture that is turned clockwise.
func turned(t *testing.T, picture image.Image, by turn) *raster.RGB {
	pixels, err := raster.From(picture)
	require.NoError(t, err)
	result := new(raster.RGB)
	raster.Turn(nil, result, pixels, upright.plus(-by).undoing())
	return result
}

// distance is Levenshtein's.
func distance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func TestAwkwardPagesAreReadWholeAndInOrder(t *testing.T) {
	reader := open(t, v6(t, "small"))
	angles := map[string]int{"paragraph-180.png": 180, "turned-180.png": 180, "turned-90.png": 270}
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "pages"), "*.[pt][ni][gf]"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		page, name := layoutOf(t, reader, decoded(t, path)), filepath.Base(path)
		var got []string
		for _, line := range page.Lines {
			got = append(got, line.Text)
		}
		truth := contents(t, strings.TrimSuffix(path, filepath.Ext(path))+".txt")
		want := []rune(strings.Join(strings.Fields(string(truth)), " "))
		assert.LessOrEqual(t, distance(want, []rune(strings.Join(got, " "))), len(want)*3/100, "%s: %q", name, got)
		assert.Equal(t, angles[name], page.Angle, name)
	}
}

func TestWordsLieOnTheirInkAtEveryTurn(t *testing.T) {
	config, picture := v6(t, "tiny"), filled(480, 160, white)
	config.Words = true
	reader, want, inks := open(t, config), []string{"Window", "in", "the", "harbour", "2718"}, []image.Rectangle(nil)
	at := image.Pt(30, 90)
	for _, word := range want {
		inks = append(inks, write(t, picture, at, 28, black, word))
		at.X = inks[len(inks)-1].Max.X + 11
	}
	for by := range turn(4) {
		scan := turned(t, picture, by)
		page := layoutOf(t, reader, scan)
		require.Equal(t, 90*int(by), page.Angle)
		require.Len(t, page.Lines, 1)
		require.Len(t, page.Lines[0].Words, len(want))
		for i, word := range page.Lines[0].Words {
			assert.Equal(t, want[i], word.Text)
			for c := range word.Box { // back to the upright picture
				word.Box[c] = upright.plus(-by).point(word.Box[c], picture.Rect.Size())
			}
			assert.InDelta(t, inks[i].Min.X, word.Box[0].X, 2, "%s at %d", word.Text, page.Angle)
			assert.InDelta(t, inks[i].Max.X, word.Box[2].X, 2, "%s at %d", word.Text, page.Angle)
			assert.True(t, inks[i].Inset(2).In(bounds(word.Box)), "%s at %d", word.Text, page.Angle)
		}
	}
}

func TestPairsOfFiguresShowTheirTurn(t *testing.T) {
	reader, picture := open(t, v6(t, "small")), filled(480, 260, white)
	want := strings.Fields("41 58 79 23 83 37 62 45 30 19 27 66")
	for i, pair := range want {
		write(t, picture, image.Pt(40+110*(i%4), 60+80*(i/4)), 26, black, pair)
	}
	for by := range turn(4) {
		page := layoutOf(t, reader, turned(t, picture, by))
		assert.Equal(t, 90*int(by), page.Angle)
		assert.Equal(t, want, texts(plainLines(page.Lines)))
	}
}

func TestAGivenTurnIsTaken(t *testing.T) {
	config, picture := toy(), decoded(t, "testdata/numbers.png")
	config.Rotate = "0"
	straight := layoutOf(t, open(t, config), picture)
	for by := range turn(4) {
		config.Rotate = strconv.Itoa(90 * int(by))
		scan := turned(t, picture, by)
		page := layoutOf(t, open(t, config), scan)
		assert.Equal(t, 90*int(by), page.Angle)
		assert.Equal(t, scan.Bounds().Size(), image.Pt(page.Width, page.Height))
		require.Equal(t, numbers, texts(plainLines(page.Lines)))
		for i, line := range straight.Lines {
			assert.Equal(t, view{scan, by}.inPicture(line.Box), page.Lines[i].Box)
		}
	}
}

func TestALineAloneIsTurned(t *testing.T) {
	reader := open(t, Config{Rec: v6(t, "tiny").Rec, NoDetect: true})
	page := layoutOf(t, reader, turned(t, photo(t, "word_308.png"), upsideDown))
	assert.Equal(t, []string{"LITTLE"}, texts(plainLines(page.Lines)))
	assert.Equal(t, 180, page.Angle)
}

func TestANarrowSignStandsIfLinesMayBeTurned(t *testing.T) {
	picture := filled(200, 200, white)
	write(t, picture, image.Pt(80, 120), 48, black, "7")
	page, err := raster.From(picture)
	require.NoError(t, err)
	reader := open(t, Config{Rec: v6(t, "tiny").Rec, NoDetect: true})
	for _, lines := range []bool{true, false} {
		tuned, err := reader.tuned(&access.Tuning{TurnPages: new(!lines), TurnLines: &lines})
		require.NoError(t, err)
		sign := newLine(cornersOf(image.Rect(76, 70, 112, 134)), 1)
		require.NoError(t, tuned.readLines(t.Context(), new(workspace), view{picture: page}, []*line{sign}))
		assert.Equal(t, lines, sign.turn == upright && document.Text(sign.characters) == "7", "lines may be turned: %v", lines)
	}
}

func TestTheClassifierLosesNoUprightLine(t *testing.T) {
	config, picture := plain(v6(t, "tiny"), 960), decoded(t, testenv.Shared(t, "pages", "long-lines.png"))
	want := read(t, open(t, config), picture)
	require.Len(t, want, 12)
	config.Cls = published(t, "ch_ppocr_mobile_v2.0_cls")
	assert.Equal(t, want, read(t, open(t, config), picture))
}

// letter is a page of ordinary print.
func letter(t *testing.T) *image.NRGBA {
	picture := filled(2480, 3508, white)
	for row := range 8 {
		write(t, picture, image.Pt(250, 400+70*row), 50, black, fmt.Sprint("The harbour master read page number ", 20+row))
	}
	return picture
}

// work returns the lines of a picture, and the pixels that the detector and the recogniser took for them.
func work(t *testing.T, config Config, picture image.Image) (lines []Line, detected, recognized float64) {
	reader := open(t, config)
	reader.detector.pixels.Store(0)
	reader.recognizer.pixels.Store(0)
	lines = read(t, reader, picture)
	return lines, float64(reader.detector.pixels.Load()), float64(reader.recognizer.pixels.Load())
}

func TestACleanPageTakesOneLookAndOneReading(t *testing.T) {
	config, picture := v6(t, "tiny"), letter(t)
	_, leastDetected, leastRecognized := work(t, plain(config, 960), picture)
	lines, detected, recognized := work(t, config, picture)
	assert.Len(t, lines, 8)
	assert.Equal(t, leastDetected, detected)
	assert.LessOrEqual(t, recognized, 1.1*leastRecognized)
}

func TestOnlySmallPrintGetsACloserLook(t *testing.T) {
	const footnote = "Printed by the harbour press in winter"
	config, picture := v6(t, "tiny"), letter(t)
	write(t, picture, image.Pt(250, 3300), 12, black, footnote)
	fixed := config
	fixed.FixedScale = true
	lines, oneLook, _ := work(t, fixed, picture)
	require.Len(t, lines, 8)
	lines, detected, _ := work(t, config, picture)
	require.Len(t, lines, 9)
	assert.Equal(t, footnote, lines[8].Text)
	assert.Less(t, detected, 1.25*oneLook)

	config.Threads = 1
	assert.Equal(t, lines, read(t, open(t, config), picture))
}

func TestInkIsPrintThatNoBoxCovers(t *testing.T) {
	picture := filled(400, 200, white)
	ink := write(t, picture, image.Pt(20, 40), 14, black, "some small print")
	for _, rule := range []image.Rectangle{image.Rect(0, 100, 400, 102), image.Rect(300, 0, 302, 200), image.Rect(50, 140, 150, 190)} {
		draw.Draw(picture, rule, image.Black, image.Point{}, draw.Src)
	}
	var finder inkFinder
	for by := range turn(4) {
		v := view{turned(t, picture, by), by}
		var found image.Rectangle
		for _, place := range finder.find(v, v.bounds(), 1, nil) {
			found = found.Union(place)
		}
		assert.True(t, found.In(ink.Inset(-1)) && found.Dx() > ink.Dx()*3/4, "%v for %v", found, ink)
		assert.Empty(t, finder.find(v, v.bounds(), 1, [][4]image.Point{cornersOf(ink)}))
	}
}

func TestACloserLookTakesSmallTiles(t *testing.T) {
	for _, part := range []image.Point{{7016, 9921}, {9000, 40}, {3, 3}} {
		f, covered := closeFrame(part, 0.4), 0.0
		for _, tile := range f.tiles {
			covered += area(tile.kept.Size())
			assert.Less(t, area(tile.seen.Size()), float64(tilePixels))
			assert.Zero(t, tile.seen.Size().Mod(image.Rect(0, 0, stride, stride)))
		}
		assert.Equal(t, area(f.size), covered)
	}
}

func TestTooManyBoxesAreAnError(t *testing.T) {
	reader := open(t, toy())
	reader.detector.mostBoxes = 2
	_, err := reader.Read(t.Context(), decoded(t, "testdata/numbers.png"))
	require.ErrorIs(t, err, vision.ErrTooLarge)
	assert.ErrorContains(t, err, "3 pieces of text, and the limit is 2")
}
