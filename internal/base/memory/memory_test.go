package memory

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNewIsZeroedAlignedAndExact(t *testing.T) {
	for size := range 6 * CacheLine {
		data := New(size)
		require.Equal(t, make([]byte, size), data)
		require.Equal(t, size, cap(data))
		require.True(t, Aligned(data, WordSize))
		require.True(t, size < 4*CacheLine || Aligned(data, CacheLine))
	}
	require.False(t, Aligned(New(8)[1:], 2))
}

func TestViewsShareMemoryAndClonesDoNot(t *testing.T) {
	words := As[uint32](New(12))
	data := Bytes(words)
	clone := Clone(data)
	words[1] = 0x01020304
	require.Equal(t, words[1], binary.NativeEndian.Uint32(data[4:]))
	require.Equal(t, words[:2], As[uint32](data[:11]))
	require.Nil(t, As[uint32](data[:3]))
	require.Equal(t, make([]byte, 12), clone)
	require.Equal(t, data, Clone(data))
	require.Equal(t, 16, SizeOf[complex128]())
}

func TestOverlap(t *testing.T) {
	data := New(8)
	require.True(t, Overlap(data[:5], data[4:]))
	require.True(t, Overlap(data[2:3], data))
	require.False(t, Overlap(data[:4], data[4:]))
	require.False(t, Overlap(data[4:], data[:4]))
	require.False(t, Overlap(data, data[2:2]))
}

func TestRoundUp(t *testing.T) {
	require.Equal(t, []int{0, 6, 6, 12}, []int{RoundUp(0, 6), RoundUp(1, 6), RoundUp(6, 6), RoundUp(7, 6)})
}

func TestStoredForms(t *testing.T) {
	data := []byte{1, 2, 3, 4, 0, 6, 7, 255}
	SwapBytes(data, 1)
	SwapBytes(data, 4)
	require.Equal(t, []byte{4, 3, 2, 1, 255, 7, 6, 0}, data)
	NormalizeBools(data)
	require.Equal(t, []byte{1, 1, 1, 1, 1, 1, 1, 0}, data)
	require.Equal(t, Bytes([]uint16{1})[0] == 0, BigEndian())
}

func TestGuardFillsAndFrees(t *testing.T) {
	var guard Guard
	kept := guard.New(12)
	mark := guard.Mark()
	for _, size := range []int{0, 8, 1 << 16} {
		data := guard.New(size)
		require.Equal(t, bytes.Repeat([]byte{0xff}, size), data)
		require.True(t, Aligned(data, WordSize))
	}
	guard.FreeTo(mark)
	require.Equal(t, mark, guard.Mark())
	require.Equal(t, bytes.Repeat([]byte{0xff}, 12), kept)
	guard.Free()
	require.Zero(t, guard.Mark())
}

func TestBlockIsReusedUntilItIsLongOversized(t *testing.T) {
	var block Block
	request := func(size int) []byte {
		defer block.Settle()
		data := block.Reserve(size)
		require.Len(t, data, size)
		return data
	}
	require.NotNil(t, request(0))
	large := request(worthReleasing)
	for range oversizedRequests - 1 {
		require.True(t, Overlap(large, request(1)))
	}
	require.True(t, Overlap(large, request(worthReleasing/2)), "a request that needs the block starts the count again")
	for range oversizedRequests {
		require.True(t, Overlap(large, request(1)))
	}
	require.False(t, Overlap(large, request(1)))
}

func TestBlockGrowsAlignedAndWithAMargin(t *testing.T) {
	var block Block
	first := block.Reserve(1000)
	require.True(t, Overlap(first, block.Reserve(1000+1000*marginFactor)))
	grown := block.Reserve(1001 + 1000*marginFactor)
	require.Len(t, grown, 1001+1000*marginFactor)
	require.False(t, Overlap(first, grown))
	require.True(t, Aligned(first, CacheLine) && Aligned(grown, CacheLine))
	for range 2 * oversizedRequests {
		block.Settle()
	}
	require.True(t, Overlap(grown, block.Reserve(1)), "a small block is kept")
}

func TestSlabGivesSeparateZeroedBuffers(t *testing.T) {
	for _, slab := range []*Slab{nil, {}} {
		var given [][]byte
		for _, size := range []int{0, 1, 300, 1 << 20, 1<<20 - 64, hugeBytes, 4097, 3 << 20, 3 << 20, 7} {
			slab.Expect(int64(size))
			data := slab.New(size)
			require.True(t, data != nil && cap(data) == size && bytes.Equal(make([]byte, size), data))
			require.True(t, Aligned(data, WordSize) && (size < 4*CacheLine || Aligned(data, CacheLine)))
			for _, earlier := range given {
				require.False(t, Overlap(earlier, data))
			}
			given = append(given, data)
		}
	}
}

func TestExtendKeepsEarlierBuffersValid(t *testing.T) {
	before := InUse()
	block := Block{Mappable: true}
	var given [][]byte
	for size := worthHugePage; size <= 2*greatestStep; size *= 2 {
		given = append(given, block.Extend(size))
		given[len(given)-1][size-1] = 7
	}
	for _, data := range given {
		require.EqualValues(t, 7, data[len(data)-1])
	}
	block.Free()
	require.InDelta(t, before, InUse(), hugePage)
}

func TestMappableBlockGivesItsMemoryBack(t *testing.T) {
	const size, slack = 64 << 20, 16 << 20
	before := InUse()
	block := &Block{Mappable: true}
	for _, size := range []int{size / 2, size} {
		data := block.Reserve(size)
		require.True(t, Aligned(data, CacheLine))
		data[0], data[size-1] = 1, 2
	}
	require.InDelta(t, before+size, InUse(), slack, "growing frees the old memory")
	block.Free()
	require.InDelta(t, before, InUse(), slack)

	block.Reserve(size)[size-1] = 3
	runtime.KeepAlive(block)
	require.Eventually(t, func() bool { return InUse() < before+slack }, time.Minute, time.Millisecond, "a block that is dropped")
}

func TestSparesThatNothingTakesExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var discarded []int
		spares := Spares[int]{Expires: true, Discard: func(value *int) { discarded = append(discarded, *value) }}
		buried, busy := new(1), new(2)
		spares.Put(buried)
		spares.Put(busy)
		for range 8 {
			time.Sleep(spareLifetime / 3)
			require.Same(t, busy, spares.Take())
			spares.Put(busy)
		}
		spares.Take()
		require.Nil(t, spares.Take(), "the value under the busy one")
		spares.Put(busy)
		time.Sleep(2*spareLifetime + time.Second)
		require.Nil(t, spares.Take(), "once all is idle")
		require.Nil(t, spares.timer)
		spares.Put(new(3))
		spares.Clear()
		require.Equal(t, []int{1, 2, 3}, discarded)
	})
}
