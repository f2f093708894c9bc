// What every backend includes before it sets its target.
#ifndef THOLE_PRELUDE_H
#define THOLE_PRELUDE_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels.h"
#include "mingw.h"

// An INLINE function is a template: its const int and const bool parameters are constants at each
// call, so its UNROLL loops unroll fully and its arrays of vectors live in registers.
#ifdef __clang__
// Clang would turn a loop that fills such an array into a memcpy, and then leave the array in memory. A memcpy
// that is written out must still become a move.
#define INLINE static inline __attribute__((always_inline, no_builtin("memcpy")))
#define NOINLINE static __attribute__((noinline, no_builtin("memcpy")))
#undef memcpy
#define memcpy __builtin_memcpy
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define INLINE static inline __attribute__((always_inline))
// Allocating registers loop by loop, GCC moves a whole tile to other registers around its inner loop.
#define NOINLINE static __attribute__((noinline, optimize("ira-region=one")))
#define UNROLL _Pragma("GCC unroll 36")
#endif

// OPAQUE hides where an address came from. That keeps the compiler from holding, and then spilling,
// a separate offset for each step of an unrolled walk.
#define OPAQUE(address) __asm__ volatile("" : "+r"(address))

// step_row works on the address as a number, because a step may leave the buffer.
INLINE const float *step_row(const float *p, ptrdiff_t by) {
  uintptr_t address = (uintptr_t)p + (uintptr_t)by * sizeof(float);
  OPAQUE(address);
  return (const float *)address;
}

static inline ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
static inline ptrdiff_t most(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }

// A kernel that streams through memory fetches this many bytes ahead, since the hardware's own
// prefetcher stops at each page's end.
enum { STREAM_AHEAD = 2048, CACHE_LINE = 64 };

// prefetch takes an address as a number, because it may lie outside any buffer.
static inline void prefetch(uintptr_t address) { __builtin_prefetch((const void *)address); }

#endif
