package ocr

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/testing/testenv"
)

func TestOnlyTheRecogniserRunsInInt8(t *testing.T) {
	if kernel.Default().FastDot == kernel.NoDot {
		t.Skip("this CPU runs float32 whatever is asked")
	}
	config := v6(t, "tiny")
	config.Options = []thole.Option{thole.WithPrecision("int8")}
	reader := open(t, config)
	assert.Equal(t, "float32", reader.detector.Model.Precision())
	assert.Equal(t, "int8", reader.recognizer.Model.Precision())
	// PaddleOCR's docs give this word for this picture.
	assert.Equal(t, []string{"PAIN"}, texts(read(t, reader, decoded(t, testenv.Shared(t, "images", "word_10.png")))))
}
