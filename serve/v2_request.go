package serve

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/tensor"
)

// headerLength gives the length of the JSON that binary tensors follow.
const headerLength = "Inference-Header-Content-Length"

// inference is a decoded request. It holds no part of the body.
type inference struct {
	id      string
	inputs  map[string]*tensor.Tensor
	outputs []wantedOutput
}

type wantedOutput struct {
	name   string
	index  int
	binary *bool
}

// givenInput is an input whose elements are still in the body.
type givenInput struct {
	description
	lod tensor.LoD
	// text is its JSON data. Without any, it has binarySize bytes after the JSON.
	text       []byte
	binarySize *int
}

// meter is what decoding needs of its exchange.
type meter interface {
	charge(bytes int64) error
	poll() error
}

func decodeInference(m meter, inputs, outputs []thole.TensorInfo, body []byte, jsonLength string) (*inference, error) {
	length := len(body)
	if jsonLength != "" {
		var err error
		if length, err = strconv.Atoi(jsonLength); err != nil || length < 0 || length > len(body) {
			return nil, badRequest("%s must be from 0 to the body's %d bytes, not %.40q", headerLength, len(body), jsonLength)
		}
	}
	// A few names too many get a message that names them.
	const spare = 16
	call, d := &inference{inputs: map[string]*tensor.Tensor{}}, newDocument(body[:length])
	var given []givenInput
	var allBinary bool
	d.object(func(key string) {
		switch key {
		case "id":
			d.decode(key, &call.id)
		case "inputs":
			given = nil
			d.list(key, len(inputs)+spare, func() { given = append(given, d.input()) })
		case "outputs":
			call.outputs = nil
			d.list(key, len(outputs)+spare, func() { call.outputs = append(call.outputs, d.output()) })
		case "parameters":
			d.parameters(map[string]any{"binary_data_output": &allBinary})
		default:
			d.SkipRecursive()
		}
	})
	if err := d.end(); err != nil {
		return nil, err
	}
	if err := call.chooseOutputs(outputs, allBinary); err != nil {
		return nil, err
	}
	return call, call.takeInputs(m, inputs, given, body[length:])
}

func (d *document) input() (in givenInput) {
	d.object(func(key string) {
		switch key {
		case "name":
			d.decode(key, &in.Name)
		case "datatype":
			d.decode(key, &in.Datatype)
		case "shape":
			in.Shape = tensor.Shape{}
			d.list(key, limit.MostRank, func() {
				size := -1 // for a null
				d.decode(key, &size)
				in.Shape = append(in.Shape, size)
			})
		case "data":
			if in.text = d.Raw(); !d.Ok() {
				in.text = nil
			}
		case "parameters":
			d.parameters(map[string]any{"binary_data_size": &in.binarySize, "lod": (*lodParameter)(&in.lod)})
		default:
			d.SkipRecursive()
		}
	})
	return in
}

func (d *document) output() (out wantedOutput) {
	d.object(func(key string) {
		switch key {
		case "name":
			d.decode(key, &out.name)
		case "parameters":
			d.parameters(map[string]any{"binary_data": &out.binary})
		default:
			d.SkipRecursive()
		}
	})
	return out
}

// parameters decodes those that are known, and refuses those of Triton's extensions that would change the answer.
func (d *document) parameters(known map[string]any) {
	d.object(func(key string) {
		switch into := known[key]; {
		case into != nil:
			d.decode(key, into)
		case key == "classification" || strings.HasPrefix(key, "shared_memory_"):
			d.AddError(fmt.Errorf("the parameter %.40q is of an extension that Thole lacks", key))
		default:
			d.SkipRecursive()
		}
	})
}

// lodParameter is lists of offsets, or a string that holds them: some clients allow no list as a parameter.
type lodParameter tensor.LoD

func (p *lodParameter) UnmarshalJSON(text []byte) error {
	var inner string
	if json.Unmarshal(text, &inner) == nil {
		text = []byte(inner)
	}
	const mostLevels = 16
	if strings.Count(string(text), "[") > 1+mostLevels || json.Unmarshal(text, (*tensor.LoD)(p)) != nil {
		return fmt.Errorf("want a list of offsets for each level, as in [[0,3,7]], got %.40q", text)
	}
	return nil
}

// indexOf finds a tensor by its name.
func indexOf(infos []thole.TensorInfo, kind, name string) (int, error) {
	index := slices.IndexFunc(infos, func(info thole.TensorInfo) bool { return info.Name == name })
	if index >= 0 {
		return index, nil
	}
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Name
	}
	return 0, badRequest("there is no %s %.100q; the model's %ss are %q", kind, name, kind, names)
}

func (call *inference) chooseOutputs(infos []thole.TensorInfo, allBinary bool) (err error) {
	for i := range call.outputs {
		out := &call.outputs[i]
		if out.index, err = indexOf(infos, "output", out.name); err != nil {
			return err
		}
		if slices.ContainsFunc(call.outputs[:i], func(other wantedOutput) bool { return other.index == out.index }) {
			return badRequest("the output %q is asked for twice", out.name)
		}
		if out.binary == nil {
			out.binary = &allBinary
		}
	}
	if len(call.outputs) == 0 {
		for i, info := range infos {
			call.outputs = append(call.outputs, wantedOutput{info.Name, i, &allBinary})
		}
	}
	return nil
}

func (call *inference) takeInputs(m meter, infos []thole.TensorInfo, given []givenInput, binary []byte) error {
	for _, in := range given {
		index, err := indexOf(infos, "input", in.Name)
		if err != nil {
			return err
		}
		if call.inputs[in.Name] != nil {
			return badRequest("the input %q is given twice", in.Name)
		}
		if call.inputs[in.Name], binary, err = in.tensor(m, infos[index].DType, binary); err != nil {
			return fmt.Errorf("input %q: %w", in.Name, err)
		}
	}
	if len(binary) > 0 {
		return badRequest("%d bytes follow the last input's binary data", len(binary))
	}
	return nil
}

// tensor returns the input in the type that the model wants, and the binary data that follows its own.
func (in *givenInput) tensor(m meter, want tensor.DType, binary []byte) (t *tensor.Tensor, rest []byte, err error) {
	kind, known := datatypes[in.Datatype]
	switch {
	case !known:
		return nil, nil, badRequest("the datatype must be BOOL, or INT, UINT or FP with its bits, as in FP32, not %.40q", in.Datatype)
	case in.Shape == nil:
		return nil, nil, badRequest(`it has no "shape"`)
	case (in.text == nil) == (in.binarySize == nil):
		return nil, nil, badRequest(`it needs either "data" or the parameter "binary_data_size"`)
	}
	// The widest type bounds them all.
	if _, err := in.Shape.ByteLen(tensor.Int64); err != nil {
		return nil, nil, err
	}
	switch count := in.Shape.Len(); {
	case in.text != nil:
		t, err = parseElements(m, in.text, kind.held, in.Shape)
	case *in.binarySize != count*kind.size:
		err = badRequest("%s%v takes %d bytes, but binary_data_size is %d", in.Datatype, in.Shape, count*kind.size, *in.binarySize)
	case *in.binarySize > len(binary):
		err = badRequest("it takes %d bytes, but only %d are left after the length that %s gives", *in.binarySize, len(binary), headerLength)
	default:
		t, err = kind.load(m, binary[:*in.binarySize], in.Shape)
		binary = binary[*in.binarySize:]
	}
	if err == nil && want != 0 && want != t.DType() {
		if t, err = convert(m, t, want); err != nil {
			err = fmt.Errorf("it is %s, and the model wants %s: %w", in.Datatype, cmp.Or(datatypeName(want), want.String()), err)
		}
	}
	if err == nil && in.lod != nil {
		t, err = t.WithLoD(in.lod)
	}
	return t, binary, err
}
