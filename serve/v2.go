package serve

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"unicode"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/pipeline"
	"github.com/tholepin/thole/tensor"
)

// onlyVersion is that of every model.
const onlyVersion = "1"

// The sizes of body that part a model's lanes.
const smallBody, mediumBody = 16 << 10, 1 << 20

// model is one that is served.
type model struct {
	*thole.Model
	name            string
	inputs, outputs []thole.TensorInfo
	lanes           *pipeline.Lanes
}

func newModel(name string, loaded *thole.Model, limits Limits) (*model, error) {
	unfit := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	if strings.Trim(name, ".") == "" || strings.ContainsFunc(name, unfit) {
		return nil, fmt.Errorf(`a model's name must be of letters, digits, "-", "_" and ".", got %q`, name)
	}
	if loaded == nil {
		return nil, fmt.Errorf("the model %q is nil", name)
	}
	// The budget has counted the bodies, so each takes one place whatever its size.
	const room = 1 << 62
	lanes := pipeline.NewLanes(smallBody, mediumBody, room, limits.Waiting, limits.QueueTimeout)
	return &model{loaded, name, loaded.Inputs(), loaded.Outputs(), lanes}, nil
}

// findModel returns the one that the path names.
func (x *exchange) findModel() (*model, error) {
	name, version := x.request.PathValue("model"), x.request.PathValue("version")
	m := x.models[name]
	if m == nil {
		return nil, refuse(http.StatusNotFound, "there is no model %.100q; the models are %q", name, slices.Sorted(maps.Keys(x.models)))
	}
	if x.model = m.name; version != "" && version != onlyVersion {
		return nil, refuse(http.StatusNotFound, "the model %q has no version %.40q, only %s", name, version, onlyVersion)
	}
	return m, nil
}

func live(x *exchange) error { return x.reply(map[string]bool{"live": true}) }

// readiness sets the status of a probe, whose body is the same in form either way.
func (x *exchange) readiness() bool {
	if x.draining() {
		x.status = http.StatusServiceUnavailable
		x.writer.Header().Set("Retry-After", "1")
	}
	return x.status == http.StatusOK
}

func ready(x *exchange) error { return x.reply(map[string]bool{"ready": x.readiness()}) }

func modelReady(x *exchange) error {
	m, err := x.findModel()
	if err != nil {
		return err
	}
	return x.reply(map[string]any{"name": m.name, "ready": x.readiness()})
}

func describeServer(x *exchange) error {
	version := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&build.Main}, build.Deps...) {
			if module.Path == "github.com/tholepin/thole" {
				version = module.Version
			}
		}
	}
	return x.reply(map[string]any{"name": "thole", "version": cmp.Or(version, "(devel)"), "extensions": []string{"binary_tensor_data"}})
}

// description is what the protocol says of any tensor.
type description struct {
	Name     string       `json:"name"`
	Datatype string       `json:"datatype"`
	Shape    tensor.Shape `json:"shape"`
}

func describeModel(x *exchange) error {
	m, err := x.findModel()
	if err != nil {
		return err
	}
	describe := func(infos []thole.TensorInfo) []description {
		all := make([]description, len(infos))
		for i, info := range infos {
			if all[i] = (description{info.Name, datatypeName(info.DType), info.Shape}); info.Shape == nil {
				all[i].Shape = tensor.Shape{-1}
			}
		}
		return all
	}
	return x.reply(map[string]any{
		"name": m.name, "versions": []string{onlyVersion}, "platform": "thole_" + access.OriginOf(m.Model).Format,
		"inputs": describe(m.inputs), "outputs": describe(m.outputs),
	})
}

func infer(x *exchange) error {
	m, err := x.findModel()
	if err != nil {
		return err
	}
	body, err := x.receive()
	if err != nil {
		return err
	}
	leave, err := x.enter(m.lanes, int64(len(body)))
	if err != nil {
		return err
	}
	defer leave()
	var call *inference
	err = x.compute(func() (err error) {
		call, err = decodeInference(x, m.inputs, m.outputs, body, x.request.Header.Get(headerLength))
		return err
	})
	if err != nil {
		return err
	}
	x.refund(int64(cap(body)))
	outputs, err := m.Run(x.ctx, call.inputs)
	if err != nil {
		return err
	}
	return x.compute(func() error {
		if err := x.encodeOutputs(m, call, outputs); err != nil {
			return err
		}
		return x.compress()
	})
}
