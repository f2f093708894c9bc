// Package pdftest makes small PDFs for tests and benchmarks, and runs the tools that check ours.
package pdftest

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Page may use the font /F, which is Helvetica, and the picture /Im.
type Page struct {
	Width, Height float64
	// Keys are more of its dictionary.
	Keys, Content string
	// ImageKeys are those of the picture's dictionary, and Image its stream.
	ImageKeys string
	Image     []byte
}

// Scan returns a page that a JPEG of the picture fills, at a resolution.
func Scan(t testing.TB, picture image.Image, dpi float64) Page {
	var file bytes.Buffer
	require.NoError(t, jpeg.Encode(&file, picture, &jpeg.Options{Quality: 90}))
	space, size := "/DeviceRGB", picture.Bounds().Size()
	if _, grey := picture.(*image.Gray); grey {
		space = "/DeviceGray"
	}
	width, height := 72*float64(size.X)/dpi, 72*float64(size.Y)/dpi
	return Page{
		Width: width, Height: height, Content: fmt.Sprintf("q %f 0 0 %f 0 0 cm /Im Do Q", width, height), Image: file.Bytes(),
		ImageKeys: fmt.Sprintf("/Width %d/Height %d/ColorSpace%s/BitsPerComponent 8/Filter/DCTDecode", size.X, size.Y, space),
	}
}

// Endless returns a page that takes hours to draw, in little memory.
func Endless() Page {
	return Page{Width: 1500, Height: 1500, Content: strings.Repeat("0 0 m 1500 1500 l 0 1500 l 1500 0 l f\n", 50_000)}
}

// File returns a PDF of the pages.
func File(pages ...Page) []byte {
	objects := []string{"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[]/DA(/Helv 0 Tf 0 g)/NeedAppearances true>>>>", ""}
	add := func(format string, args ...any) int {
		objects = append(objects, fmt.Sprintf(format, args...))
		return len(objects)
	}
	const stream = "<<%s/Length %d>>\nstream\n%s\nendstream"
	font, kids := add("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"), ""
	for _, p := range pages {
		resources := fmt.Sprintf("/Font<</F %d 0 R>>", font)
		if p.ImageKeys != "" {
			resources += fmt.Sprintf("/XObject<</Im %d 0 R>>", add(stream, "/Subtype/Image"+p.ImageKeys, len(p.Image), p.Image))
		}
		kids += fmt.Sprintf("%d 0 R ", add("<</Type/Page/Parent 2 0 R/MediaBox[0 0 %f %f]/Resources<<%s>>/Contents %d 0 R%s>>",
			p.Width, p.Height, resources, add(stream, "", len(p.Content), p.Content), p.Keys))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(pages), kids)
	file, table := []byte("%PDF-1.7\n"), fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "%strailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", table, len(objects)+1, len(file))
}

// Tool returns the output of a program such as pdftotext or qpdf, which must not complain. The argument FILE
// stands for a file of the data. Without the program, the test is skipped.
func Tool(t testing.TB, data []byte, name string, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skip("needs", name)
	}
	path := filepath.Join(t.TempDir(), "file.pdf")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	command := exec.CommandContext(t.Context(), name)
	for _, arg := range args {
		command.Args = append(command.Args, strings.Replace(arg, "FILE", path, 1))
	}
	var complaints bytes.Buffer
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(t, err, "%s%s", output, &complaints)
	require.Empty(t, complaints.String())
	return output
}

// NeedEngine skips a short test, since PDFium must be compiled, and keeps that out of the user's cache.
func NeedEngine(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles PDFium")
	}
	t.Setenv("THOLE_CACHE", t.TempDir())
}
