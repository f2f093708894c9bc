#include "trial.h"

ptrdiff_t padded(const struct thole_backend *backend, ptrdiff_t cols) {
  return (cols + backend->lanes - 1) / backend->lanes * backend->lanes;
}

ptrdiff_t packed_at(const struct thole_backend *backend, ptrdiff_t depth, ptrdiff_t cols, ptrdiff_t k, ptrdiff_t j) {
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
  const ptrdiff_t fold = cols * 2 % backend->lanes ? 4 : 2;
  const bool folded =
      backend->lanes > 4 && cols * fold % backend->lanes == 0 && cols * fold <= 3 * backend->lanes && one_in(2);
  const bool wide = !folded && one_in(5), deep = one_in(16);
  cols += wide ? 4 * backend->panel_vectors * backend->lanes - 2 : 0;
  struct thole_gemm g = {.cols = cols, .accumulate = !folded && one_in(3), .folded = folded};
  g.rows = wide ? 1 : between(1, !deep && one_in(5) ? 140 : 20);
  g.run = deep ? between(90, 110) : one_in(4) ? 1 : between(2, 9);
  g.run *= folded ? fold : 1;
  g.batch = one_in(4) ? 2 : 1;
  const ptrdiff_t last_tap = draw_taps(&g), runs = g.taps_len ? g.taps_len : 1;
  g.a_row = between(0, g.run + 3), g.a_batch = between(0, g.rows * g.a_row);
  g.b_first = folded ? 0 : between(0, 2), g.b_depth = stride_for(g.b_first + runs * g.run);
  const ptrdiff_t b_len = g.b_depth * (folded ? cols : padded(backend, cols));
  g.b_batch = between(0, 1) * b_len;
  g.c_row = stride_for(cols), g.c_batch = stride_for(g.rows * g.c_row);

  const ptrdiff_t c_len = reach(g.batch, g.c_batch) + reach(g.rows, g.c_row) + cols;
  g.a = input(reach(g.batch, g.a_batch) + reach(g.rows, g.a_row) + last_tap + g.run);
  g.b = input(reach(g.batch, g.b_batch) + b_len);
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
        EACH(k, g.run) {
          const ptrdiff_t row = t * g.run + k;
          sum += (double)a[k] * (folded ? b[row / fold * fold * cols + j * (fold - 1) + row % fold] : b[row * step]);
        }
      }
      expect_finished(g.c, offset, sum, &g.epilogue, j);
    }
  }
}

void test_balance(const struct thole_backend *backend, ptrdiff_t depth) {
  struct thole_balance b = {.rows = between(1, 20), .depth = depth, .spread = 3};
  b.src_row = stride_for(depth), b.dst_row = stride_for(depth + 2);
  b.src = input(reach(b.rows, b.src_row) + depth), b.weights = input(depth);
  b.dst = output(reach(b.rows, b.dst_row) + depth + 2);
  backend->balance(&b);
  EACH(i, b.rows) {
    float *row = b.dst + i * b.dst_row;
    const float *src = b.src + i * b.src_row, factor = row[depth + 1];
    double squares = 0, pairs = 0;
    EACH(k, depth) { squares += pow(src[k] * b.weights[k], 2); }
    EACH(k, factor ? depth / 3 : 0) { pairs += (double)row[3 * k] * row[3 * k + 1]; }
    EACH(k, depth) { expect_within(row + k, src[k] * b.weights[k] / (factor ? factor : 1), 0); }
    expect_within(row + depth, -pairs, 1e-5 * (double)depth);
    expect_within(row + depth + 1, factor ? sqrt(squares / (double)depth) : 0, factor / 2);
  }
}

void test_paired_gemm(const struct thole_backend *backend, ptrdiff_t cols) {
  struct thole_paired_gemm g = {.rows = between(1, 20), .cols = cols, .depth = between(1, 12)};
  g.a_row = stride_for(g.depth + 2), g.c_row = stride_for(cols);
  const ptrdiff_t c_len = reach(g.rows, g.c_row) + cols;
  g.a = input(reach(g.rows, g.a_row) + g.depth + 2), g.b = input(g.depth * padded(backend, cols));
  g.offsets = input(padded(backend, cols)), g.factors = input(padded(backend, cols));
  g.c = output(c_len), g.epilogue = draw_epilogue(cols, c_len, true);
  backend->paired_gemm(&g);
  EACH(i, g.rows) EACH(j, cols) {
    const float *a = g.a + i * g.a_row, *b = g.b + packed_at(backend, g.depth, cols, 0, j);
    const ptrdiff_t step = packed_at(backend, g.depth, cols, 1, j) - packed_at(backend, g.depth, cols, 0, j);
    double sum = a[g.depth] + g.offsets[j];
    EACH(k, g.depth) { sum += (double)a[k] * b[k * step]; }
    EACH(k, g.depth / 3) { sum += (double)a[3 * k] * a[3 * k + 1] + (double)b[3 * k * step] * b[(3 * k + 1) * step]; }
    expect_finished(g.c, i * g.c_row + j, sum * a[g.depth + 1] * g.factors[j], &g.epilogue, j);
  }
}
