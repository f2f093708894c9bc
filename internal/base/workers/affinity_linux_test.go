package workers

import (
	"os"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// confine sets the affinity of every thread of the process, as taskset -a does.
func confine(t *testing.T, cpus *unix.CPUSet) {
	threads, err := os.ReadDir("/proc/self/task")
	require.NoError(t, err)
	for _, thread := range threads {
		id, err := strconv.Atoi(thread.Name())
		require.NoError(t, err)
		if err := unix.SchedSetaffinity(id, cpus); err != nil {
			require.ErrorIs(t, err, unix.ESRCH, "only a thread that has just ended may refuse")
		}
	}
}

// The runtime takes a container's quota into GOMAXPROCS in the same periodic check.
func TestThePoolFollowsAChangeOfAffinity(t *testing.T) {
	var allowed, first unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(0, &allowed))
	for cpu := 0; first.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			first.Set(cpu)
		}
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	runtime.SetDefaultGOMAXPROCS()
	size := runtime.GOMAXPROCS(0)
	defer confine(t, &allowed)

	confine(t, &first)
	await(t, "the pool to shrink", func() bool { return Size() == 1 })
	confine(t, &allowed)
	await(t, "the pool to grow", func() bool { return Size() == size })
}
