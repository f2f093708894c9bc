// Package testenv finds the real models, graphs and images that tests read from outside the
// repository, and the test binary itself.
package testenv

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// Shared returns the absolute path of elem under THOLE_TESTDATA, which defaults to ../shared and,
// if relative, starts from the module's root. If the path does not exist the test is skipped, or
// fails if THOLE_REQUIRE_TESTDATA is set.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path, err := locate(filepath.Join(elem...))
	switch {
	case err == nil:
	case os.Getenv("THOLE_REQUIRE_TESTDATA") != "":
		t.Fatalf("THOLE_REQUIRE_TESTDATA is set, but the test data is missing: %v", err)
	default:
		t.Skipf("the test data is missing; set THOLE_TESTDATA to its folder: %v", err)
	}
	return path
}

// Fetched returns the absolute path of a model that `make test-models` has unpacked from a wheel, such as
// "rapidocr/PP-OCRv6_det_small.onnx". If it is absent the test is skipped, or fails if
// THOLE_REQUIRE_FETCHED is set.
func Fetched(t testing.TB, name string) string {
	t.Helper()
	root, err := moduleRoot()
	path := filepath.Join(root, "build", "models", filepath.FromSlash(name))
	if err == nil {
		_, err = os.Stat(path)
	}
	switch {
	case err == nil:
	case os.Getenv("THOLE_REQUIRE_FETCHED") != "":
		t.Fatalf("THOLE_REQUIRE_FETCHED is set, but a model is missing: %v", err)
	default:
		t.Skipf("a model is missing; run `make test-models`: %v", err)
	}
	return path
}

func locate(name string) (string, error) {
	folder := os.Getenv("THOLE_TESTDATA")
	if folder == "" {
		folder = filepath.Join("..", "shared")
	}
	if !filepath.IsAbs(folder) {
		root, err := moduleRoot()
		if err != nil {
			return "", err
		}
		folder = filepath.Join(root, folder)
	}
	path := filepath.Join(folder, name)
	_, err := os.Stat(path)
	return path, err
}

// moduleRoot searches upwards from the working directory, since -trimpath hides source paths.
func moduleRoot() (string, error) {
	folder, err := os.Getwd()
	for err == nil {
		if _, missing := os.Stat(filepath.Join(folder, "go.mod")); missing == nil {
			return folder, nil
		}
		parent := filepath.Dir(folder)
		if parent == folder {
			err = errors.New("no go.mod at or above the working directory")
		}
		folder = parent
	}
	return "", err
}
