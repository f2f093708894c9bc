//go:build !nopdf

package pdf_test

import (
	"bytes"
	"compress/zlib"
	"context"
	"fmt"
	"image"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/picture/decode/tiff"
	"github.com/tholepin/thole/internal/testing/pdftest"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/ocr"
	"github.com/tholepin/thole/pdf"
	"github.com/tholepin/thole/vision"
)

func tryOpen(t *testing.T, file []byte, options pdf.Options) (*pdf.Document, error) {
	pdftest.NeedEngine(t)
	document, err := pdf.Open(t.Context(), bytes.NewReader(file), int64(len(file)), options)
	if err == nil {
		t.Cleanup(func() { _ = document.Close() })
	}
	return document, err
}

func open(t *testing.T, file []byte, options pdf.Options) *pdf.Document {
	document, err := tryOpen(t, file, options)
	require.NoError(t, err)
	return document
}

func pageOf(t *testing.T, document *pdf.Document, index int) image.Image {
	page, err := document.Page(t.Context(), index)
	require.NoError(t, err)
	return page
}

func with(p pdftest.Page, change func(*pdftest.Page)) pdftest.Page {
	change(&p)
	return p
}

func deflate(data []byte) []byte {
	var packed bytes.Buffer
	z, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	_, _ = z.Write(data)
	_ = z.Close()
	return packed.Bytes()
}

func TestPagesAreAsPopplerShowsThem(t *testing.T) {
	scan := pdftest.Scan(t, patches(), 144) // 120 by 80 points
	keys := func(keys string) pdftest.Page { return with(scan, func(p *pdftest.Page) { p.Keys = keys }) }
	content := func(content string) pdftest.Page { return with(scan, func(p *pdftest.Page) { p.Content = content }) }
	bits := func(keys string) pdftest.Page {
		return with(scan, func(p *pdftest.Page) {
			p.ImageKeys = "/Width 240/Height 160/BitsPerComponent 1/Filter/FlateDecode" + keys
			p.Image = deflate(append(make([]byte, 30*50), bytes.Repeat([]byte{0xff}, 30*110)...))
		})
	}
	for name, test := range map[string]struct {
		page pdftest.Page
		size image.Point
	}{
		"plain":      {scan, image.Pt(240, 160)},
		"turned 90":  {keys("/Rotate 90"), image.Pt(160, 240)},
		"turned 180": {keys("/Rotate 180"), image.Pt(240, 160)},
		"turned -90": {keys("/Rotate -90"), image.Pt(160, 240)},
		"cropped":    {keys("/CropBox[10 5 110 70]/Rotate 90"), image.Pt(130, 200)},
		"mirrored":   {content("-120 0 0 80 120 0 cm /Im Do"), image.Pt(240, 160)},
		"in margins": {content("96 0 0 64 20 4 cm /Im Do"), image.Pt(300, 200)},
		"as a fax":   {with(content("120 0 0 160 0 0 cm /Im Do"), func(p *pdftest.Page) { p.Height = 160 }), image.Pt(240, 320)},
		"clipped":    {content("0 0 50 80 re W n " + scan.Content), image.Pt(333, 222)},
		"redacted":   {content(scan.Content + " 0 0 70 70 re f"), image.Pt(333, 222)},
		"inverted":   {with(scan, func(p *pdftest.Page) { p.ImageKeys += "/Decode[1 0 1 0 1 0]" }), image.Pt(240, 160)},
		"keyed":      {with(scan, func(p *pdftest.Page) { p.ImageKeys += "/Mask[0 255 0 255 0 255]" }), image.Pt(500, 333)},
		"bilevel":    {bits("/ColorSpace/DeviceGray/Decode[1 0]"), image.Pt(240, 160)},
		"indexed":    {bits("/ColorSpace[/Indexed/DeviceRGB 1<ff00000000ff>]"), image.Pt(240, 160)},
		"a stencil":  {bits("/ImageMask true"), image.Pt(240, 160)},
		"typeset":    {content("BT /F 30 Tf 5 30 Td (Words) Tj ET"), image.Pt(333, 222)},
	} {
		t.Run(name, func(t *testing.T) {
			file := pdftest.File(test.page)
			got := pageOf(t, open(t, file, pdf.Options{}), 0)
			assert.Equal(t, test.size, got.Bounds().Size())
			want := render(t, file, "-cropbox", "-r", "288")
			assert.Less(t, difference(got, want), 8.0)
			got = pageOf(t, open(t, file, pdf.Options{DPI: 288}), 0)
			assert.Equal(t, want.Bounds(), got.Bounds())
			assert.Less(t, difference(got, want), 8.0)
		})
	}
}

func TestAScanGivesThePixelsOfItsJPEG(t *testing.T) {
	scan := pdftest.Scan(t, patches(), 300)
	want, err := vision.Decode(scan.Image, 0)
	require.NoError(t, err)
	scan.Content += " BT 3 Tr /F 9 Tf (read before) Tj ET"
	assert.True(t, assert.ObjectsAreEqual(want, pageOf(t, open(t, pdftest.File(scan), pdf.Options{}), 0)))
}

func TestAFilledFieldIsDrawn(t *testing.T) {
	page := pdftest.Page{Width: 100, Height: 40, Keys: "/Annots[<</Subtype/Widget/FT/Tx/T(a)/V(WWWW)/DA(/Helv 24 Tf 0 g)/Rect[0 0 100 40]/F 4>>]"}
	document := open(t, pdftest.File(page, pdftest.Page{Width: 100, Height: 40}), pdf.Options{})
	assert.Greater(t, difference(pageOf(t, document, 0), pageOf(t, document, 1)), 10.0)
}

func TestOtherPeoplesFiles(t *testing.T) {
	for _, name := range []string{"cardinal", "jbig2", "masks", "skew", "vector"} {
		file, err := os.ReadFile(testenv.Shared(t, "pdf", name+".pdf"))
		require.NoError(t, err)
		document := open(t, file, pdf.Options{})
		last := fmt.Sprint(document.Len())
		assert.Less(t, difference(pageOf(t, document, document.Len()-1), render(t, file, "-r", "100", "-f", last)), 6.0, name)
	}
}

func TestABadPageSparesTheOthers(t *testing.T) {
	scan := pdftest.Scan(t, patches(), 144)
	grey := "/Width 240/Height 160/BitsPerComponent 8/ColorSpace/DeviceGray/Filter/FlateDecode"
	tests := []struct {
		page pdftest.Page
		want error
		says string
	}{
		{with(scan, func(p *pdftest.Page) { p.Image = p.Image[:len(p.Image)/2] }), vision.ErrDamaged, "cut short"},
		{with(scan, func(p *pdftest.Page) { p.Image = []byte("rubbish") }), vision.ErrDamaged, ""},
		{with(scan, func(p *pdftest.Page) { p.ImageKeys, p.Image = grey, deflate(patches().Pix)[:99] }), vision.ErrDamaged, "cannot be decoded"},
		{pdftest.Page{Width: 14400, Height: 14400}, vision.ErrTooLarge, "40000x40000"},
		{pdftest.Page{Width: 99, Height: 99, Content: "BT /C 9 Tf <4e2d6587> Tj ET", Keys: "/Resources<</Font<</C<</Type/Font/Subtype/Type0" +
			"/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Subtype/CIDFontType0/BaseFont/STSong-Light" +
			"/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 0>>>>]>>>>>>"}, vision.ErrUnsupported, "中"},
	}
	for i, test := range tests {
		document := open(t, pdftest.File(scan, test.page), pdf.Options{})
		_, err := document.Page(t.Context(), 1)
		assert.ErrorIs(t, err, test.want, i)
		assert.ErrorContains(t, err, "PDF page 1", i)
		assert.ErrorContains(t, err, test.says, i)
		pageOf(t, document, 0)
		_, err = document.Page(t.Context(), 2)
		assert.ErrorContains(t, err, "no page 2")
		require.NoError(t, document.Close())
		_, err = document.Page(t.Context(), 0)
		assert.ErrorIs(t, err, thole.ErrClosed)
	}
	whole := pdftest.File(scan)
	for _, file := range [][]byte{nil, []byte("%PDF-1.4\nnothing"), whole[:len(whole)/2], pdftest.File()} {
		_, err := tryOpen(t, file, pdf.Options{})
		assert.ErrorIs(t, err, vision.ErrDamaged)
	}
}

func TestABrokenFaxIsAnError(t *testing.T) {
	writer := tiff.NewFaxWriter(240)
	for y := range 160 {
		writer.WriteRow(slices.Concat(bytes.Repeat([]byte{0xff}, y*37%200), make([]byte, 240)), 1)
	}
	sound := writer.Finish()
	garbled := slices.Clone(sound)
	clear(garbled[len(sound)/2:][:8])
	for _, kind := range []string{"/ColorSpace/DeviceGray", "/ImageMask true"} {
		fax := func(data []byte, rows int) pdftest.Page {
			return pdftest.Page{
				Width: 120, Height: 80, Content: "120 0 0 80 0 0 cm /Im Do", Image: data,
				ImageKeys: fmt.Sprintf("%s/Width 240/Height %d/BitsPerComponent 1/Filter/CCITTFaxDecode/DecodeParms<</Columns 240 /K -1>>", kind, rows),
			}
		}
		pages := []pdftest.Page{fax(sound, 160), fax(sound, 200), fax(sound[:len(sound)-3], 160), fax(sound[:len(sound)/2], 160), fax(garbled, 160)}
		for i, want := range []error{nil, nil, nil, vision.ErrDamaged, vision.ErrDamaged} {
			_, err := open(t, pdftest.File(pages[i]), pdf.Options{}).Page(t.Context(), 0)
			assert.ErrorIs(t, err, want, "%s %d", kind, i)
		}
	}
}

func TestAnEndlessPageStopsAndLetsTheCollectorRun(t *testing.T) {
	file := pdftest.File(pdftest.Endless())
	_, err := open(t, file, pdf.Options{Timeout: time.Second}).Page(t.Context(), 0)
	assert.ErrorIs(t, err, vision.ErrTooLarge)
	assert.ErrorContains(t, err, "not finished after 1s")

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(time.Second, func() {
		runtime.GC() // It waits for every goroutine.
		cancel()
	})
	_, err = open(t, file, pdf.Options{Timeout: time.Hour}).Page(ctx, 0)
	assert.Equal(t, context.Canceled, err)
}

func TestMemoryIsCapped(t *testing.T) {
	page := pdftest.Scan(t, patches(), 144)
	// JBIG2 decodes a picture whole, and this one would take 2 GB.
	page.ImageKeys, page.Content = "/Width 130000/Height 130000/BitsPerComponent 1/ColorSpace/DeviceGray/Filter/JBIG2Decode", "/Im Do"
	_, err := open(t, pdftest.File(page), pdf.Options{}).Page(t.Context(), 0)
	assert.ErrorIs(t, err, vision.ErrTooLarge)
	assert.ErrorContains(t, err, "1024 MiB")
}

func TestLockedFiles(t *testing.T) {
	plain := pdftest.File(pdftest.Scan(t, patches(), 144))
	want := pageOf(t, open(t, plain, pdf.Options{}), 0)
	lock := func(password string) []byte {
		return pdftest.Tool(t, plain, "qpdf", "--encrypt", password, "owner", "256", "--", "FILE", "-")
	}
	for password, says := range map[string]string{"": "needs a password", "other": "wrong"} {
		_, err := tryOpen(t, lock("sésame"), pdf.Options{Password: password})
		assert.ErrorIs(t, err, pdf.ErrPassword)
		assert.ErrorContains(t, err, says)
	}
	for _, file := range [][]byte{lock("sésame"), lock("")} {
		document := open(t, file, pdf.Options{Password: "sésame"})
		assert.True(t, assert.ObjectsAreEqual(want, pageOf(t, document, 0)))
		checkWords(t, searchable(t, document, sampleLayout(0)), sampleLayout(0), 0.5)
	}
}

func searchable(t *testing.T, document *pdf.Document, pages ...ocr.Layout) []byte {
	var file bytes.Buffer
	require.NoError(t, document.WriteSearchable(t.Context(), &file, pages))
	pdftest.Tool(t, file.Bytes(), "qpdf", "--check", "FILE")
	return file.Bytes()
}

func TestTextIsAddedToTheOriginalPage(t *testing.T) {
	for rotate := 0; rotate < 360; rotate += 90 {
		for _, angle := range []int{rotate, (rotate + 90) % 360} {
			layout := sampleLayout(angle)
			size := image.Pt(layout.Width, layout.Height)
			if rotate%180 != 0 {
				size = image.Pt(size.Y, size.X)
			}
			page := pdftest.Scan(t, image.NewGray(image.Rectangle{Max: size}), 144)
			// Its box is not at the origin, and its contents leave a matrix and a saved state behind.
			page.Keys = fmt.Sprintf("/Rotate %d/CropBox[10 20 %f %f]", rotate, 10+page.Width, 20+page.Height)
			page.Content = "1 0 0 1 10 20 cm " + page.Content + " q 3 0 0 3 0 0 cm"
			page.Width, page.Height = page.Width+50, page.Height+50
			source := pdftest.Tool(t, pdftest.File(page), "qpdf", "--object-streams=generate", "FILE", "-")
			file := searchable(t, open(t, source, pdf.Options{}), layout)
			assert.True(t, bytes.Contains(file, page.Image))
			assert.True(t, assert.ObjectsAreEqual(render(t, source), render(t, file)))
			checkWords(t, file, layout, 0.5)
			checkWords(t, searchable(t, open(t, file, pdf.Options{}), layout), layout, 0.5)
		}
	}
}

func TestTextThatAPageHasIsNotAddedAgain(t *testing.T) {
	layout := ocr.Layout{Width: 200, Height: 100, Lines: []ocr.LayoutLine{line(10, 10, "Scanned words here"), line(10, 70, "Stamp")}}
	stamped := pdftest.Page{Width: 200, Height: 100, Content: "BT /F 16 Tf 10 14 Td (Stamp) Tj ET"}
	typeset := with(stamped, func(p *pdftest.Page) { p.Content += " BT /F 16 Tf 10 74 Td (Typeset words) Tj ET" })
	document := open(t, pdftest.File(stamped, typeset), pdf.Options{})
	text := pdftest.Tool(t, searchable(t, document, layout, layout), "pdftotext", "FILE", "-")
	assert.Equal(t, strings.Fields("Scanned words here Stamp Typeset words Stamp"), strings.Fields(string(text)))
	assert.ErrorContains(t, document.WriteSearchable(t.Context(), nil, slices.Repeat([]ocr.Layout{layout}, 3)), "3 pages")
}
