#include "trial.h"

static ptrdiff_t padded(const struct thole_backend *backend, ptrdiff_t cols) {
  return (cols + backend->lanes - 1) / backend->lanes * backend->lanes;
}

// packed_at returns the offset of element (k, j) of a packed matrix.
static ptrdiff_t packed_at(const struct thole_backend *backend, ptrdiff_t depth, ptrdiff_t cols, ptrdiff_t k,
                           ptrdiff_t j) {
  for (ptrdiff_t first = 0, width;; first += width) {
    width = padded(backend, cols) - first;
    if (width > backend->max_panel_vectors * backend->lanes) {
      width = backend->panel_vectors * backend->lanes;
    }
    if (j < first + width) {
      return first * depth + k * width + j - first;
    }
  }
}

void test_pack(const struct thole_backend *backend, ptrdiff_t cols) {
  struct thole_pack p = {.depth = between(1, 35), .cols = cols, .src_row = 1, .src_col = 1};
  if (one_in(2)) {
    p.src_row = stride_for(cols);
  } else {
    p.src_col = stride_for(p.depth);
  }
  p.src = rough_input(reach(p.depth, p.src_row) + reach(cols, p.src_col) + 1);
  p.dst = output(p.depth * padded(backend, cols));
  backend->pack(&p);
  EACH(k, p.depth) EACH(j, padded(backend, cols)) {
    const float want = j < cols ? p.src[k * p.src_row + j * p.src_col] : 0;
    expect_within(p.dst + packed_at(backend, p.depth, cols, k, j), want, 0);
  }
}

// draw_taps returns the greatest tap.
static ptrdiff_t draw_taps(struct thole_gemm *g) {
  g->taps_len = one_in(3) ? between(1, 4) : 0;
  int32_t *taps = allocate(g->taps_len * sizeof *taps), last = 0;
  EACH(t, g->taps_len) {
    taps[t] = (int32_t)between(0, 40);
    last = taps[t] > last ? taps[t] : last;
  }
  g->taps = taps;
  return last;
}

void test_gemm(const struct thole_backend *backend, ptrdiff_t cols) {
  // A single row takes four panels at once.
  const bool wide = one_in(5), deep = one_in(16);
  cols += wide ? 4 * backend->panel_vectors * backend->lanes - 2 : 0;
  struct thole_gemm g = {.cols = cols, .accumulate = one_in(3)};
  g.rows = wide ? 1 : between(1, !deep && one_in(5) ? 140 : 20);
  g.run = deep ? between(90, 110) : one_in(4) ? 1 : between(2, 9);
  g.batch = one_in(4) ? 2 : 1;
  const ptrdiff_t last_tap = draw_taps(&g), runs = g.taps_len ? g.taps_len : 1;
  g.a_row = between(0, g.run + 3), g.a_batch = between(0, g.rows * g.a_row);
  g.b_first = between(0, 2), g.b_depth = stride_for(g.b_first + runs * g.run);
  g.b_batch = between(0, 1) * g.b_depth * padded(backend, cols);
  g.c_row = stride_for(cols), g.c_batch = stride_for(g.rows * g.c_row);

  const ptrdiff_t c_len = reach(g.batch, g.c_batch) + reach(g.rows, g.c_row) + cols;
  g.a = input(reach(g.batch, g.a_batch) + reach(g.rows, g.a_row) + last_tap + g.run);
  g.b = input(reach(g.batch, g.b_batch) + g.b_depth * padded(backend, cols));
  g.c = output(c_len), g.epilogue = draw_epilogue(cols, c_len, true);
  const float *before = input(c_len);
  EACH(batch, g.accumulate ? g.batch : 0) EACH(i, g.rows) {
    const ptrdiff_t offset = batch * g.c_batch + i * g.c_row;
    memcpy(g.c + offset, before + offset, cols * sizeof *before);
  }
  backend->gemm(&g);

  EACH(batch, g.batch) EACH(j, cols) {
    const ptrdiff_t top = packed_at(backend, g.b_depth, cols, 0, j);
    const ptrdiff_t step = packed_at(backend, g.b_depth, cols, 1, j) - top;
    const float *b = g.b + batch * g.b_batch + top + g.b_first * step;
    EACH(i, g.rows) {
      const ptrdiff_t offset = batch * g.c_batch + i * g.c_row + j;
      double sum = g.accumulate ? before[offset] : 0;
      EACH(t, runs) {
        const float *a = g.a + batch * g.a_batch + i * g.a_row + (g.taps ? g.taps[t] : 0);
        EACH(k, g.run) { sum += (double)a[k] * b[(t * g.run + k) * step]; }
      }
      expect_finished(g.c, offset, sum, &g.epilogue, j);
    }
  }
}
