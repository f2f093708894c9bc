//go:build !nopdf

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/pdftest"
	"github.com/tholepin/thole/vision"
)

func savedIn(t *testing.T, folder, pattern string) []byte {
	paths, _ := filepath.Glob(filepath.Join(folder, pattern))
	require.Len(t, paths, 1)
	content, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	return content
}

func TestOCRSavesDocumentsOfAPicture(t *testing.T) {
	out := t.TempDir()
	records := recognized(t, toyOCRArgs(toyNumbers, "--json", "--text", out, "--hocr", out, "--pdf", out)...)
	assert.NotContains(t, records, "words")
	want := strings.Fields(numbersText)
	assert.Equal(t, want, strings.Fields(string(savedIn(t, out, "numbers-*.txt"))))
	assert.Contains(t, string(savedIn(t, out, "numbers-*.hocr")), ">31415</span>")
	assert.Equal(t, want, strings.Fields(string(pdftest.Tool(t, savedIn(t, out, "numbers-*.pdf"), "pdftotext", "-raw", "FILE", "-"))))
}

func TestTextMayLieBesideTheScans(t *testing.T) {
	in := t.TempDir()
	data, err := os.ReadFile(toyNumbers)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(in, "a.png"), data, 0o600))
	for range 2 {
		recognized(t, toyOCRArgs(in, "--text", in, "--hocr", in)...)
		assert.Contains(t, string(savedIn(t, in, "*.txt")), "31415")
	}
	fail(t, exitFailure, "would become inputs", toyOCRArgs(in, "--text", in, "--pdf", in)...)
	fail(t, exitFailure, "would become inputs", toyOCRArgs(in, "--text", in, "--draw", in)...)
}

func TestPDFFlagsAreChecked(t *testing.T) {
	fail(t, exitUsage, "--dpi must be", toyOCRArgs(toyNumbers, "--dpi", "0")...)
	fail(t, exitUsage, "--pdf cannot be empty", toyOCRArgs(toyNumbers, "--pdf", "")...)
	path := filepath.Join(t.TempDir(), "password")
	for _, content := range []string{"a b", "\ufeffa b\r\n", "\na b\n\n", "\xff\xfea\x00 \x00b\x00"} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		password, err := readPassword(path)
		require.NoError(t, err)
		assert.Equal(t, "a b", password)
	}
	fail(t, exitFailure, "also an input", toyOCRArgs(toyNumbers, "--password-file", path, "-o", path, "--force")...)
	require.NoError(t, os.WriteFile(path, []byte("a\nb"), 0o600))
	fail(t, exitFailure, "want one line", toyOCRArgs(toyNumbers, "--password-file", path)...)
}

func TestOCRReadsAndResumesPDFs(t *testing.T) {
	pdftest.NeedEngine(t)
	data, err := os.ReadFile(toyNumbers)
	require.NoError(t, err)
	picture, err := vision.Decode(data, 0)
	require.NoError(t, err)
	scan, in, out := pdftest.Scan(t, picture, 100), t.TempDir(), t.TempDir()
	book, password := pdftest.File(scan, scan, scan), filepath.Join(out, "password")
	for path, content := range map[string][]byte{
		filepath.Join(in, "book.PDF"):   book,
		filepath.Join(in, "locked.pdf"): pdftest.Tool(t, pdftest.File(scan), "qpdf", "--encrypt", "key", "owner", "256", "--", "FILE", "-"),
		password:                        []byte("key\n"),
	} {
		require.NoError(t, os.WriteFile(path, content, 0o600))
	}
	args := toyOCRArgs(in, "--pdf", out, "--resume", "-o", filepath.Join(out, "records"))
	first := invokeIn(t.Context(), args...)
	assert.Equal(t, exitFailure, first.status)
	assert.Contains(t, first.stderr, "locked.pdf: the PDF is locked")
	assert.Contains(t, invokeIn(t.Context(), append(args, "--dpi", "50")...).stderr, "--dpi was unset")
	second := invokeIn(t.Context(), append(args, "--password-file", password)...)
	assert.Zero(t, second.status)
	assert.Contains(t, second.stderr, "locked.pdf: the PDF is encrypted, but its copy has no password")
	assert.NotContains(t, first.stderr, "book.PDF")
	assert.Equal(t, 4, strings.Count(string(savedIn(t, out, "records")), `"text":"31415"`))
	for pattern, pages := range map[string]int{"book-*.pdf": 3, "locked-*.pdf": 1} {
		text := pdftest.Tool(t, savedIn(t, out, pattern), "pdftotext", "-raw", "FILE", "-")
		assert.Equal(t, strings.Fields(strings.Repeat(numbersText, pages)), strings.Fields(string(text)))
	}

	path := filepath.Join(in, "book.PDF")
	assert.Equal(t, 3, strings.Count(recognized(t, "classify", "../../examples/digits/model", "--json", path), `"page"`))
	assert.Contains(t, invokeIn(t.Context(), toyOCRArgs(path, "--max-pixels", "99")...).stderr, "over the limit of 99 pixels")
	fail(t, exitFailure, "also an input", toyOCRArgs(in, "-o", path, "--force")...)
}

func TestWhatAPDFLosesIsSaid(t *testing.T) {
	pdftest.NeedEngine(t)
	typeset := pdftest.Page{Width: 40, Height: 40, Content: "BT /F 9 Tf 5 5 Td (1) Tj ET"}
	sound := string(pdftest.File(typeset))
	withField := func(field string) string { // The file's table is then rebuilt.
		return strings.Replace(sound, "/Fields[]", "/Fields[<</FT/Sig/T(a)"+field+">>]", 1)
	}
	said := func(file string) string {
		path := filepath.Join(t.TempDir(), "a.pdf")
		require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
		printed := invokeIn(t.Context(), toyOCRArgs(path, "--pdf", t.TempDir())...)
		assert.Zero(t, printed.status)
		return printed.stderr
	}
	assert.NotContains(t, said(sound), "a.pdf")
	assert.Contains(t, said(withField("/V<</Contents<3082>>>")), "signature is not valid")
	assert.NotContains(t, said(withField("")), "signature")
	assert.Contains(t, said(withField("")), "was rebuilt")
	assert.Contains(t, said(strings.Replace(sound, "/Contents 4", "/Contents 9", 1)), "nothing to draw on 1 of")

	if runtime.GOOS == "linux" {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		defer r.Close()
		_, err = w.WriteString(sound + sound)
		require.NoError(t, errors.Join(err, w.Close()))
		assert.Contains(t, invokeIn(t.Context(), toyOCRArgs(fmt.Sprint("/dev/fd/", r.Fd()))...).stderr, "several PDFs")
	}
}
