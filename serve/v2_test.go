package serve

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/tensor"
)

// ofX is a request whose one input is x.
func ofX(datatype, shape, data string) string {
	return fmt.Sprintf(`{"inputs":[{"name":"x","datatype":%q,"shape":%s,"data":%s}]}`, datatype, shape, data)
}

// binaryX is such a request in binary, with its header.
func binaryX(datatype, shape string, elements any) (body, header, length string) {
	data := must(binary.Append(nil, binary.LittleEndian, elements))
	head := fmt.Sprintf(`{"inputs":[{"name":"x","datatype":%q,"shape":%s,"parameters":{"binary_data_size":%d}}]}`, datatype, shape, len(data))
	return head + string(data), headerLength, strconv.Itoa(len(head))
}

func TestMetadata(t *testing.T) {
	s := start(t, Config{Models: models(t)})
	const sum = `{"name":"sum","versions":["1"],"platform":"thole_pir",
		"inputs":[{"name":"x","datatype":"FP32","shape":[-1,2]},{"name":"y","datatype":"FP32","shape":[-1,2]}],
		"outputs":[{"name":"sum","datatype":"FP32","shape":[-1,2]},{"name":"same","datatype":"FP32","shape":[-1,2]}]}`
	for path, want := range map[string]string{
		"/v2/health/live": `{"live":true}`, "/v2/health/ready": `{"ready":true}`, "/v2/models/sum": sum, "/v2/models/sum/versions/1": sum,
		"/v2/models/sum/versions/1/ready": `{"name":"sum","ready":true}`,
	} {
		assert.JSONEq(t, want, s.ask(path, "").body, path)
	}
	assert.Contains(t, s.ask("/v2", "").body, `"extensions":["binary_tensor_data"]`)
	s.ask("/v2/models/other/ready", "").fails(t, http.StatusNotFound, `no model "other"; the models are ["countdown" "echo"`)
	s.ask("/v2/models/sum/versions/2", "").fails(t, http.StatusNotFound, `no version "2"`)
	s.ask("/v2/models/sum/infer", "").fails(t, http.StatusMethodNotAllowed, "takes POST")
	s.ask("/v2/repository/index", "{}").fails(t, http.StatusNotFound, "no such route")
	s.ask("/ocr", "{}").fails(t, http.StatusNotFound, "--ocr")
}

func TestDigitsGetPaddlesAnswers(t *testing.T) {
	s := start(t, Config{Models: map[string]*thole.Model{"digits": load(t, os.DirFS("../examples/digits/model"))}})
	x, want := must(tensor.LoadNPY("../examples/digits/digits.npy")), must(tensor.LoadNPY("../examples/digits/testdata/paddle.npy"))
	body, header, length := binaryX("FP32", x.Shape().String(), x.Bytes())
	got := parse[struct{ Outputs []struct{ Data []float32 } }](t, s.infer("digits", body, header, length).body)
	assert.InDeltaSlice(t, must(tensor.Data[float32](want)), got.Outputs[0].Data, 1e-4)
}

func TestOutputsAreChosenAndBinaryOrNot(t *testing.T) {
	s := start(t, Config{Models: models(t)})
	const inputs = `"inputs":[{"data":[[1,2]],"name":"y","shape":[1,2],"datatype":"FP32"},{"name":"x","shape":[1,2],"datatype":"FP32","data":[0.5,4]}]`
	assert.JSONEq(t, `{"model_name":"sum","model_version":"1","id":"007","outputs":[
		{"name":"sum","datatype":"FP32","shape":[1,2],"data":[1.5,6]},{"name":"same","datatype":"FP32","shape":[1,2],"data":[0.5,4]}]}`,
		s.ask("/v2/models/sum/versions/1/infer", "\ufeff"+`{"id":"007","parameters":null,"more":[{}],`+inputs+`}`).body)

	got := s.infer("sum", `{`+inputs+`,"parameters":{"binary_data_output":true},"outputs":[{"name":"same"},{"name":"sum","parameters":{"binary_data":false}}]}`)
	length := must(strconv.Atoi(got.header.Get(headerLength)))
	assert.JSONEq(t, `{"model_name":"sum","model_version":"1","outputs":[{"name":"same","datatype":"FP32","shape":[1,2],"parameters":{"binary_data_size":8}},
		{"name":"sum","datatype":"FP32","shape":[1,2],"data":[1.5,6]}]}`, got.body[:length])
	assert.Equal(t, "\x00\x00\x00\x3f\x00\x00\x80\x40", got.body[length:])
}

func TestElementsComeBackAsTheyWereSent(t *testing.T) {
	s := start(t, Config{Models: models(t)})
	for _, c := range [][5]string{
		{"ids", "INT64", "[1,2]", "[9007199254740993, -9223372036854775808]", "[9007199254740993,-9223372036854775808]"},
		{"ids", "INT32", "[2,2]", "[ [1, 2],\n[3.0, 4e2] ]", "[1,2,3,400]"},
		{"ids", "FP64", "[1,2]", "[3,4611686018427387904]", "[3,4611686018427387904]"},
		{"echo", "FP64", "[1,2]", "[0.1,1e-60]", "[0.1,0]"},
		{"echo", "UINT8", "[1,2]", "[0,255]", "[0,255]"},
		{"echo", "FP32", "[2,2]", `["NaN","Infinity","-Infinity",1]`, `["NaN","Infinity","-Infinity",1]`},
		{"echo", "FP32", "[0,2]", "[]", "[]"},
	} {
		assert.Contains(t, s.infer(c[0], ofX(c[1], c[2], c[3])).body, `"data":`+c[4]+"}")
	}
	for _, c := range []struct {
		model, datatype string
		elements        any
		want            string
	}{
		{"echo", "FP16", []uint16{0xc100, 0x0001, 0x7bff, 0xfc00}, `[-2.5,5.9604645e-08,65504,"-Infinity"]`},
		{"echo", "BF16", []uint16{0x3f80, 0xc020, 0, 0x7fc0}, `[1,-2.5,0,"NaN"]`},
		{"echo", "FP64", []float64{0.1, math.Inf(1), -3, math.NaN()}, `[0.1,"Infinity",-3,"NaN"]`},
		{"ids", "INT32", []int32{-1, math.MinInt32, 0, 7}, `[-1,-2147483648,0,7]`},
		{"ids", "UINT32", []uint32{math.MaxUint32, 1, 2, 3}, `[4294967295,1,2,3]`},
	} {
		body, header, length := binaryX(c.datatype, "[2,2]", c.elements)
		assert.Contains(t, s.infer(c.model, body, header, length).body, `"data":`+c.want+"}")
	}
	long := "[" + strings.Repeat("0.25,", 49_999) + "1]"
	assert.Contains(t, s.infer("echo", ofX("FP32", "[25000,2]", long)).body, `"data":`+long+"}]}")
}

func TestAConversionLosesNothing(t *testing.T) {
	s := start(t, Config{Models: models(t)})
	for element, want := range map[string]string{
		"0.5": "not a whole number", `"NaN"`: "not a whole number", `"Infinity"`: "range of int64", "9223372036854775808": "range of int64", "-1e19": "range of int64",
	} {
		s.infer("ids", ofX("FP64", "[1,2]", "[-0,"+element+"]")).fails(t, http.StatusBadRequest, want)
	}
	assert.Contains(t, s.infer("ids", ofX("FP32", "[1,2]", "[-0,-9223372036854775808]")).body, `"data":[0,-9223372036854775808]`)
}

func TestLoDIsAParameter(t *testing.T) {
	s := start(t, Config{Models: models(t)})
	with := func(lod string) response {
		return s.infer("echo", ofX("FP32", "[3,2]", `[1,2,3,4,5,6],"parameters":{"lod":`+lod+`}`))
	}
	assert.Contains(t, with(`[[0,1,3]]`).body, `"parameters":{"lod":"[[0,1,3]]"}`)
	assert.Contains(t, with(`"[[0,1,3]]"`).body, `"parameters":{"lod":"[[0,1,3]]"}`)
	with(`[[0,1,4]]`).fails(t, http.StatusBadRequest, `input "x": wrong LoD`)
	with(`[0,1,3]`).fails(t, http.StatusBadRequest, "offsets for each level")
}

// badRequests are for the model echo, with what their errors say.
var badRequests = map[string]string{
	` `:                          "empty or cut short",
	`[]`:                         "not the JSON",
	`{} x`:                       "after top-level value",
	`{}`:                         `"x" is missing`,
	`{"inputs":{}}`:              `"inputs" must be a list`,
	`{"id":7}`:                   `"id": want string`,
	`{"inputs":[{"name":"z"}]}`:  `no input "z"; the model's inputs are ["x"]`,
	`{"outputs":[{"name":"z"}]}`: `no output "z"`,
	`{"outputs":[{"name":"y"},{"name":"y"}]}`:                      "twice",
	`{"outputs":[{"name":"y","parameters":{"classification":3}}]}`: "extension that Thole lacks",
	`{"inputs":[` + strings.Repeat("{},", 99) + `{}]}`:             "over 17 items",
	`{"inputs":[{"name":"x","datatype":"FP32","data":[1]}]}`:       `no "shape"`,
	`{"inputs":[{"name":"x","datatype":"FP32","shape":[1,2]}]}`:    `either "data" or`,
	ofX("BYTES", "[1,2]", `["a","b"]`):                             `not "BYTES"`,
	ofX("BOOL", "[1,2]", "[true,false]"):                           "it is BOOL, and the model wants FP32",
	ofX("FP64", "[1,2]", "[1,1e60]"):                               "element 1, 1e+60, is beyond the range of float32",
	ofX("INT8", "[1,2]", "[1,128]"):                                "beyond the range of int8",
	ofX("FP32", "[1,2]", "[1,null]"):                               "element 1, null, is not a number",
	ofX("FP32", "[1,2]", "[1,NaN]"):                                `at byte 66; JSON has no such number, so write "NaN"`,
	ofX("FP32", "[1,2]", "[1,-Infinity]"):                          "in quotes",
	ofX("FP32", "[1,2]", "[1 2]"):                                  "invalid character '2' after array element",
	ofX("FP32", "[1,2]", "[1,2,3]"):                                "a list of more than 2",
	ofX("FP32", "[2,2]", "[[1,2,3],[4]]"):                          "a list of more than 2",
	ofX("FP32", "[2,2]", "[[1],[2,3,4]]"):                          "a list of 1 where 2",
	ofX("FP32", "[1,2]", "[1,[2]]"):                                "a list where a value",
	ofX("FP32", "[2]", "[1,2]"):                                    "want rank 2",
	ofX("FP32", "[-1,2]", "[1,2]"):                                 "wrong shape",
	ofX("FP32", "[1.5,2]", "[1,2]"):                                `"shape": want int`,
	ofX("FP32", "[100000000,2]", "[1,2]"):                          "the data has at most 2",
	ofX("FP32", "[2147483647,2147483647,2147483647]", "[1,2]"):     "wrong shape",
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	s := start(t, Config{Models: models(t)})
	for body, want := range badRequests {
		s.infer("echo", body).fails(t, http.StatusBadRequest, want)
	}
	s.infer("ids", ofX("FP32", "[1,2]", "[1,2.5]")).fails(t, http.StatusBadRequest, "2.5, is not a whole number")
	s.infer("quotient", ofX("INT64", "[1,2]", "[1,0]")).fails(t, http.StatusBadRequest, "division by zero")

	body, header, length := binaryX("FP32", "[1,2]", []float32{1, 2})
	s.infer("echo", body+"x", header, length).fails(t, http.StatusBadRequest, "1 bytes follow")
	s.infer("echo", body[:len(body)-1], header, length).fails(t, http.StatusBadRequest, "only 7 are left")
	s.infer("echo", body, header, "9999").fails(t, http.StatusBadRequest, header)
	body, header, length = binaryX("FP32", "[100000000,2]", []float32{1, 2})
	s.infer("echo", body, header, length).fails(t, http.StatusBadRequest, "binary_data_size is 8")
	body, header, length = binaryX("UINT64", "[1,2]", []uint64{1, 1 << 63})
	s.infer("ids", body, header, length).fails(t, http.StatusBadRequest, "element 1 is beyond")

	require.NoError(t, s.models["echo"].Close())
	s.infer("echo", ofX("FP32", "[1,2]", "[1,2]")).fails(t, http.StatusServiceUnavailable, "closed")
}

func TestCompression(t *testing.T) {
	s := start(t, Config{Models: models(t), Limits: Limits{Body: 100_000}})
	body := ofX("FP32", "[10000,2]", "["+strings.Repeat("1,", 19_999)+"2]")
	want := s.infer("echo", body, "Accept-Encoding", "gzip, deflate").body
	got := s.infer("echo", packed(gzip.NewWriter, body), "Content-Encoding", "gzip", "Accept-Encoding", "deflate")
	assert.Equal(t, want, string(must(io.ReadAll(must(zlib.NewReader(strings.NewReader(got.body)))))))
	got = s.infer("echo", packed(zlib.NewWriter, body), "Content-Encoding", "deflate", "Accept-Encoding", "gzip")
	assert.Equal(t, want, string(must(io.ReadAll(must(gzip.NewReader(strings.NewReader(got.body)))))))

	s.infer("echo", packed(gzip.NewWriter, body+body+body), "Content-Encoding", "gzip").fails(t, http.StatusRequestEntityTooLarge, "decompressed body")
	s.infer("echo", packed(gzip.NewWriter, body)[:50], "Content-Encoding", "gzip").fails(t, http.StatusBadRequest, "cannot be decompressed")
	s.infer("echo", body, "Content-Encoding", "br").fails(t, http.StatusUnsupportedMediaType, "gzip or deflate")
}

// tally is a meter that refuses nothing.
type tally int64

func (m *tally) charge(bytes int64) error { *m += tally(bytes); return nil }

func (*tally) poll() error { return nil }

func FuzzDecodeInference(f *testing.F) {
	for body := range badRequests {
		f.Add([]byte(body), []byte{})
	}
	f.Add([]byte(ofX("FP64", "[2,2]", `[[1,"NaN"],[3e2,4]],"parameters":{"lod":[[0,2]]}`)), []byte{})
	f.Add([]byte(`{"inputs":[{"name":"n","datatype":"FP16","shape":[2],"parameters":{"binary_data_size":4}}]}`), []byte("\x00\x3c\x00\x40"))
	inputs := []thole.TensorInfo{{Name: "x", DType: tensor.Float32}, {Name: "n", DType: tensor.Int32}, {Name: "any"}}
	f.Fuzz(func(t *testing.T, head, data []byte) {
		var charged tally
		body := bytes.Join([][]byte{head, data}, nil)
		call, err := decodeInference(&charged, inputs, []thole.TensorInfo{{Name: "y"}}, body, strconv.Itoa(len(head)))
		require.LessOrEqual(t, int(charged), 16*len(body), "memory is in step with the body")
		if err != nil {
			require.Equal(t, http.StatusBadRequest, statusOf(err), err)
			return
		}
		for _, info := range inputs {
			if given := call.inputs[info.Name]; given != nil {
				require.True(t, info.DType == 0 || info.DType == given.DType())
				charged -= tally(len(given.Bytes()))
			}
		}
		require.GreaterOrEqual(t, int(charged), 0, "every tensor is charged")
	})
}
