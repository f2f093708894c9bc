package testenv

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// Self returns the path of the test binary, for a test that starts it again as a child. It skips the
// test under an emulator that the kernel does not know of.
func Self(t testing.TB) string {
	t.Helper()
	self, err := os.Executable()
	if err == nil {
		probe := exec.CommandContext(t.Context(), self, "-test.run=^$")
		probe.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
		err = probe.Run()
	}
	if errors.Is(err, syscall.ENOEXEC) {
		t.Skipf("the test binary cannot start itself: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return self
}
