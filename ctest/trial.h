// What the kernels' tests share. Every buffer is a heap block of exactly the size that the kernel
// may use, so that AddressSanitizer sees any access beyond it.
#ifndef THOLE_TEST_TRIAL_H
#define THOLE_TEST_TRIAL_H

#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels.h"

// Each kernel has a test, which draws one problem whose vectorised dimension has the given width.
#define DECLARE_TEST(name, args) void test_##name(const struct thole_backend *backend, ptrdiff_t width);
THOLE_KERNELS(DECLARE_TEST)

#define EACH(i, n) for (ptrdiff_t i = 0; i < (n); i++)

// begin_trial seeds the random numbers; end_trial checks the outputs' gaps and frees every buffer.
void begin_trial(const char *kernel, ptrdiff_t width, int round);
void end_trial(void);
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

ptrdiff_t between(ptrdiff_t low, ptrdiff_t high);
static inline bool one_in(ptrdiff_t n) { return between(1, n) == 1; }
// stride_for returns n, or a little more.
static inline ptrdiff_t stride_for(ptrdiff_t n) { return one_in(2) ? n : n + between(1, 5); }
// reach returns how far the last of count items lies from the first.
static inline ptrdiff_t reach(ptrdiff_t count, ptrdiff_t stride) { return (count - 1) * stride; }

// allocate returns random bytes.
void *allocate(ptrdiff_t bytes);
// input returns multiples of 1/16 in [-1, 1], whose products and sums are exact in any order.
float *input(ptrdiff_t n);
// rough_input is input with, at times, a few NaNs and infinities.
float *rough_input(ptrdiff_t n);
// output returns a buffer in which every element that the kernel writes must be passed to expect.
float *output(ptrdiff_t n);

// expect_within compares an element of an output with its reference. A NaN matches only a NaN.
void expect_within(float *got, double want, double slack);
static inline void expect(float *got, double want) { expect_within(got, want, 1e-6 + 1e-5 * fabs(want)); }

// padded rounds cols up to whole vectors, and packed_at returns the offset of element (k, j) of a packed matrix.
ptrdiff_t padded(const struct thole_backend *backend, ptrdiff_t cols);
ptrdiff_t packed_at(const struct thole_backend *backend, ptrdiff_t depth, ptrdiff_t cols, ptrdiff_t k, ptrdiff_t j);

// draw_epilogue draws any activation, or one that producers are given, and each other part or none.
struct thole_epilogue draw_epilogue(ptrdiff_t cols, ptrdiff_t output_len, bool only_cheap);
// expect_finished checks dst[offset] against the epilogue of a sum.
void expect_finished(float *dst, ptrdiff_t offset, double sum, const struct thole_epilogue *e, ptrdiff_t col);

#endif
