#include "trial.h"

static int64_t within(int64_t x, int64_t last) { return x < 0 ? 0 : x > last ? last : x; }

static int32_t *integers(ptrdiff_t n, ptrdiff_t low, ptrdiff_t high) {
  int32_t *data = allocate(n * sizeof *data);
  EACH(i, n) { data[i] = (int32_t)between(low, high); }
  return data;
}

static void expect_integer(ptrdiff_t index, int64_t got, int64_t want) {
  if (got != want) {
    fail("element %td is %lld, want %lld", index, (long long)got, (long long)want);
  }
}

void test_upsample(const struct thole_backend *backend, ptrdiff_t cols) {
  const struct thole_upsample u = {
      .dst = allocate(2 * cols), .near_row = allocate(cols), .far_row = allocate(cols), .cols = cols, .bias = {8, 7}};
  backend->upsample(&u);
  EACH(i, 2 * cols) {
    const ptrdiff_t own = i / 2, other = within(i % 2 ? own + 1 : own - 1, cols - 1);
    const int sum = 9 * u.near_row[own] + 3 * u.far_row[own] + 3 * u.near_row[other] + u.far_row[other];
    expect_integer(i, u.dst[i], (sum + u.bias[i % 2]) / 16);
  }
}

void test_ycbcr(const struct thole_backend *backend, ptrdiff_t cols) {
  const double factors[3][2] = {{0, 1.402}, {-0.34414, -0.71414}, {1.772, 0}};
  const struct thole_ycbcr p = {
      .dst = allocate(3 * cols), .y = allocate(cols), .cb = allocate(cols), .cr = allocate(cols), .cols = cols};
  backend->ycbcr(&p);
  EACH(i, cols) EACH(c, 3) {
    const double chroma =
        round(factors[c][0] * 65536) * (p.cb[i] - 128) + round(factors[c][1] * 65536) * (p.cr[i] - 128);
    expect_integer(i, p.dst[3 * i + c], within(llround(p.y[i] + chroma / 65536), 255));
  }
}

void test_filter_row(const struct thole_backend *backend, ptrdiff_t cols) {
  struct thole_filter_row f = {.cols = cols, .taps = between(1, 10), .bias = 99, .clamp = one_in(3)};
  const ptrdiff_t spare = between(0, 20);
  f.src_cols = f.taps + spare, f.shift = (int32_t)between(0, 22);
  f.dst = allocate(3 * cols * sizeof *f.dst), f.src = allocate(3 * f.src_cols);
  f.first = integers(cols, -1, spare + 1), f.weights = integers(cols * f.taps, -200000, 500000);
  backend->filter_row(&f);
  EACH(i, cols) EACH(c, 3) {
    int64_t sum = f.bias;
    EACH(t, f.taps) { sum += f.weights[i * f.taps + t] * f.src[3 * (within(f.first[i], spare) + t) + c]; }
    expect_integer(i, f.dst[3 * i + c], f.clamp ? within(sum >> f.shift, 255) : sum >> f.shift);
  }
}

void test_blend_rows(const struct thole_backend *backend, ptrdiff_t cols) {
  struct thole_blend_rows b = {.cols = cols, .taps_len = between(1, 8), .bias = 2, .term_shift = one_in(2) ? 0 : 16};
  const ptrdiff_t last = between(0, 50);
  int32_t *taps = integers(b.taps_len, 0, last);
  taps[0] = (int32_t)last;
  b.taps = taps, b.weights = integers(b.taps_len, -999, 2048), b.shift = 18 - b.term_shift;
  b.dst = allocate(cols), b.src = integers(last + cols, -9999, 32768);
  backend->blend_rows(&b);
  EACH(j, cols) {
    int64_t sum = b.bias;
    EACH(t, b.taps_len) { sum += b.weights[t] * b.src[taps[t] + j] >> b.term_shift; }
    expect_integer(j, b.dst[j], within(sum >> b.shift, 255));
  }
}

void test_remap(const struct thole_backend *backend, ptrdiff_t cols) {
  struct thole_remap r = {.cols = cols, .src_rows = between(1, 12), .src_cols = between(1, 12)};
  r.src_row = stride_for(3 * r.src_cols);
  r.dst = allocate(3 * cols), r.src = allocate(reach(r.src_rows, r.src_row) + 3 * r.src_cols);
  r.points = one_in(8) ? allocate(2 * cols * sizeof *r.points) : integers(2 * cols, -64, 400);
  r.weights = allocate(32 * 32 * 16 * sizeof *r.weights);
  backend->remap(&r);
  EACH(i, cols) EACH(c, 3) {
    const int32_t x = r.points[2 * i], y = r.points[2 * i + 1];
    int64_t sum = 1 << 14;
    EACH(j, 4) EACH(k, 4) {
      const ptrdiff_t row = within((y >> 5) - 1 + j, r.src_rows - 1), col = within((x >> 5) - 1 + k, r.src_cols - 1);
      sum += r.weights[16 * (32 * (y & 31) + (x & 31)) + 4 * j + k] * r.src[row * r.src_row + 3 * col + c];
    }
    expect_integer(i, r.dst[3 * i + c], within(sum >> 15, 255));
  }
}

void test_split_pixels(const struct thole_backend *backend, ptrdiff_t cols) {
  struct thole_split_pixels s = {.rows = between(1, 3), .cols = cols, .reverse = one_in(2)};
  s.dst_row = stride_for(cols), s.src_row = stride_for(3 * cols), s.plane = stride_for(s.rows * s.dst_row);
  memcpy(s.scale, input(3), sizeof s.scale), memcpy(s.shift, input(3), sizeof s.shift);
  s.src = allocate(reach(s.rows, s.src_row) + 3 * cols);
  s.dst = output(reach(3, s.plane) + reach(s.rows, s.dst_row) + cols);
  backend->split_pixels(&s);
  EACH(p, 3) EACH(y, s.rows) EACH(x, cols) {
    const double value = s.src[y * s.src_row + 3 * x + (s.reverse ? 2 - p : p)];
    expect_within(s.dst + p * s.plane + y * s.dst_row + x, value * s.scale[p] + s.shift[p], 0);
  }
}

static double cosine(ptrdiff_t sample, ptrdiff_t frequency) {
  return frequency == 0 ? sqrt(0.125) : cos((double)((2 * sample + 1) * frequency) * acos(-1) / 16) / 2;
}

// Coefficients that are random bytes show only that no sum overflows.
void test_inverse_dct(const struct thole_backend *backend, ptrdiff_t width) {
  static const int pair[8] = {0, 2, 1, 2, 0, 3, 1, 3}, second[8] = {0, 0, 0, 1, 1, 0, 1, 1};
  const ptrdiff_t blocks = width % 5 + 1, row = stride_for(8 * blocks);
  int16_t *src = allocate(blocks * 64 * sizeof *src), *quant = allocate(64 * sizeof *quant);
  const struct thole_inverse_dct d = {
      .dst = allocate(7 * row + 8 * blocks), .src = src, .quant = quant, .blocks = blocks, .dst_row = row};
  backend->inverse_dct(&d);
  EACH(i, blocks * 64) { src[i] = (int16_t)between(-12, 12), quant[i % 64] = (int16_t)between(1, 12); }
  backend->inverse_dct(&d);
  EACH(y, 8) EACH(x, 8 * blocks) {
    double want = 128;
    EACH(v, 8) EACH(u, 8) {
      const int at = 32 * second[u] + 8 * pair[v] + 2 * pair[u] + second[v];
      want += cosine(y, v) * cosine(x % 8, u) * src[x / 8 * 64 + at] * quant[at];
    }
    if (fabs(d.dst[y * row + x] - fmin(fmax(want, 0), 255)) > 1) {
      fail("sample %td of row %td is %d, want %g", x, y, d.dst[y * row + x], want);
    }
  }
}
