package serve

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/testing/pdftest"
	"github.com/tholepin/thole/ocr"
	"github.com/tholepin/thole/pdf"
	"github.com/tholepin/thole/vision"
)

// numbers is the text of numbers.png.
var numbers = []string{"2718", "31415", "1234567890"}

func paddleBody(file []byte, fields ...string) string {
	return "{" + strings.Join(append(fields, fmt.Sprintf(`"file":%q`, base64.StdEncoding.EncodeToString(file))), ",") + "}"
}

type paddleAnswer struct {
	envelope
	Result struct {
		OCRResults []paddleResult
		DataInfo   dataInfo
	}
}

func (s *service) paddle(file []byte, fields ...string) paddleAnswer {
	s.t.Helper()
	got := s.ask("/ocr", paddleBody(file, fields...))
	require.Equal(s.t, http.StatusOK, got.status, got.body)
	return parse[paddleAnswer](s.t, got.body)
}

func (a paddleAnswer) first() prunedResult { return a.Result.OCRResults[0].Pruned }

func numbersPicture() image.Image { return must(vision.Decode(sample("numbers.png"), 0)) }

func TestPaddleXsRoute(t *testing.T) {
	s := start(t, Config{OCR: toyReader(t)})
	assert.Regexp(t, `^{"logId":"[-0-9a-f]{36}","errorCode":0,"errorMsg":"Healthy"}`, s.ask("/health", "").body)
	file, size := sample("numbers.png"), numbersPicture().Bounds().Size()
	got := s.paddle(file, `"logId":"007"`, `"textDetThresh":null`, `"unknown":[1]`, `"useDocUnwarping":false`)
	assert.Equal(t, envelope{"007", 0, "Success"}, got.envelope)
	assert.Equal(t, dataInfo{pageSize: pageSize{size.X, size.Y}, Type: "image"}, got.Result.DataInfo)
	assert.Equal(t, numbers, got.first().Texts)
	assert.Nil(t, got.first().Words)
	assert.Equal(t, "tiff", s.paddle(sample("pages.tiff"), `"fileType":1`).Result.DataInfo.Type)

	got = s.paddle(file, `"returnWordBox":true`)
	assert.Equal(t, [][]string{numbers[:1], numbers[1:2], numbers[2:]}, got.first().Words)
	assert.Len(t, got.first().WordBoxes[2], 1)
	page := got.Result.OCRResults[0]
	assert.Equal(t, size, must(jpeg.Decode(bytes.NewReader(page.Drawn))).Bounds().Size())
	assert.NotEqual(t, page.Input, page.Drawn)
	assert.NotContains(t, s.ask("/ocr", paddleBody(file, `"visualize":false`)).body, "Image")
}

func TestSettingsLastForOneRequest(t *testing.T) {
	s := start(t, Config{OCR: toyReader(t)})
	file := sample("numbers.png")
	usual := s.paddle(file).first()
	for _, strict := range []string{`"textDetThresh":1`, `"textDetBoxThresh":1`, `"textDetLimitType":"max","textDetLimitSideLen":32`} {
		assert.NotEqual(t, numbers, s.paddle(file, strict).first().Texts, strict)
	}
	sure := s.paddle(file, `"textRecScoreThresh":1`, fmt.Sprintf(`"textDetThresh":%v`, *usual.Detection.Threshold)).first()
	for _, score := range sure.Scores {
		assert.EqualValues(t, 1, score)
	}
	assert.Less(t, len(sure.Polygons), len(numbers))
	assert.ElementsMatch(t, usual.Polygons, sure.Found)
	assert.Len(t, sure.Angles, len(sure.Found))
	assert.Equal(t, s.paddle(file, `"textDetLimitSideLen":960,"textDetThresh":0.4,"returnWordBox":true,"fileType":1`).first(),
		s.paddle(file, `"textDetLimitSideLen":960.0,"textDetThresh":"0.4","returnWordBox":"True","fileType":1.0,"useDocUnwarping":0`).first())
	grown := s.paddle(file, `"textDetUnclipRatio":3`).first()
	assert.Less(t, grown.Boxes[1][1], usual.Boxes[1][1])
	assert.InDelta(t, 3, *grown.Detection.UnclipRatio, 0)
	assert.Equal(t, []int{-1, -1, -1}, s.paddle(file, `"useTextlineOrientation":false`).first().Angles)
	assert.Equal(t, "min", *s.paddle(file, `"textDetLimitSideLen":64`).first().Detection.LimitType)
	assert.Equal(t, 64, *s.paddle(file, `"textDetLimitType":"min"`).first().Detection.Limit)
	assert.Equal(t, usual, s.paddle(file).first())
}

func TestAnUprightPageHasItsBoxesWhereTheClientExpectsThem(t *testing.T) {
	// The text of a 100x200 picture lies turned clockwise, so the page's top left is the picture's top right.
	page := ocr.Layout{Width: 100, Height: 200, Angle: 90, Lines: []ocr.LayoutLine{{
		Text: "a b", Box: [4]image.Point{{90, 20}, {90, 80}, {70, 80}, {70, 20}}, Words: []ocr.Word{
			{Text: "a", Box: [4]image.Point{{90, 20}, {90, 40}, {70, 40}, {70, 20}}},
			{Text: "b", Box: [4]image.Point{{90, 50}, {90, 80}, {70, 80}, {70, 50}}},
		},
	}}}
	tuning := &access.Tuning{Words: new(true), TurnLines: new(true), MinScore: new(0.5)}
	tuning.Findings = &access.Findings{Reversed: []bool{true, false}, Omitted: [][4]struct{ X, Y int }{{{90, 20}, {90, 40}, {70, 40}, {70, 20}}}}
	upright := prune(page, tuning, true)
	assert.Equal(t, [][4][2]int{upright.Polygons[0], {{20, 10}, {40, 10}, {40, 30}, {20, 30}}}, upright.Found)
	assert.Equal(t, [][4][2]int{{{20, 10}, {80, 10}, {80, 30}, {20, 30}}}, upright.Polygons)
	assert.Equal(t, [][]string{{"a", " ", "b"}}, upright.Words)
	assert.Equal(t, [][][4]int{{{20, 10, 40, 30}, {40, 10, 50, 30}, {50, 10, 80, 30}}}, upright.WordBoxes)
	assert.Equal(t, []int{1, 0}, upright.Angles)
	assert.Equal(t, [][4]int{{70, 20, 90, 80}}, prune(page, tuning, false).Boxes)
}

func TestPaddleXsFailures(t *testing.T) {
	s := start(t, Config{OCR: toyReader(t)})
	file := sample("numbers.png")
	for body, want := range map[string]string{
		`{}`: `"file" is missing`, `{"file":"@@"}`: "not Base64", `{"file":7}`: "expected string", `{"file":"` + s.URL + `"}`: "fetches none",
		paddleBody([]byte("text")): "not JPEG", paddleBody(file[:200]): "damaged image",
		paddleBody(file, `"fileType":0`): "the file is a picture", paddleBody(file, `"fileType":2`): "fileType must be",
		paddleBody(file, `"useDocUnwarping":true`):     "useDocUnwarping asks for a stage",
		paddleBody(file, `"textDetThresh":"high"`):     `"textDetThresh": want float64`,
		paddleBody(file, `"textDetThresh":"NaN"`):      `"textDetThresh": want float64`,
		paddleBody(file, `"textDetLimitSideLen":64.5`): `"textDetLimitSideLen": want int`,
		paddleBody(file, `"textDetThresh":-1`):         "cannot be negative",
		paddleBody(file, `"textDetLimitType":"most"`):  "min",
		paddleBody(file, `"textDetLimitSideLen":9999`): "9999",
	} {
		got := s.ask("/ocr", body)
		got.fails(t, http.StatusUnprocessableEntity, want)
		assert.Equal(t, http.StatusUnprocessableEntity, parse[envelope](t, got.body).Code)
	}
	s.ask("/layout-parsing", paddleBody(file)).fails(t, http.StatusNotImplemented, "no layout parsing")
}

func TestPagesAndPixelsAreBounded(t *testing.T) {
	reader, file := toyReader(t), sample("numbers.png")
	start(t, Config{OCR: reader, Limits: Limits{Pixels: 1000}}).ask("/ocr", paddleBody(file)).fails(t, http.StatusRequestEntityTooLarge, "1000 pixels")
	start(t, Config{OCR: reader, Limits: Limits{Pages: 2}}).ask("/ocr", paddleBody(bytes.Repeat(file, 5))).
		fails(t, http.StatusRequestEntityTooLarge, "has 5 pages, and the limit is 2")
}

func TestAPictureQueuesByTheSizeThatItIsEnlargedTo(t *testing.T) {
	s, file := start(t, Config{OCR: toyReader(t)}), sample("numbers.png")
	for range workers.Size() {
		defer must(s.pages.lanes.Enter(t.Context(), s.pages.lanes.Share(), true))()
	}
	leave := s.occupy(1, "/ocr", paddleBody(file, `"textDetLimitSideLen":4000`))
	await(t, "it to wait among the large pages", func() bool { return s.pages.lanes.Waiting() == 1 })
	assert.Equal(t, numbers, s.paddle(file, `"textDetLimitType":"max","textDetLimitSideLen":4000`).first().Texts)
	leave()
	await(t, "it to leave", func() bool { return s.pages.lanes.Waiting() == 0 })
}

func TestThePlainRouteGivesTheRecords(t *testing.T) {
	reader := toyReader(t)
	s, file := start(t, Config{OCR: reader}), string(sample("numbers.png"))
	page := must(reader.ReadLayout(t.Context(), numbersPicture()))
	var want strings.Builder
	require.NoError(t, ocr.WriteRecords(&want, "a b.png", []ocr.Layout{page, page, page}))
	got := s.ask("/v1/ocr?file=a+b.png", file+file+file)
	assert.Equal(t, want.String(), got.body)
	assert.Equal(t, jsonLinesType, got.header.Get("Content-Type"))
	assert.Contains(t, s.ask("/v1/ocr?words", file).body, `"words":[{"text":"2718"`)

	cut := s.ask("/v1/ocr", file+file[:200])
	assert.Equal(t, http.StatusBadRequest, cut.status)
	assert.Regexp(t, `^{"file":"-","page":0,.*"more":true,.*2718.*\n{"file":"-","error":"damaged image: PNG page 1.*\n$`, cut.body)
	s.ask("/v1/ocr?file=100%.png", file).fails(t, http.StatusBadRequest, "percent-encoded")
	s.ask("/v1/ocr?dpi=300", file).fails(t, http.StatusBadRequest, `not "dpi=300"`)
	s.ask("/v1/ocr", file, "Content-Type", "multipart/form-data").fails(t, http.StatusUnsupportedMediaType, "--data-binary")
}

func TestPDFs(t *testing.T) {
	pdftest.NeedEngine(t)
	// The budget gives a place room for 2^23 pixels, so a larger page must trade it for more.
	s := start(t, Config{OCR: toyReader(t), Limits: Limits{Pages: 3, Pixels: 20 << 20, Memory: 128 << 20 * int64(workers.Size())}})
	scan, size := pdftest.Scan(t, numbersPicture(), 144), numbersPicture().Bounds().Size()
	got := s.paddle(pdftest.File(scan, scan))
	assert.Equal(t, dataInfo{Type: "pdf", Count: 2, Pages: []pageSize{{size.X, size.Y}, {size.X, size.Y}}}, got.Result.DataInfo)
	assert.Equal(t, numbers, got.Result.OCRResults[1].Pruned.Texts)
	inch := pdftest.File(pdftest.Page{Width: 72, Height: 36})
	assert.Equal(t, []pageSize{{144, 72}}, s.paddle(inch).Result.DataInfo.Pages)
	assert.Equal(t, []pageSize{{100, 50}}, start(t, Config{OCR: s.pages.reader, PDF: pdf.Options{DPI: 100}}).paddle(inch).Result.DataInfo.Pages)
	s.ask("/ocr", paddleBody(pdftest.File(scan, scan, scan, scan))).fails(t, http.StatusRequestEntityTooLarge, "has 4 pages")
	s.ask("/ocr", paddleBody(pdftest.File(scan), `"fileType":1`)).fails(t, http.StatusUnprocessableEntity, "the file is a PDF")
	s.ask("/v1/ocr", "%PDF-1.7 and no more").fails(t, http.StatusBadRequest, "damaged")
	s.ask("/v1/ocr", string(pdftest.File(pdftest.Page{Width: 3600, Height: 3600}))).fails(t, http.StatusRequestEntityTooLarge, "limit of 20971520 pixels")
	blank := s.ask("/v1/ocr", string(pdftest.File(pdftest.Page{Width: 1080, Height: 1080})))
	assert.Contains(t, blank.body, `"width":3000`)
	assert.Contains(t, blank.header.Get(headerNotice), "nothing to draw")

	// A picture does not wait for pages that hold every core.
	stuck := pdftest.Endless()
	stuck.Width, stuck.Height = 600, 600
	leave := s.occupy(workers.Size(), "/v1/ocr", string(pdftest.File(stuck, stuck)))
	await(t, "the pages to begin", func() bool { return s.pages.lanes.Running() == int64(workers.Size()) && s.pages.lanes.Waiting() > 0 })
	assert.Equal(t, numbers, s.paddle(sample("numbers.png")).first().Texts)
	assert.EqualValues(t, workers.Size(), s.pages.lanes.Running())
	leave()
}
