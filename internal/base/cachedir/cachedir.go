// Package cachedir finds the folder in which Thole keeps what it can fetch or make again.
package cachedir

import (
	"os"
	"path/filepath"
)

// Root returns THOLE_CACHE, or else "thole" in [os.UserCacheDir].
func Root() (string, error) {
	if root := os.Getenv("THOLE_CACHE"); root != "" {
		return root, nil
	}
	user, err := os.UserCacheDir()
	return filepath.Join(user, "thole"), err
}
