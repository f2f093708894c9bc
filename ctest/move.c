#include "trial.h"

// expect_bits is for the kernels that move any four bytes.
static void expect_bits(float *got, const float *want) {
  if (memcmp(got, want, sizeof *want) != 0) {
    fail("got %a, want the bits of %a", *got, *want);
  }
  expect_within(got, *want, 0);
}

static void test_move(const struct thole_backend *backend, ptrdiff_t cols, bool transposes) {
  struct thole_copy m = {.rows = between(1, 35), .cols = cols};
  m.dst_row = stride_for(transposes ? m.rows : cols), m.src_row = one_in(8) ? 0 : stride_for(cols);
  const ptrdiff_t down = transposes ? 1 : m.dst_row, across = transposes ? m.dst_row : 1;
  m.src = allocate((reach(m.rows, m.src_row) + cols) * sizeof *m.src);
  m.dst = output(reach(m.rows, down) + reach(cols, across) + 1);
  if (transposes) {
    backend->transpose(&(struct thole_transpose){m.dst, m.src, m.rows, m.cols, m.dst_row, m.src_row});
  } else {
    backend->copy(&m);
  }
  EACH(i, m.rows) EACH(j, cols) { expect_bits(m.dst + i * down + j * across, m.src + i * m.src_row + j); }
}

void test_copy(const struct thole_backend *backend, ptrdiff_t cols) { test_move(backend, cols, false); }

void test_transpose(const struct thole_backend *backend, ptrdiff_t cols) { test_move(backend, cols, true); }

void test_resample(const struct thole_backend *backend, ptrdiff_t cols) {
  struct thole_resample r = {.taps = 1 << between(0, 2), .cols = cols};
  const ptrdiff_t count = between(1, 20);
  r.index_len = count * r.taps;
  int32_t *index = allocate(r.index_len * sizeof *index), last = (int32_t)between(0, 8);
  EACH(i, r.index_len) { index[i] = i == 0 ? last : (int32_t)between(0, last); }
  r.index = index, r.weights = r.taps > 1 ? input(r.index_len) : NULL;
  r.src = rough_input((last + 1) * cols), r.dst = output(count * cols);
  backend->resample(&r);
  EACH(i, count) EACH(j, cols) {
    double sum = 0;
    for (ptrdiff_t t = i * r.taps; t < (i + 1) * r.taps; t++) {
      sum += (r.weights ? r.weights[t] : 1) * r.src[index[t] * cols + j];
    }
    expect_within(r.dst + i * cols + j, sum, 0);
  }
}

// Every backend is little-endian, so the imaginary part's sign is in an element's last byte.
void test_conjugate(const struct thole_backend *backend, ptrdiff_t count) {
  struct thole_conjugate c = {.size = one_in(2) ? 8 : 16};
  c.src_len = count * c.size, c.src = allocate(c.src_len), c.dst = allocate(c.src_len);
  backend->conjugate(&c);
  EACH(i, c.src_len) {
    if (c.dst[i] != (c.src[i] ^ ((i + 1) % c.size == 0 ? 0x80 : 0))) {
      fail("byte %td of %td is wrong", i, c.src_len);
    }
  }
}

void test_fill(const struct thole_backend *backend, ptrdiff_t width) {
  struct thole_fill f = {.dst_len = width + 64 * between(0, 1) * between(1, 20)};
  memcpy(f.pattern, allocate(sizeof f.pattern), sizeof f.pattern);
  f.dst = allocate(f.dst_len);
  backend->fill(&f);
  EACH(i, f.dst_len) {
    if (f.dst[i] != f.pattern[i % sizeof f.pattern]) {
      fail("byte %td of %td is wrong", i, f.dst_len);
    }
  }
}

void test_interleave(const struct thole_backend *backend, ptrdiff_t half) {
  struct thole_interleave m = {.rows = between(1, 3), .half = half};
  m.src = input(2 * m.rows * half), m.dst = output(2 * m.rows * half);
  backend->interleave(&m);
  EACH(row, m.rows) EACH(i, 2 * half) {
    expect_within(m.dst + 2 * row * half + i, m.src[(2 * row + i % 2) * half + i / 2], 0);
  }
}
