package hub

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	defaultEndpoint = "https://huggingface.co"
	// defaultPatience is how long a server may stay silent.
	defaultPatience = 30 * time.Second
	// tries counts the failures in a row that end a request.
	tries = 4
	// longestPause is the longest pause that a server may ask for.
	longestPause = 30 * time.Second
	maxRedirects = 10
)

// firstPause follows the first failure, and doubles with each further one. Tests shorten it.
var firstPause = 400 * time.Millisecond

type client struct {
	endpoint *url.URL
	token    string
	patience time.Duration
}

func newClient(endpoint, token string) (*client, error) {
	address, err := url.Parse(strings.TrimRight(strings.TrimSpace(cmp.Or(endpoint, os.Getenv("HF_ENDPOINT"), defaultEndpoint)), "/"))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.RawQuery != "" || address.Fragment != "" {
		// The address is not quoted, since it may hold a password.
		return nil, fmt.Errorf("the endpoint (HF_ENDPOINT) is not an address such as %s", defaultEndpoint)
	}
	if strings.ContainsFunc(token, unicode.IsControl) {
		return nil, errors.New("the token (HF_TOKEN) holds a control character")
	}
	c := &client{address, token, defaultPatience}
	if text := os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"); text != "" {
		if c.patience, err = time.ParseDuration(text + "s"); err != nil || c.patience <= 0 {
			return nil, fmt.Errorf("HF_HUB_DOWNLOAD_TIMEOUT is %q, want a number of seconds", text)
		}
	}
	return c, nil
}

func (c *client) isEndpoint(address *url.URL) bool {
	return address.Scheme == c.endpoint.Scheme && strings.EqualFold(address.Host, c.endpoint.Host)
}

// RoundTrip adds the token hop by hop. Left to itself, net/http would pass it on to another port,
// scheme or subdomain.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.token != "" && c.isEndpoint(request.URL) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

var (
	errRedirect    = errors.New("bad redirect")
	errUnreachable = errors.New("cannot be reached")
)

func (c *client) checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case next.Method == http.MethodHead && (next.Response.Header.Get(linkedHash) != "" || !c.isEndpoint(next.URL)):
		return http.ErrUseLastResponse // A file's hash is the hub's to give, not its storage's.
	case len(earlier) > maxRedirects:
		return fmt.Errorf("%w: there are more than %d in a row", errRedirect, maxRedirects)
	case next.URL.Scheme != "https" && next.URL.Scheme != c.endpoint.Scheme:
		return fmt.Errorf("%w: from %s to %.20s", errRedirect, c.endpoint.Scheme, next.URL.Scheme)
	}
	next.Header.Del("Authorization") // A password in the endpoint's address is for that address alone.
	if user := c.endpoint.User; user != nil && c.isEndpoint(next.URL) {
		next.URL.User = user
	}
	return nil
}

// send makes one request for an escaped path, and hands a good response to receive. It gives up
// when the server has been silent for too long. Failures of the network come back as transient.
func (c *client) send(ctx context.Context, method, path string, offset int64, receive func(*http.Response, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.patience, func() { cancel(fmt.Errorf("nothing came for %v", c.patience)) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, method, c.endpoint.String()+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "thole")
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := (&http.Client{Transport: c, CheckRedirect: c.checkRedirect}).Do(request)
	if err != nil {
		return c.unreachable(err, context.Cause(ctx))
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return c.refusal(response)
	}
	return receive(response, readerFunc(func(p []byte) (int, error) {
		watchdog.Reset(c.patience)
		defer watchdog.Stop() // A slow disk or callback is not the server's silence.
		n, err := response.Body.Read(p)
		if err != nil && err != io.EOF {
			err = transient{error: fmt.Errorf("the answer of %s broke off: %w", response.Request.URL.Host, cmp.Or(context.Cause(ctx), err))}
		}
		return n, err
	}))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// unreachable explains a request that got no answer. It names only the host: the rest of an address
// may hold a signature.
func (c *client) unreachable(err, cause error) error {
	host := c.endpoint.Host
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if address, err := url.Parse(failed.URL); err == nil {
			host = cmp.Or(address.Host, host)
		}
		err = failed.Err
	}
	if errors.Is(err, errRedirect) {
		return err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s is not trusted: %w; install CA certificates, or name them in SSL_CERT_FILE", host, err)
	}
	err = fmt.Errorf("%s %w: %w", host, errUnreachable, cmp.Or(cause, err))
	if lookUp, ok := errors.AsType[*net.DNSError](err); ok && lookUp.IsNotFound {
		return err
	}
	return transient{error: err}
}

// refusal explains an error status.
func (c *client) refusal(response *http.Response) error {
	status := response.StatusCode
	answer := fmt.Sprintf("%s answers %d %s", response.Request.URL.Host, status, http.StatusText(status))
	if message := response.Header.Get("X-Error-Message"); message != "" {
		answer += fmt.Sprintf(" (%.300s)", redacted{errors.New(message), c.token}) // Once cut, the token would not be found.
	}
	switch {
	case status == http.StatusUnauthorized && c.token == "":
		return fmt.Errorf("%w: %s; check the name, and set HF_TOKEN if the model is private or gated", ErrAccess, answer)
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%w: %s; check the name, and that HF_TOKEN is valid, or else the login of \"hf auth login\"", ErrAccess, answer)
	case status == http.StatusForbidden:
		return fmt.Errorf("%w: %s; a gated model needs its terms accepted and an HF_TOKEN that may read it, and a mirror or a proxy may not serve every model", ErrAccess, answer)
	case status == http.StatusNotFound:
		return fmt.Errorf("%w: %s; check the name and the revision", ErrNotFound, answer)
	case status == http.StatusTooManyRequests:
		pause, when := cmp.Or(limitReset(response), retryAfter(response)), "later"
		if pause > 0 {
			when += fmt.Sprintf(" (in %v)", pause.Round(time.Second))
		}
		return transient{fmt.Errorf("%s; try again %s, or set HF_TOKEN for a higher limit", answer, when), pause}
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return transient{errors.New(answer), retryAfter(response)}
	}
	return errors.New(answer)
}

// usedUp matches a RateLimit header with no requests remaining, such as `"api";r=0;t=55`.
var usedUp = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

// limitReset returns the time until the hub's limit is renewed, or 0. The header's seconds are rounded down.
func limitReset(response *http.Response) time.Duration {
	match := usedUp.FindStringSubmatch(strings.Join(response.Header.Values("RateLimit"), ","))
	if match == nil {
		return 0
	}
	seconds, _ := strconv.ParseInt(match[1], 10, 32) // Too many give the most.
	return time.Duration(seconds+1) * time.Second
}

func retryAfter(response *http.Response) time.Duration {
	text := response.Header.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseInt(text, 10, 32) // It is 0 if the header is absent.
	return time.Duration(seconds) * time.Second
}

// transient is a failure that another try may mend, after at least the given pause.
type transient struct {
	error
	pause time.Duration
}

func (t transient) Unwrap() error { return t.error }

// retry calls try until it succeeds or fails for good. A try that advanced starts the count anew.
func retry(ctx context.Context, try func() (advanced bool, err error)) error {
	for failures := 1; ; failures++ {
		advanced, err := try()
		if advanced {
			failures = 1
		}
		failure, ok := errors.AsType[transient](err)
		if !ok || failures == tries || failure.pause > longestPause {
			return err
		}
		select {
		case <-time.After(max(failure.pause, firstPause<<(failures-1))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
