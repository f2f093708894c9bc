package serve

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/base/jsonline"
	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/raster"
)

// envelope starts every answer of PaddleX's.
type envelope struct {
	LogID   string `json:"logId"`
	Code    int    `json:"errorCode"`
	Message string `json:"errorMsg"`
}

func (x *exchange) envelope(code int, message string) envelope {
	return envelope{cmp.Or(x.logID, uuid.NewString()), code, message}
}

func paddleFailure(x *exchange, status int, err error) []byte {
	if status == http.StatusBadRequest {
		x.status = http.StatusUnprocessableEntity
	}
	text, _ := jsonline.Marshal(x.envelope(x.status, err.Error())) // Strings and integers cannot fail.
	return text
}

func paddleHealth(x *exchange) error {
	if x.draining() {
		return errDraining
	}
	return x.reply(x.envelope(0, "Healthy"))
}

func layoutParsing(*exchange) error {
	return refuse(http.StatusNotImplemented, "Thole has no layout parsing, tables or formulas: /ocr gives the text, in reading order")
}

// paddleDPI is the resolution at which PaddleX draws every PDF. Its clients halve a box to get points.
const paddleDPI = 144

// The values of fileType.
const filePDF, filePicture = 0, 1

// paddleRequest is the body of /ocr.
type paddleRequest struct {
	file      []byte
	fileType  *int
	tuning    access.Tuning
	visualize bool
}

// absentStages are the switches of PaddleX's pipelines for what Thole lacks.
var absentStages = []string{
	"useDocUnwarping", "useLayoutDetection", "useTableRecognition", "useFormulaRecognition", "useSealRecognition",
	"useChartRecognition", "useRegionDetection",
}

// setting decodes as leniently as PaddleX: a number or a switch may be in quotes, an integer 960.0, and a switch 0 or 1.
type setting struct{ into any }

func (s *setting) UnmarshalJSON(text []byte) error {
	word := string(bytes.Trim(text, `" `))
	switch s.into.(type) {
	case *bool, **bool:
		if on, err := strconv.ParseBool(word); err == nil {
			text = strconv.AppendBool(nil, on)
		}
	case **int, **float64:
		if number, err := strconv.ParseFloat(word, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			text = strconv.AppendFloat(nil, number, 'f', -1, 64)
		}
	}
	return json.Unmarshal(text, s.into)
}

func (x *exchange) decodePaddle(body []byte) (*paddleRequest, error) {
	r, d := &paddleRequest{visualize: true}, newDocument(body)
	t := &r.tuning
	fields := map[string]any{
		"logId": &x.logID, "fileType": &r.fileType, "visualize": &r.visualize, "returnWordBox": &t.Words,
		"useDocOrientationClassify": &t.TurnPages, "useTextlineOrientation": &t.TurnLines,
		"textDetLimitSideLen": &t.Limit, "textDetLimitType": &t.LimitType, "textDetThresh": &t.Threshold,
		"textDetBoxThresh": &t.BoxThreshold, "textDetUnclipRatio": &t.UnclipRatio, "textRecScoreThresh": &t.MinScore,
	}
	var encoded []byte
	var absent string
	d.object(func(key string) {
		var wanted bool
		switch {
		case key == "file":
			encoded = d.UnsafeBytes()
		case fields[key] != nil:
			d.decode(key, &setting{fields[key]})
		case slices.Contains(absentStages, key):
			if d.decode(key, &setting{&wanted}); wanted {
				absent = key
			}
		default:
			d.SkipRecursive()
		}
	})
	switch err := d.end(); {
	case err != nil:
		return nil, err
	case absent != "":
		return nil, badRequest("%s asks for a stage that Thole lacks: leave it out, or set it to false", absent)
	case len(encoded) == 0:
		return nil, badRequest(`"file" is missing or empty: it must hold a picture or a PDF in Base64`)
	case bytes.Contains(encoded[:min(len(encoded), len(" https://"))], []byte("://")):
		return nil, badRequest(`"file" is a URL, and Thole fetches none: send the file itself, in Base64`)
	}
	if bytes.HasPrefix(encoded, []byte("data:")) {
		_, encoded, _ = bytes.Cut(encoded, []byte(";base64,"))
	}
	err := x.charge(int64(base64.StdEncoding.DecodedLen(len(encoded))))
	if err != nil {
		return nil, err
	}
	if r.file, err = base64.StdEncoding.AppendDecode(nil, encoded); err != nil {
		return nil, badRequest(`"file" is not Base64: %v`, err)
	}
	return r, r.checkType()
}

func (r *paddleRequest) checkType() error {
	switch {
	case r.fileType == nil:
	case *r.fileType != filePDF && *r.fileType != filePicture:
		return badRequest("fileType must be 0 for a PDF or 1 for a picture, not %d", *r.fileType)
	case *r.fileType == filePDF && decode.Recognized(r.file):
		return badRequest("fileType is 0, for a PDF, but the file is a picture")
	case *r.fileType == filePicture && decode.IsPDF(r.file):
		return badRequest("fileType is 1, for a picture, but the file is a PDF")
	}
	return nil
}

func paddleOCR(x *exchange) error {
	if x.pages == nil {
		return errNoOCR
	}
	body, err := x.receive()
	if err != nil {
		return err
	}
	var r *paddleRequest
	err = x.compute(func() (err error) {
		r, err = x.decodePaddle(body)
		return err
	})
	if err != nil {
		return err
	}
	x.refund(int64(cap(body)))
	// The server's own --words is for its records.
	r.tuning.Words = cmp.Or(r.tuning.Words, new(false))
	settled, how := r.tuning, reading{dpi: paddleDPI}
	if _, err := x.pages.tuned(&settled); err != nil {
		return err
	}
	if settled.Limit != nil && *settled.LimitType != "max" {
		how.leastPixels = int64(*settled.Limit) * int64(*settled.Limit)
	}
	pages, err := readPages(x, r.file, how, func(picture *raster.RGB) (paddlePage, error) { return x.readPaddlePage(r, picture) })
	if err != nil {
		return err
	}

	text := append(openObject(nil, x.envelope(0, "Success")), `,"result":{"ocrResults":[`...)
	x.answer = [][]byte{text}
	for i, page := range pages {
		if i > 0 {
			x.answer = append(x.answer, []byte(","))
		}
		x.answer = append(x.answer, page.result)
	}
	x.answer = append(x.answer, append(openObject([]byte(`],"dataInfo":`), dataInfoOf(r.file, pages)), "}}}\n"...))
	return nil
}

type pageSize struct {
	Width  int `json:"width,omitempty"`
	Height int `json:"height,omitempty"`
}

type dataInfo struct {
	pageSize
	Count int        `json:"numPages,omitempty"`
	Pages []pageSize `json:"pages,omitempty"`
	Type  string     `json:"type"`
}

func dataInfoOf(file []byte, pages []paddlePage) dataInfo {
	info := dataInfo{Count: len(pages), Type: "tiff"}
	if decode.IsPDF(file) {
		info.Type = "pdf"
	} else if len(pages) == 1 {
		return dataInfo{pageSize: pages[0].size, Type: "image"}
	}
	for _, page := range pages {
		info.Pages = append(info.Pages, page.size)
	}
	return info
}
