package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/testenv"
)

func TestProtocol(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs real models")
	}
	models := t.TempDir()
	for task, name := range map[string]string{"det": "ch_PP-OCRv3_det", "rec": "en_number_mobile_v2.0_rec"} {
		require.NoError(t, os.CopyFS(filepath.Join(models, task), os.DirFS(testenv.Shared(t, "models", name))))
	}
	command := fmt.Sprintf(`{"read": [%q]}`, testenv.Shared(t, "images", "12.jpg"))
	for _, option := range []string{"", "stream"} {
		job := fmt.Sprintf(`{"model": %q, "option": %q, "settings": {"min-score": 0.9}}`, models, option)
		var printed strings.Builder
		require.NoError(t, serve([]string{job}, json.NewDecoder(strings.NewReader(command)), json.NewEncoder(&printed)))
		_, answer, _ := strings.Cut(printed.String(), "\n")
		var reply struct{ Pages [][]line }
		require.NoError(t, json.Unmarshal([]byte(answer), &reply))
		require.Len(t, reply.Pages, 1)
		require.Len(t, reply.Pages[0], 1)
		assert.Equal(t, "252935", reply.Pages[0][0].Text)
		assert.InDeltaSlice(t, []int{74, 554}, reply.Pages[0][0].Box[0][:], 2)
	}
}
