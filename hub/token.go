package hub

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// isSet reads a switch as Hugging Face's tools do.
func isSet(variable string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(os.Getenv(variable)))
}

// findToken returns the given token, or the environment's, or else the one that "hf auth login" saved.
func findToken(given string) (token string, saved bool) {
	token = strings.TrimSpace(cmp.Or(given, os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN")))
	if token != "" || isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		return token, false
	}
	text, _ := os.ReadFile(tokenPath()) // Public models need none.
	if token = strings.TrimSpace(string(text)); strings.ContainsFunc(token, unicode.IsControl) {
		return "", false
	}
	return token, token != ""
}

// tokenPath is the same on every system.
func tokenPath() string {
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache")
	folder := cmp.Or(os.Getenv("HF_HOME"), cache+"/huggingface")
	path := os.ExpandEnv(cmp.Or(os.Getenv("HF_TOKEN_PATH"), folder+"/token"))
	if below, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		return filepath.Join(home, below)
	}
	return path
}
