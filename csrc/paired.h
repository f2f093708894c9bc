// The matrix product by Winograd's inner product, for cores that add beside their multiply-adds. See kernel.PairedGemm.

// measure_row sets dst to the weighted row and a zero, and sums the magnitudes and the squares in each lane.
INLINE void measure_row(float *dst, const float *src, const float *weights, ptrdiff_t depth, vec *size, vec *square) {
  vec sizes = v_set(0), squares = v_set(0);
  EACH_VECTOR(k, n, depth, {
    const vec x = v_mul(v_load_n(src + k, n), v_load_n(weights + k, n));
    v_store_n(dst + k, x, n);
    sizes = v_add(sizes, v_abs(x)), squares = v_fma(x, x, squares);
  });
  dst[depth] = 0, *size = sizes, *square = squares;
}

// row_factors has a row in each lane. Clearing the mantissa leaves a power of two.
INLINE vec row_factors(vec size, vec square, ptrdiff_t depth, float spread) {
  const vec zero = v_set(0), mean = v_div(square, v_set((float)depth));
  vec factor = v_and(v_sqrt(v_add(mean, mean)), v_set_bits(0x7f800000));
  factor = v_select(m_greater(mean, v_set(0x1p-80f)), factor, zero);
  factor = v_select(m_greater(v_set(0x1p80f), mean), factor, zero);
  return v_select(m_greater(v_mul(size, size), v_mul(square, v_set(spread * spread))), factor, zero);
}

// scale_row returns, in parts, the sum of the products of the row's pairs over scale. The element after the row must be
// zero.
INLINE vec scale_row(float *row, ptrdiff_t depth, float scale) {
  static const float firsts[3 * 16] = {1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0,
                                       1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0};
  vec products[3] = {v_set(0), v_set(0), v_set(0)};
  ptrdiff_t k = 0;
  for (; k + 3 * LANES <= depth; k += 3 * LANES) {
    UNROLL for (int i = 0; i < 3; i++) {
      const vec x = v_mul(v_load(row + k + i * LANES), v_set(scale));
      products[i] = v_fma(x, v_load(row + k + i * LANES + 1), products[i]);
      v_store(row + k + i * LANES, x);
    }
  }
  vec sum = v_set(0);
  UNROLL for (int i = 0; i < 3; i++) { sum = v_fma(products[i], v_load(firsts + i * LANES), sum); }
  EACH_VECTOR(i, n, depth - k, {
    const vec x = v_mul(v_load_n(row + k + i, n), v_set(scale));
    const vec paired = v_pad(v_load(firsts + i), least(most(depth - 2 - k - i, 0), LANES), v_set(0));
    sum = v_fma(v_mul(x, paired), v_load_n(row + k + i + 1, n), sum);
    v_store_n(row + k + i, x, n);
  });
  return sum;
}

static void balance(const struct thole_balance *args) {
  const struct thole_balance b = *args;
  const float_mode mode = flush_denormals();
  for (ptrdiff_t top = 0; top < b.rows; top += LANES) {
    const ptrdiff_t rows = least(b.rows - top, LANES);
    float *dst = b.dst + top * b.dst_row, factors[LANES], scales[LANES], offsets[LANES];
    vec sizes[LANES], squares[LANES], products[LANES];
    for (ptrdiff_t i = 0; i < LANES; i++) {
      sizes[i] = squares[i] = products[i] = v_set(0);
      if (i < rows) {
        measure_row(dst + i * b.dst_row, b.src + (top + i) * b.src_row, b.weights, b.depth, sizes + i, squares + i);
      }
    }
    const vec factor =
        row_factors(v_across_each(THOLE_ADD, sizes), v_across_each(THOLE_ADD, squares), b.depth, b.spread);
    const vec scale = v_select(m_greater(factor, v_set(0)), v_div(v_set(1), factor), factor);
    v_store(factors, factor), v_store(scales, scale);
    for (ptrdiff_t i = 0; i < rows; i++) {
      if (factors[i] != 0) {
        products[i] = scale_row(dst + i * b.dst_row, b.depth, scales[i]);
      }
    }
    v_store(offsets, v_sub(v_set(0), v_mul(v_across_each(THOLE_ADD, products), scale)));
    for (ptrdiff_t i = 0; i < rows; i++) {
      dst[i * b.dst_row + b.depth] = offsets[i], dst[i * b.dst_row + b.depth + 1] = factors[i];
    }
  }
  restore_mode(mode);
}

// multiply_pair adds (a[k] + b[k + 1]) * (a[k + 1] + b[k]).
INLINE void multiply_pair(vec *sums, const int rows, const int vectors, const float *const *a, ptrdiff_t k,
                          const float *b) {
  vec first[MAX_PANEL_VECTORS], second[MAX_PANEL_VECTORS];
  UNROLL for (int j = 0; j < vectors; j++) {
    first[j] = v_load(b + j * LANES), second[j] = v_load(b + (vectors + j) * LANES);
  }
  UNROLL for (int i = 0; i < rows; i++) {
    const vec x = v_set(a[i][k]), y = v_set(a[i][k + 1]);
    UNROLL for (int j = 0; j < vectors; j++) {
      sums[i * vectors + j] = v_accumulate(sums[i * vectors + j], v_add(x, second[j]), v_add(y, first[j]));
    }
  }
}

// A step keeps two adders and two multipliers equally busy: one pair of terms, and one term by itself. It fills most of
// the core's front end too, so every other instruction counts.
INLINE void multiply_threes(vec *sums, const int rows, const int vectors, const float *const *ends, struct panel *p) {
  const float *b = p->b;
  struct fetcher ahead = p->ahead;
  ptrdiff_t k = -p->run;
  for (; k < -2; k += 3) {
    prefetch(ahead.next), prefetch(ahead.next + CACHE_LINE);
    ahead.next += ahead.step;
    multiply_pair(sums, rows, vectors, ends, k, b);
    multiply_one(THOLE_NO_DOT, sums, rows, vectors, ends, k + 2, b + 2 * vectors * LANES);
    b += 3 * vectors * LANES;
    OPAQUE(b);
    OPAQUE(k);
  }
  for (; k < 0; k++, b += vectors * LANES) {
    multiply_one(THOLE_NO_DOT, sums, rows, vectors, ends, k, b);
  }
  p->ahead.next = ahead.next;
}

INLINE void paired_tiles(struct panel *p, const float *offsets, const float *factors, const int rows, const int vectors,
                         ptrdiff_t count) {
  const ptrdiff_t last_lanes = p->last_lanes;
  do {
    const float *ends[MAX_TILE_ROWS];
    vec sums[MAX_TILE_ROWS * MAX_PANEL_VECTORS];
    p->a = step_row(point_at_rows(ends, rows, p->a + p->run, p->a_row), -p->run);
    UNROLL for (int i = 0; i < rows * vectors; i++) {
      sums[i] = v_add(v_set(ends[i / vectors][0]), v_load(offsets + i % vectors * LANES));
    }
    if (p->fetches_rows) {
      fetch_tile(p->c, rows, vectors, p->c_row);
      if (p->epilogue.residual) {
        fetch_tile(p->epilogue.residual, rows, vectors, p->c_row);
      }
    }
    multiply_threes(sums, rows, vectors, ends, p);
    UNROLL for (int j = 0; j < vectors; j++) {
      const vec factor = v_load(factors + j * LANES), bias = load_columns(p->epilogue.bias, j, vectors, last_lanes);
      UNROLL for (int i = 0; i < rows; i++) {
        sums[i * vectors + j] = v_fma(v_mul(sums[i * vectors + j], v_set(ends[i][1])), factor, bias);
      }
    }
    finish_tile(sums, rows, vectors, last_lanes, p);
  } while (--count > 0);
}

#define PAIRED_OF(vectors, rows)                               \
  case rows:                                                   \
    if (rows <= PAIRED_ROWS(vectors)) {                        \
      paired_tiles(p, offsets, factors, rows, vectors, count); \
    }                                                          \
    break;

#define DEFINE_PAIRED(vectors)                                                                                      \
  NOINLINE void paired_tiles_##vectors(struct panel *p, const float *offsets, const float *factors, ptrdiff_t rows, \
                                       ptrdiff_t count) {                                                           \
    switch (rows) {                                                                                                 \
      PAIRED_OF(vectors, 1)                                                                                         \
      PAIRED_OF(vectors, 2)                                                                                         \
      PAIRED_OF(vectors, 3)                                                                                         \
      PAIRED_OF(vectors, 4)                                                                                         \
      PAIRED_OF(vectors, 5)                                                                                         \
      PAIRED_OF(vectors, 6)                                                                                         \
    }                                                                                                               \
  }

DEFINE_PAIRED(1)
DEFINE_PAIRED(2)
DEFINE_PAIRED(3)
DEFINE_PAIRED(4)

INLINE void run_paired(struct panel *p, const float *offsets, const float *factors, ptrdiff_t rows, const int vectors,
                       void tiles(struct panel *, const float *, const float *, ptrdiff_t, ptrdiff_t)) {
  const ptrdiff_t count = (rows + PAIRED_ROWS(vectors) - 1) / PAIRED_ROWS(vectors), taller = rows % count;
  const ptrdiff_t bytes_per_fetch = 3 * vectors * (ptrdiff_t)sizeof(vec);
  p->ahead.step = (uintptr_t)least((bytes_per_fetch + count - 1) / count, 2 * CACHE_LINE);
  if (taller > 0) {
    tiles(p, offsets, factors, rows / count + 1, taller);
  }
  tiles(p, offsets, factors, rows / count, count - taller);
}

static void paired_gemm(const struct thole_paired_gemm *g) {
  struct panel p = {.run = g->depth, .a_row = g->a_row, .c_row = g->c_row, .fetches_rows = g->c_row >= 128};
  const float_mode mode = flush_denormals();
  for (ptrdiff_t col = 0, cols; col < g->cols; col += cols) {
    cols = aim_at_panel(&p, g->a, g->b, g->c, &g->epilogue, col, g->cols);
    const ptrdiff_t width = whole_vectors(cols);
    const float *offsets = g->offsets + col, *factors = g->factors + col;
    if (width == LANES) {
      run_paired(&p, offsets, factors, g->rows, 1, paired_tiles_1);
    } else if (width == 2 * LANES) {
      run_paired(&p, offsets, factors, g->rows, 2, paired_tiles_2);
    } else if (width == 3 * LANES) {
      run_paired(&p, offsets, factors, g->rows, 3, paired_tiles_3);
    } else {
      run_paired(&p, offsets, factors, g->rows, 4, paired_tiles_4);
    }
  }
  restore_mode(mode);
}
