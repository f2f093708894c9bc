package hub

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/hubtest"
)

const token = "hf_0123456789secret"

func TestTokenGoesToTheEndpointAlone(t *testing.T) {
	server, _ := start(t)
	t.Setenv("HF_TOKEN", token+"\r\n")
	assert.Equal(t, content, pulled(t, model, Options{}))
	for _, r := range server.Requests() {
		if isWeights(r) { // The storage differs from the hub only in its port.
			assert.NotContains(t, fmt.Sprint(r.Header, r.URL), token)
		} else {
			assert.Equal(t, "Bearer "+token, r.Header.Get("Authorization"))
		}
	}

	c, err := newClient("https://hub.example/", token)
	require.NoError(t, err)
	for address, want := range map[string]bool{
		"https://HUB.example/a": true, "http://hub.example/a": false, "https://hub.example:444/a": false,
		"https://cdn.hub.example/a": false, "https://hub.example@other.example/a": false,
	} {
		parsed, err := url.Parse(address)
		require.NoError(t, err)
		assert.Equal(t, want, c.isEndpoint(parsed), address)
	}
}

func TestPasswordGoesToTheEndpointAlone(t *testing.T) {
	server, _ := start(t)
	pulled(t, model, Options{Endpoint: strings.Replace(server.URL, "//", "//user:password@", 1)})
	for _, r := range server.Requests() {
		_, password, _ := r.BasicAuth()
		assert.Equal(t, !isWeights(r), password == "password")
		assert.NotContains(t, r.Referer(), "password")
	}
}

func TestSecretsStayOutOfMessages(t *testing.T) {
	server, _ := start(t)
	t.Setenv("HF_TOKEN", token)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("X-Error-Message", "invalid: "+r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusUnauthorized)
	})
	assert.ErrorContains(t, refused(t, server, model), "(invalid: Bearer [token]); check the name, and that HF_TOKEN is valid")

	onWeights(server, func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	assert.NotContains(t, refused(t, server, model).Error(), "secret", "the signature")
}

func TestBadSettings(t *testing.T) {
	for _, setting := range [][2]string{
		{"HF_TOKEN", "secret\nsecret"}, {"HF_ENDPOINT", "secret"}, {"HF_ENDPOINT", "http://a:secret@"}, {"HF_HUB_DOWNLOAD_TIMEOUT", "soon"},
	} {
		server, _ := start(t)
		t.Setenv(setting[0], setting[1])
		err := refused(t, server, model)
		assert.ErrorContains(t, err, setting[0])
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		kind       error
		message    string
		requests   int
	}{
		{401, "", ErrAccess, "set HF_TOKEN if the model is private", 1},
		{403, "", ErrAccess, "terms accepted", 1},
		{404, "", ErrNotFound, "check the name and the revision", 1},
		{429, "", nil, "try again later", tries},
		{429, "3600", nil, "try again later", 1},
		{503, "Fri, 01 Jan 2100 00:00:00 GMT", nil, "503 Service Unavailable", 1},
		{500, "", nil, "500 Internal Server Error", tries},
		{400, "", nil, "400 Bad Request", 1},
	} {
		server := hubtest.Start(t)
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		})
		err := refused(t, server, model)
		assert.Regexp(t, "^"+model+": .*"+c.message, err.Error())
		assert.Len(t, server.Requests(), c.requests, c.status)
		if c.kind != nil {
			assert.ErrorIs(t, err, c.kind)
		}
	}
}

func TestBadListings(t *testing.T) {
	const files = `"siblings": [{"rfilename": "inference.json"}]}`
	commit := strings.Repeat("a", 40)
	for _, c := range [][3]string{
		{"", "<html>Log in</html>", "check HF_ENDPOINT"},
		{"", `{"sha": "../../x", ` + files, "no hash"},
		{"", `{"sha": "` + commit + `", ` + files, "gives no size and hash"},
		{"@" + strings.Repeat("b", 40), `{"sha": "` + commit + `", ` + files, "in place of the one named"},
	} {
		server := hubtest.Start(t)
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, c[1]) })
		assert.ErrorContains(t, refused(t, server, model+c[0]), c[2])
	}
}

func TestMirrorUnderAPathThatListsOnlyNames(t *testing.T) {
	server, _ := start(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		if r.URL.RawQuery = ""; !isWeights(r) {
			usual = http.StripPrefix("/mirror", usual)
		}
		usual.ServeHTTP(w, r)
	})
	assert.Equal(t, content, pulled(t, model, Options{Endpoint: server.URL + "/mirror/"}))
}

func TestWrongContentIsRefused(t *testing.T) {
	for _, name := range []string{"inference.yml", "inference.pdiparams"} {
		right := content[name]
		for wrong, message := range map[string]string{
			strings.ToUpper(right): "is corrupt", right[:5]: "has 5 bytes", right + "x": "longer than the size",
		} {
			server, _ := start(t)
			server.Intercept(func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
				if strings.HasSuffix(r.URL.Path, name) {
					fmt.Fprint(w, wrong)
				} else {
					usual.ServeHTTP(w, r)
				}
			})
			assert.Regexp(t, name+": .*"+message, refused(t, server, model).Error())
		}
	}
}

// breaking cuts the connection once it has written its share.
type breaking struct {
	http.ResponseWriter
	share int
}

func (b *breaking) Write(p []byte) (int, error) {
	n, err := b.ResponseWriter.Write(p[:min(len(p), b.share)])
	if b.share -= n; n < len(p) {
		_ = http.NewResponseController(b.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestBrokenDownloadGoesOn(t *testing.T) {
	server, _ := start(t)
	onWeights(server, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		usual.ServeHTTP(&breaking{w, 10_000}, r)
	})
	assert.Equal(t, content, pulled(t, model, Options{}), "through more breaks than there are tries")

	server, _ = start(t)
	onWeights(server, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		r.Header.Del("Range")
		usual.ServeHTTP(&breaking{w, 10_000}, r)
	})
	assert.ErrorContains(t, refused(t, server, model), "broke off")
}

func TestPassingFaults(t *testing.T) {
	server, _ := start(t)
	var count atomic.Int32
	onWeights(server, func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		switch r.Header.Del("Range"); count.Add(1) {
		case 1:
			usual.ServeHTTP(&breaking{w, 10_000}, r)
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		case 3:
			fmt.Fprint(w, strings.ToUpper(content["inference.pdiparams"]))
		default:
			usual.ServeHTTP(w, r)
		}
	})
	assert.Equal(t, content, pulled(t, model, Options{}))
}

func TestSilenceEndsARequest(t *testing.T) {
	server, commit := start(t)
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.05")
	stallWeights(server)
	assert.ErrorContains(t, refused(t, server, model+"@"+commit), "nothing came for 50ms")
	server.Intercept(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
	assert.ErrorContains(t, refused(t, server, model), "nothing came for 50ms")
}

func TestRedirects(t *testing.T) {
	server, _ := start(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, usual http.Handler) {
		if renamed := strings.Replace(r.RequestURI, "/old/", "/acme/", 1); renamed != r.RequestURI || strings.Contains(renamed, "/loop/") {
			http.Redirect(w, r, renamed, http.StatusTemporaryRedirect)
		} else {
			usual.ServeHTTP(w, r)
		}
	})
	assert.ErrorContains(t, refused(t, server, "hf:loop/det"), "more than "+strconv.Itoa(maxRedirects))
	assert.Equal(t, content, pulled(t, "hf:old/det", Options{}))
}

func TestTLS(t *testing.T) {
	server, _ := start(t)
	secure := httptest.NewUnstartedServer(http.RedirectHandler(server.URL, http.StatusFound))
	secure.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	secure.StartTLS()
	defer secure.Close()
	t.Setenv("HF_ENDPOINT", secure.URL)
	assert.ErrorContains(t, refused(t, server, model), "SSL_CERT_FILE")

	defer func(usual http.RoundTripper) { http.DefaultTransport = usual }(http.DefaultTransport)
	http.DefaultTransport = secure.Client().Transport
	assert.ErrorContains(t, refused(t, server, model), "from https to http")
	assert.Empty(t, server.Requests())
}

func TestProxy(t *testing.T) {
	server, _ := start(t)
	process := child(t)
	// This is the same server, by an address that net/http does not exempt from proxies.
	endpoint := strings.Replace(server.URL, "127.0.0.1", "0.0.0.0", 1)
	process.Env = append(process.Env, "HF_ENDPOINT="+endpoint, "HTTP_PROXY="+server.URL, "NO_PROXY=", "no_proxy=")
	require.NoError(t, process.Run())
	assert.Equal(t, endpoint+"/api/models/acme/det/revision/main?blobs=true", server.Requests()[0].RequestURI)
}
