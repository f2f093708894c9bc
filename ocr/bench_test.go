package ocr

import (
	"cmp"
	"image"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/vision"
)

// BenchmarkStages times a photo of a receipt from file to text, and each stage of that. THOLE_OCR_DET
// and THOLE_OCR_REC name other models than those of the test data.
func BenchmarkStages(b *testing.B) {
	config := english(b)
	config.Det.Path = cmp.Or(os.Getenv("THOLE_OCR_DET"), config.Det.Path)
	config.Rec.Path = cmp.Or(os.Getenv("THOLE_OCR_REC"), config.Rec.Path)
	ctx, reader, w := b.Context(), open(b, config), new(workspace)
	file := contents(b, testenv.Shared(b, "images", "254.jpg"))
	picture, err := raster.From(photo(b, "254.jpg"))
	require.NoError(b, err)
	size := reader.detector.sizing.of(picture.Bounds().Size())
	probabilities, err := reader.detector.survey(ctx, new(workspace), picture, size)
	require.NoError(b, err)
	boxes := w.boxes.Find(probabilities, reader.detector.settings, picture.Bounds().Size())

	stage := func(name string, run func() error) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, run())
			}
		})
	}
	stage("page", func() error {
		_, err := reader.ReadBytes(ctx, file)
		return err
	})
	stage("decode", func() error {
		_, err := vision.Decode(file, 0)
		return err
	})
	stage("detect", func() error {
		_, err := reader.detector.survey(ctx, w, picture, size)
		return err
	})
	stage("boxes", func() error {
		w.boxes.Find(probabilities, reader.detector.settings, image.Pt(picture.Width, picture.Height))
		return nil
	})
	stage("cut", func() error {
		for _, box := range boxes {
			if _, err := (view{picture: picture}).cut(ctx, w, box, upright); err != nil {
				return err
			}
		}
		return nil
	})
	stage("ink", func() error {
		w.ink.find(view{picture: picture}, picture.Bounds(), 1, boxes)
		return nil
	})
	stage("lines", func() error {
		return reader.gate.Serve(ctx, func(w *workspace) error {
			var lines []*line
			for _, box := range boxes {
				lines = append(lines, newLine(box, 1))
			}
			return reader.readLines(ctx, w, view{picture: picture}, lines)
		})
	})
}
