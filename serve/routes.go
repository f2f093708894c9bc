package serve

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// route is one kind of request.
type route struct {
	// name is the route in metrics and logs.
	name, method string
	// probe marks a route that needs no token, and is neither logged nor counted.
	probe  bool
	handle func(*exchange) error
	// explain returns the body of a failure.
	explain func(x *exchange, status int, err error) []byte
}

func (h *Handler) routes() *http.ServeMux {
	mux := http.NewServeMux()
	add := func(r route, paths ...string) {
		if r.explain == nil {
			r.explain = plainFailure
		}
		for _, path := range paths {
			mux.HandleFunc(path, func(w http.ResponseWriter, request *http.Request) { h.exchange(&r, w, request) })
		}
	}
	ofModel := func(suffix string) []string {
		return []string{"/v2/models/{model}" + suffix, "/v2/models/{model}/versions/{version}" + suffix}
	}
	const get, post = http.MethodGet, http.MethodPost
	add(route{name: "live", method: get, probe: true, handle: live}, "/v2/health/live")
	add(route{name: "ready", method: get, probe: true, handle: ready}, "/v2/health/ready")
	add(route{name: "server", method: get, handle: describeServer}, "/v2", "/v2/{$}")
	add(route{name: "model", method: get, handle: describeModel}, ofModel("")...)
	add(route{name: "model_ready", method: get, handle: modelReady}, ofModel("/ready")...)
	add(route{name: "infer", method: post, handle: infer}, ofModel("/infer")...)
	add(route{name: "health", method: get, probe: true, handle: paddleHealth, explain: paddleFailure}, "/health")
	add(route{name: "ocr", method: post, handle: paddleOCR, explain: paddleFailure}, "/ocr")
	add(route{name: "layout_parsing", method: post, handle: layoutParsing, explain: paddleFailure}, "/layout-parsing")
	add(route{name: "records", method: post, handle: readRecords, explain: recordsFailure}, "/v1/ocr")
	add(route{name: "metrics", method: get, handle: h.metrics.scrape}, "/metrics")
	add(route{name: "unknown", handle: unknownRoute}, "/")
	return mux
}

func unknownRoute(*exchange) error {
	return refuse(http.StatusNotFound, "no such route: there are /v2, /v2/health/live, /v2/health/ready, /v2/models/NAME, "+
		"/v2/models/NAME/ready, /v2/models/NAME/infer, /ocr, /health, /v1/ocr and /metrics")
}

// admit checks a request's token and method.
func (r *route) admit(x *exchange) error {
	method := x.request.Method
	switch {
	case !r.probe && x.token != nil && !x.token.isBorneBy(x.request):
		x.writer.Header().Set("WWW-Authenticate", "Bearer")
		return refuse(http.StatusUnauthorized, "the token is missing or wrong: send the header Authorization: Bearer TOKEN")
	case r.method != "" && method != r.method && (method != http.MethodHead || r.method != http.MethodGet):
		x.writer.Header().Set("Allow", r.method)
		return refuse(http.StatusMethodNotAllowed, "this route takes %s", r.method)
	}
	return nil
}

// digest stands for a token, so that comparing takes the same time whatever its length.
type digest [sha256.Size]byte

func digestOf(token string) digest { return sha256.Sum256([]byte(token)) }

func (d *digest) isBorneBy(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := digestOf(strings.TrimSpace(token))
	return subtle.ConstantTimeCompare(d[:], given[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}
