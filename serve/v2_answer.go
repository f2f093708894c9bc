package serve

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/tholepin/thole/tensor"
)

type answerHead struct {
	Model   string `json:"model_name"`
	Version string `json:"model_version"`
	ID      string `json:"id,omitempty"`
}

type outputHead struct {
	description
	Parameters outputParameters `json:"parameters,omitzero"`
}

type outputParameters struct {
	BinarySize *int `json:"binary_data_size,omitempty"`
	// LoD is JSON within a string, since the protocol's parameters are scalars.
	LoD string `json:"lod,omitempty"`
}

// encodeOutputs makes the answer to an inference. The caller holds a token.
func (x *exchange) encodeOutputs(m *model, call *inference, outputs []*tensor.Tensor) error {
	text := append(openObject(nil, answerHead{m.name, onlyVersion, call.id}), `,"outputs":[`...)
	var binary [][]byte
	for i, wanted := range call.outputs {
		t := outputs[wanted.index]
		head := outputHead{description: description{wanted.name, datatypeName(t.DType()), append(tensor.Shape{}, t.Shape()...)}}
		if head.Datatype == "" {
			return refuse(http.StatusBadRequest, "the output %q is %v, which the protocol has no datatype for", wanted.name, t.DType())
		}
		if err := x.charge(int64(len(t.Bytes()))); err != nil {
			return err
		}
		if len(t.LoD()) > 0 {
			lod, _ := json.Marshal(t.LoD()) // Integers cannot fail.
			head.Parameters.LoD = string(lod)
		}
		if *wanted.binary {
			head.Parameters.BinarySize, binary = new(len(t.Bytes())), append(binary, t.Bytes())
		}
		if i > 0 {
			text = append(text, ',')
		}
		if text = openObject(text, head); !*wanted.binary {
			var err error
			if text, err = x.appendElements(append(text, `,"data":`...), t); err != nil {
				return err
			}
		}
		text = append(text, '}')
	}
	if x.answer = append(x.answer, append(text, "]}"...)); binary != nil {
		x.writer.Header().Set(headerLength, strconv.FormatInt(lengthOf(x.answer), 10))
		x.writer.Header().Set("Content-Type", "application/octet-stream")
		x.answer = append(x.answer, binary...)
	}
	return nil
}

// openObject appends a struct of strings and integers without its closing brace.
func openObject(text []byte, fields any) []byte {
	object, _ := json.Marshal(fields) // Those cannot fail.
	return append(text, object[:len(object)-1]...)
}

// appendElements appends a flat list. Each chunk that fills becomes a part of the answer, so none is copied to grow.
func (x *exchange) appendElements(text []byte, t *tensor.Tensor) ([]byte, error) {
	const longestElement = 32
	kind, elements := numeralOf(t.DType()), t.Bytes()
	text = append(text, '[')
	err := each(x, t.Len(), func(i int) error {
		if i > 0 {
			text = append(text, ',')
		}
		if text = kind.Append(text, elements[i*kind.Size:]); len(text) < chunk-longestElement {
			return nil
		}
		x.answer, text = append(x.answer, text), make([]byte, 0, chunk)
		return x.charge(chunk)
	})
	return append(text, ']'), err
}
