package catalog

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/hub"
	"github.com/tholepin/thole/internal/testing/hubtest"
)

func TestChoices(t *testing.T) {
	for request, want := range map[Request]string{
		{}:                             "PP-OCRv6_small_det_onnx PP-OCRv6_small_rec_onnx",
		{NoDetect: true}:               " PP-OCRv6_small_rec_onnx",
		{Size: "tiny", Lang: "DE"}:     "PP-OCRv6_tiny_det_onnx PP-OCRv6_tiny_rec_onnx",
		{Size: "medium", HasRec: true}: "PP-OCRv6_medium_det_onnx ",
		{Size: "small", HasDict: true}: "PP-OCRv6_small_det_onnx PP-OCRv6_small_rec_onnx",
		{Lang: "japan"}:                "PP-OCRv6_small_det_onnx PP-OCRv6_small_rec_onnx",
		{Lang: "ku"}:                   "PP-OCRv6_small_det_onnx PP-OCRv6_small_rec_onnx",
		{Lang: "uk"}:                   "PP-OCRv5_server_det eslav_PP-OCRv5_mobile_rec",
		{Lang: "kaa", HasDet: true}:    " cyrillic_PP-OCRv5_mobile_rec",
		{Lang: "ka"}:                   "PP-OCRv3_mobile_det ka_PP-OCRv3_mobile_rec",
		{HasDet: true}:                 " PP-OCRv5_mobile_rec",
		{HasRec: true}:                 "PP-OCRv5_mobile_det ",
		{HasDet: true, InONNX: true}:   " PP-OCRv6_small_rec_onnx",
		{HasRec: true, InONNX: true}:   "PP-OCRv6_small_det_onnx ",
		{HasDict: true}:                "PP-OCRv5_mobile_det PP-OCRv5_mobile_rec",
		{HasDet: true, HasRec: true}:   " ",
	} {
		choice, err := Choose(request)
		require.NoError(t, err, request)
		assert.Equal(t, want, strings.ReplaceAll(choice.Det+" "+choice.Rec, "hf:PaddlePaddle/", ""), "%+v", request)
		assert.Equal(t, request == Request{NoDetect: request.NoDetect}, choice.Former != Pair{}, "%+v", request)
	}
}

func TestImpossibleRequests(t *testing.T) {
	for request, want := range map[Request]string{
		{Size: "large"}:                              "tiny, small or medium",
		{Lang: "klingon"}:                            "is unknown",
		{Lang: "ru be"}:                              "is unknown",
		{Lang: "japan", Size: "tiny"}:                "no kana",
		{Lang: "korean", Size: "small"}:              "has no sizes",
		{Lang: "en", HasRec: true}:                   "one or the other",
		{Size: "tiny", HasDet: true, HasRec: true}:   "all that are needed",
		{Size: "tiny", NoDetect: true, HasRec: true}: "all that are needed",
	} {
		_, err := Choose(request)
		assert.ErrorContains(t, err, want, "%+v", request)
	}
}

// stage has a hub, an empty cache, and the default choice.
type stage struct {
	*hubtest.Server
	Fetcher
	choice  Choice
	notices []string
}

func newStage(t *testing.T) *stage {
	s := &stage{Server: hubtest.Start(t)}
	s.Fetcher = Fetcher{Pull: hub.Pull, Notify: func(message string) { s.notices = append(s.notices, message) }}
	s.choice, _ = Choose(Request{})
	return s
}

func (s *stage) publish(t *testing.T, names ...string) {
	for _, name := range names {
		s.Commit(strings.TrimPrefix(name, "hf:"), "main", hubtest.Folder(t, "../../../ocr/testdata/det"))
	}
}

func TestTheFormerModelsStandInOnlyWhenNeeded(t *testing.T) {
	silent := func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }
	for cause, obstruct := range map[string]func(*stage){
		"offline":       func(s *stage) { s.Options.Offline = true },
		"404":           func(*stage) {},
		"rec_onnx: no ": func(s *stage) { s.publish(t, s.choice.Det) },
		"sent nothing":  func(s *stage) { s.Intercept(silent) },
	} {
		s := newStage(t)
		s.publish(t, V5Det, V5Rec)
		former, err := s.Get(t.Context(), s.choice.Former)
		require.NoError(t, err)
		obstruct(s)
		deadline := time.Minute
		if cause == "sent nothing" {
			deadline = 2 * time.Second
		}
		ctx, cancel := context.WithTimeout(t.Context(), deadline)
		folders, err := s.Fetch(ctx, s.choice)
		cancel()
		require.NoError(t, err, cause)
		assert.Equal(t, former, folders)
		require.Len(t, s.notices, 1)
		assert.Contains(t, s.notices[0], cause)

		s.Options.Offline = false
		s.Intercept(nil)
		s.publish(t, s.choice.Det, s.choice.Rec)
		folders, err = s.Fetch(t.Context(), s.choice)
		require.NoError(t, err)
		assert.Contains(t, folders.Rec, "PP-OCRv6_small_rec_onnx")
		assert.Len(t, s.notices, 1)
	}
}

func TestAMirrorWithOnlyTheFormerModels(t *testing.T) {
	s := newStage(t)
	_, err := s.Fetch(t.Context(), s.choice)
	require.ErrorIs(t, err, hub.ErrNotFound)
	assert.ErrorContains(t, err, s.choice.Det)

	s.publish(t, V5Det, V5Rec)
	folders, err := s.Fetch(t.Context(), s.choice)
	require.NoError(t, err)
	assert.Contains(t, folders.Det, "PP-OCRv5_mobile_det")
	assert.Len(t, s.notices, 1)

	asked, _ := Choose(Request{Size: "small"})
	_, err = s.Fetch(t.Context(), asked)
	assert.ErrorIs(t, err, hub.ErrNotFound, "a size that is asked for has no stand-in")
}
