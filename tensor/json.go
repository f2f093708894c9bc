package tensor

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/base/numeral"
)

type jsonTensor[Data any] struct {
	DType DType `json:"dtype"`
	Shape Shape `json:"shape"`
	Data  Data  `json:"data"`
	LoD   LoD   `json:"lod,omitempty"`
}

// MarshalJSON gives {"dtype":"float32","shape":[1,2],"data":[0.5,1]}, with "lod" if there is one. The
// data is flat, in row-major order. Integers keep all their digits, and a complex number is an array
// of its two parts. Floats that JSON lacks are the strings "NaN", "Infinity" and "-Infinity".
// The zero Tensor is null.
func (t Tensor) MarshalJSON() ([]byte, error) {
	if t.dtype == 0 {
		return []byte("null"), nil
	}
	data := numeral.TypeOf(t.dtype.String(), t.dtype.Size()).AppendList(nil, t.data)
	return json.Marshal(jsonTensor[json.RawMessage]{t.dtype, append(Shape{}, t.shape...), data, t.lod})
}

// UnmarshalJSON is the inverse of [Tensor.MarshalJSON], and replaces all of t. An element that the type
// cannot hold is an [ErrDType]. It allocates in step with the text, whatever the shape claims.
func (t *Tensor) UnmarshalJSON(text []byte) error {
	var given *jsonTensor[[]json.RawMessage]
	if err := json.Unmarshal(text, &given); err != nil || given == nil {
		return err
	}
	if given.DType == 0 {
		return fmt.Errorf(`%w: the tensor has no "dtype"`, ErrDType)
	}
	if given.Shape == nil || given.Data == nil {
		return fmt.Errorf(`%w: a tensor needs both "shape" and "data"`, ErrShape)
	}
	kind := numeral.TypeOf(given.DType.String(), given.DType.Size())
	data := memory.New(len(given.Data) * kind.Size)[:0]
	for i, element := range given.Data {
		var err error
		if data, err = parseElement(data, element, kind); err != nil {
			return fmt.Errorf("%w: element %d, %.40s, %w", ErrDType, i, element, err)
		}
	}
	decoded, err := FromBytes(given.DType, data, given.Shape...)
	if err == nil {
		decoded, err = decoded.WithLoD(given.LoD)
	}
	if err == nil {
		*t = *decoded
	}
	return err
}

func parseElement(data, text []byte, kind numeral.Type) ([]byte, error) {
	if kind.Part() == kind {
		return kind.Parse(data, bytes.Trim(text, `"`))
	}
	var parts []json.RawMessage
	if json.Unmarshal(text, &parts) != nil || len(parts) != 2 {
		return nil, fmt.Errorf("%w of the form [real, imaginary]", numeral.ErrSyntax)
	}
	data, err := parseElement(data, parts[0], kind.Part())
	if err != nil {
		return nil, err
	}
	return parseElement(data, parts[1], kind.Part())
}
