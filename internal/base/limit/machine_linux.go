package limit

import (
	"math"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Machine returns the bytes of memory and swap that there are, or the container's share of them.
var Machine = sync.OnceValue(func() int64 {
	bytes := int64(math.MaxInt)
	if info := new(unix.Sysinfo_t); unix.Sysinfo(info) == nil {
		//nolint:unconvert // The fields have 32 bits on some systems.
		bytes = min(bytes, int64((uint64(info.Totalram)+uint64(info.Totalswap))*uint64(info.Unit)))
	}
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file) // A file that is missing, like one that says "max", gives no number.
		if share, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && share > 0 {
			return min(bytes, share)
		}
	}
	return bytes
})
