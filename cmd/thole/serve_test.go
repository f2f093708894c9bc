//go:build !nopdf

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// serving runs the command until the test ends, and returns a function that asks it: by POST if there is a body.
func serving(t *testing.T, args ...string) func(path, token, body string) (int, string) {
	ctx, stop := context.WithCancel(context.Background())
	logs, stderr := io.Pipe()
	status := make(chan int)
	go func() {
		code := execute(ctx, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...), io.Discard, stderr)
		_ = stderr.Close()
		drainTime.Store(0)
		status <- code
	}()
	var first struct{ Address string }
	lines := bufio.NewScanner(logs)
	for first.Address == "" && lines.Scan() {
		_ = json.Unmarshal(lines.Bytes(), &first) // A notice is not JSON.
	}
	go func() { _, _ = io.Copy(io.Discard, logs) }()
	t.Cleanup(func() {
		stop()
		assert.Zero(t, <-status)
	})
	return func(path, token, body string) (int, string) {
		method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""]
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+first.Address+path, strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		answer, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer answer.Body.Close()
		text, err := io.ReadAll(answer.Body)
		require.NoError(t, err)
		return answer.StatusCode, string(text)
	}
}

func tokenFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "token.txt")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestServeGivesTheRecordsOfOCR(t *testing.T) {
	const pages = "../../ocr/testdata/pages.tiff"
	flags := []string{"--det", "../../ocr/testdata/det", "--rec", "../../ocr/testdata/rec", "--words"}
	want := invokeIn(t.Context(), append([]string{"ocr", "--json", pages}, flags...)...)
	require.Zero(t, want.status)
	file, err := os.ReadFile(pages)
	require.NoError(t, err)

	ask := serving(t, append(flags, "--ocr", "digits="+digitsModel, "--token-file", tokenFile(t, "\ufeffsecret\r\n\r\n"))...)
	_, got := ask("/v1/ocr?file="+pages, "secret", string(file))
	assert.Equal(t, want.stdout, got)
	for token, want := range map[string]int{"secret": http.StatusOK, "other": http.StatusUnauthorized} {
		status, _ := ask("/v2/models/digits", token, "")
		assert.Equal(t, want, status)
	}
}

func TestServedRunsShareHalfOfTheMachine(t *testing.T) {
	assert.EqualValues(t, 768<<20, runMemory(3<<30, 2))
	assert.EqualValues(t, 256<<20, runMemory(2<<30, 64))
	assert.EqualValues(t, int64(2<<30), runMemory(1<<40, 2))

	body := `{"inputs":[{"name":"x","datatype":"FP32","shape":[1,1,8,8],"data":[` + strings.Repeat("0,", 63) + `0]}]}`
	status, answer := serving(t, "digits="+digitsModel, "--limit", "memory=1KiB")("/v2/models/digits/infer", "", body)
	assert.Equal(t, http.StatusRequestEntityTooLarge, status)
	assert.Contains(t, answer, "the limit is 1 KiB")
}

func TestServeRefusesBadCommandLines(t *testing.T) {
	const digits = "digits=" + digitsModel
	fail(t, exitUsage, "want a NAME=MODEL", "serve")
	fail(t, exitUsage, "want NAME=MODEL", "serve", digitsModel)
	fail(t, exitUsage, "given twice", "serve", digits, digits)
	fail(t, exitUsage, "a model's name", "serve", "a/"+digits)
	fail(t, exitUsage, "--lang needs --ocr", "serve", digits, "--lang", "en")
	fail(t, exitUsage, "HOST:PORT", "serve", digits, "--listen", "")
	fail(t, exitUsage, "cannot be empty", "serve", digits, "--token-file", "")
	fail(t, exitUsage, "above 0", "serve", digits, "--max-body", "0")
	fail(t, exitFailure, "is empty", "serve", digits, "--token-file", tokenFile(t, "\ufeff\r\n"))
	fail(t, exitFailure, "has 2 words", "serve", digits, "--token-file", tokenFile(t, "one\ntwo\n"))
	fail(t, exitFailure, "the model absent", "serve", "absent=no/such/model")
}

func TestKubernetesDeploymentFitsTheCommand(t *testing.T) {
	type probe struct {
		HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
	}
	var deployment struct {
		Spec struct {
			Template struct {
				Metadata struct{ Labels map[string]string }
				Spec     struct {
					Grace      int `yaml:"terminationGracePeriodSeconds"`
					Containers []struct {
						Args  []string
						Ports []struct {
							Name string
							Port string `yaml:"containerPort"`
						}
						Startup probe `yaml:"startupProbe"`
						Live    probe `yaml:"livenessProbe"`
						Ready   probe `yaml:"readinessProbe"`
					}
				}
			}
		}
	}
	var service struct {
		Spec struct {
			Selector map[string]string
			Ports    []struct {
				Target string `yaml:"targetPort"`
			}
		}
	}
	text, err := os.ReadFile("../../examples/kubernetes/deployment.yaml")
	require.NoError(t, err)
	documents := yaml.NewDecoder(strings.NewReader(string(text)))
	require.NoError(t, errors.Join(documents.Decode(&deployment), documents.Decode(&service)))
	pod := deployment.Spec.Template
	container := pod.Spec.Containers[0]
	port := container.Ports[0]
	assert.Equal(t, pod.Metadata.Labels, service.Spec.Selector)
	assert.Equal(t, port.Name, service.Spec.Ports[0].Target)
	assert.Contains(t, container.Args, "--listen=:"+port.Port)
	drain, err := serveCommand().Flags().GetDuration("drain-timeout")
	require.NoError(t, err)
	assert.Greater(t, float64(pod.Spec.Grace), drain.Seconds())

	require.Equal(t, "serve", container.Args[0])
	local := strings.NewReplacer("/models", "../../ocr/testdata", "/secret/token", tokenFile(t, "secret"), ":"+port.Port, "127.0.0.1:0")
	var args []string
	for _, arg := range container.Args[1:] {
		args = append(args, local.Replace(arg))
	}
	ask := serving(t, args...)
	for _, probe := range []probe{container.Startup, container.Live, container.Ready} {
		status, _ := ask(probe.HTTPGet.Path, "", "")
		assert.Equal(t, http.StatusOK, status, probe)
		assert.Equal(t, port.Name, probe.HTTPGet.Port)
	}
}
