package batch

import (
	"bufio"
	"image"
	"image/draw"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	xdraw "golang.org/x/image/draw"

	"github.com/tholepin/thole/internal/picture/decode/tiff"
	"github.com/tholepin/thole/internal/testing/pdftest"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/vision"
)

// scannedPage returns a page of a magazine as A4 at 300 dpi: as a colour JPEG, and as a fax.
func scannedPage(b *testing.B) (jpeg, fax pdftest.Page) {
	data, err := os.ReadFile(testenv.Shared(b, "pages", "magazine.tif"))
	require.NoError(b, err)
	original, err := vision.Decode(data, 0)
	require.NoError(b, err)
	page := image.NewRGBA(image.Rect(0, 0, 2480, 3508))
	xdraw.NearestNeighbor.Scale(page, page.Rect, original, original.Bounds(), draw.Src, nil)
	jpeg = pdftest.Scan(b, page, 300)
	coder := tiff.NewFaxWriter(2480)
	for row := range slices.Chunk(page.Pix, page.Stride) {
		coder.WriteRow(row, 4)
	}
	fax = jpeg
	fax.Image = coder.Finish()
	fax.ImageKeys = "/Width 2480/Height 3508/ColorSpace/DeviceGray/BitsPerComponent 1/Filter/CCITTFaxDecode/DecodeParms<</K -1/Columns 2480>>"
	return jpeg, fax
}

// BenchmarkScannedPDFs sets folders of PDFs against the same pages as JPEG files, with PP-OCRv6 small. A first run,
// which is not timed, compiles PDFium. The target for each ratio is 0.7 or more.
func BenchmarkScannedPDFs(b *testing.B) {
	model := func(kind string) string { return testenv.Fetched(b, "rapidocr/PP-OCRv6_"+kind+"_small.onnx") }
	command := []string{build(b), "ocr", "--det", model("det"), "--rec", model("rec"), "--json"}
	jpeg, fax := scannedPage(b)
	pages := scaled(16)
	folder := func(files int, extension string, content []byte) process {
		path, _ := fill(b, files, extension, func() []byte { return content })
		return process{args: slices.Concat(command, []string{path})}
	}
	pictures := folder(pages, ".jpg", jpeg.Image)
	sides := map[string]process{
		"pdfs": folder(pages, ".pdf", pdftest.File(jpeg)), "faxes": folder(pages, ".pdf", pdftest.File(fax)),
		"book": folder(1, ".pdf", pdftest.File(slices.Repeat([]pdftest.Page{jpeg}, pages)...)),
	}
	seconds(b, folder(1, ".pdf", pdftest.File(pdftest.Page{Width: 9, Height: 9})))
	ratios, turns := map[string][]float64{}, 3*b.N
	if testing.Short() {
		turns = 1
	}
	for range turns {
		base := seconds(b, pictures)
		for name, side := range sides {
			ratios[name] = append(ratios[name], base/seconds(b, side))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, values := range ratios {
		b.ReportMetric(median(values), name+"/jpegs")
	}
}

// BenchmarkLongPDF compares the peak memory for PDFs of 50 and of 500 scanned pages. The target for long/short is
// 1.2 or less.
func BenchmarkLongPDF(b *testing.B) {
	thole := build(b)
	jpeg, _ := scannedPage(b)
	var peaks []float64
	for _, pages := range []int{1, scaled(50), scaled(500)} { // The first run compiles PDFium.
		_, paths := fill(b, 1, ".pdf", func() []byte { return pdftest.File(slices.Repeat([]pdftest.Page{jpeg}, pages)...) })
		run := exec.CommandContext(b.Context(), thole, "classify", digits+"/model", "--json", paths[0], "-")
		stdin, err := run.StdinPipe() // It keeps the process alive until it has been measured.
		require.NoError(b, err)
		stdout, err := run.StdoutPipe()
		require.NoError(b, err)
		require.NoError(b, run.Start())
		records := bufio.NewScanner(stdout)
		for range pages {
			require.True(b, records.Scan())
			require.NotContains(b, records.Text(), `"error"`)
		}
		peaks = append(peaks, peakMegabytes(b, run.Process.Pid))
		require.NoError(b, stdin.Close())
		require.NoError(b, run.Wait())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peaks[1], "short-MB")
	b.ReportMetric(peaks[2], "long-MB")
	b.ReportMetric(peaks[2]/peaks[1], "long/short")
}
