// The product of quantised rows with int8 weights. Four bytes take the place of a float in GEMM's own loops.

INLINE vec weighted(const float *src, const float *weights, ptrdiff_t k, ptrdiff_t n) {
  return weights ? v_mul(v_load_n(src + k, n), v_load_n(weights + k, n)) : v_load_n(src + k, n);
}

// grid is the trailer of a quantised row.
struct grid {
  float step;
  int32_t zero;
};

// find_range leaves a row's range, with 0 in it, in the lanes of two vectors. A NaN counts as an infinity.
INLINE void find_range(const float *src, const float *weights, ptrdiff_t depth, vec *least_lanes, vec *most_lanes) {
  vec low = v_set(0), high = low;
  EACH_VECTOR(k, n, depth, {
    const vec x = weighted(src, weights, k, n);
    low = v_min(x, low), high = v_max(v_min(x, v_set(INFINITY)), high);
  });
  *least_lanes = low, *most_lanes = high;
}

// fit_grids sets the steps of up to LANES rows, and their zeros counted from the lowest value.
INLINE void fit_grids(float *steps, float *zeros, const float *src, ptrdiff_t rows, const struct thole_quantize *q,
                      const float *weights) {
  vec lows[LANES], highs[LANES];
  for (ptrdiff_t i = 0; i < LANES; i++) {
    find_range(src + (i < rows ? i * q->src_row : 0), weights, i < rows ? q->depth : 0, lows + i, highs + i);
  }
  const vec low = v_across_each(THOLE_MIN, lows), levels = v_set(255);
  const vec step = v_max(v_sub(v_div(v_across_each(THOLE_MAX, highs), levels), v_div(low, levels)), v_set(0x1p-100f));
  const mask finite = m_greater(v_set(INFINITY), step);
  v_store(steps, v_select(finite, step, v_set(NAN)));
  v_store(zeros, v_select(finite, v_round(v_div(v_abs(low), step)), v_set(0)));
}

// Adding 1.5 * 2^23 rounds to an integer, and leaves that in the low bits.
INLINE void quantize_row(uint8_t *dst, const float *src, const float *weights, ptrdiff_t depth, struct grid grid,
                         ptrdiff_t lowest, ptrdiff_t highest) {
  const float rounder = 0x1.8p23f;
  const vec inverse = v_set(1 / grid.step), zero = v_set(rounder + (float)grid.zero);
  const vec low = v_set(rounder + (float)lowest), high = v_set(rounder + (float)highest);
  EACH_VECTOR(k, n, depth,
              v_store_low_bytes(dst + k, v_min(v_max(v_fma(weighted(src, weights, k, n), inverse, zero), low), high)));
  ptrdiff_t k = whole_vectors(depth);
  for (; k % 16 != 0; k += LANES) {
    v_store_low_bytes(dst + k, v_min(v_max(zero, low), high));
  }
  memcpy(dst + k, &grid, sizeof grid);
}

INLINE void quantize_rows(const struct thole_quantize q, const float *weights) {
  for (ptrdiff_t top = 0; top < q.rows; top += LANES) {
    const ptrdiff_t rows = least(q.rows - top, LANES);
    const float *src = q.src + top * q.src_row;
    float steps[LANES], zeros[LANES];
    v_store(steps, v_set(q.step)), v_store(zeros, v_set((float)(q.zero - q.lowest)));
    if (q.step == 0) {
      fit_grids(steps, zeros, src, rows, &q, weights);
    }
    for (ptrdiff_t i = 0; i < rows; i++) {
      const struct grid grid = {steps[i], (int32_t)q.lowest + (int32_t)zeros[i]};
      quantize_row(q.dst + (top + i) * q.dst_row, src + i * q.src_row, weights, q.depth, grid, q.lowest,
                   q.step ? q.highest : q.lowest + 255);
    }
  }
}

static void quantize(const struct thole_quantize *q) {
  const float_mode mode = flush_denormals();
  if (q->weights) {
    quantize_rows(*q, q->weights);
  } else {
    quantize_rows(*q, NULL);
  }
  restore_mode(mode);
}

#ifdef HAS_DOT_EIGHTS
// multiply_blocks is multiply_fours for an instruction that takes two rows and two columns. A last row pairs with
// itself.
INLINE void multiply_blocks(vec *sums, const int rows, const int vectors, const float *const *a, ptrdiff_t k,
                            const float *b, struct fetcher *ahead) {
  const int pairs = (rows + 1) / 2;
  vec blocks[MAX_TILE_ROWS * MAX_PANEL_VECTORS];
  UNROLL for (int i = 0; i < pairs; i++) {
    UNROLL for (int j = 0; j < 2 * vectors; j++) {
      blocks[i * 2 * vectors + j] =
          v_halves(sums[2 * i * vectors + j / 2], sums[(2 * i + 1) % rows * vectors + j / 2], j % 2);
    }
  }
  do {
    fetch_ahead(ahead, vectors);
    UNROLL for (int half = 0; half < 2; half++) {
      vec x[MAX_TILE_ROWS / 2];
      UNROLL for (int i = 0; i < pairs; i++) {
        x[i] = v_load_halves(a[2 * i] + k + 2 * half, a[(2 * i + 1) % rows] + k + 2 * half);
      }
      UNROLL for (int j = 0; j < 2 * vectors; j++) {
        const vec columns = v_load_early(b + (half * 2 * vectors + j) * LANES);
        UNROLL for (int i = 0; i < pairs; i++) {
          blocks[i * 2 * vectors + j] = v_add_block(blocks[i * 2 * vectors + j], x[i], columns);
        }
      }
    }
    b += 4 * vectors * LANES;
    OPAQUE(b);
    OPAQUE(k);
  } while ((k += 4) < 0);
  UNROLL for (int i = 0; i < rows * vectors; i++) {
    const vec *both = &blocks[i / vectors / 2 * 2 * vectors + i % vectors * 2];
    sums[i] = v_halves(both[0], both[1], i / vectors % 2);
  }
}
#endif

// integer_panel is a panel whose run counts groups of four bytes.
struct integer_panel {
  struct panel panel;
  const float *sums, *steps;
};

INLINE void integer_tiles(const int dot, struct integer_panel *whole, const int rows, const int vectors,
                          ptrdiff_t count) {
  struct panel *p = &whole->panel;
  const ptrdiff_t last_lanes = p->last_lanes;
  do {
    const float *ends[MAX_TILE_ROWS];
    vec sums[MAX_TILE_ROWS * MAX_PANEL_VECTORS];
    p->a = step_row(point_at_rows(ends, rows, p->a + p->run, p->a_row), -p->run);
    UNROLL for (int i = 0; i < rows; i++) {
      struct grid grid;
      memcpy(&grid, ends[i], sizeof grid);
      UNROLL for (int j = 0; j < vectors; j++) {
        sums[i * vectors + j] = v_mul_ints(v_set_bits(-grid.zero), v_load(whole->sums + j * LANES));
      }
    }
    if (p->fetches_rows) {
      fetch_tile(p->c, rows, vectors, p->c_row);
      if (p->epilogue.residual) {
        fetch_tile(p->epilogue.residual, rows, vectors, p->c_row);
      }
    }
    struct fetcher ahead = p->ahead;
    if (dot != THOLE_DOT_EIGHTS) {
      multiply_fours(dot, sums, rows, vectors, ends, -p->run, p->b, &ahead);
#ifdef HAS_DOT_EIGHTS
    } else {
      multiply_blocks(sums, rows, vectors, ends, -p->run, p->b, &ahead);
#endif
    }
    p->ahead.next = ahead.next;
    free_registers();
    UNROLL for (int j = 0; j < vectors; j++) {
      const vec step = v_load(whole->steps + j * LANES), bias = load_columns(p->epilogue.bias, j, vectors, last_lanes);
      UNROLL for (int i = 0; i < rows; i++) {
        sums[i * vectors + j] = v_fma(v_mul(v_from_ints(sums[i * vectors + j]), v_set(*ends[i])), step, bias);
      }
    }
    finish_tile(sums, rows, vectors, last_lanes, p);
  } while (--count > 0);
}

// Tiles are whole, or of one row. Many rows that are left over get a whole tile, which overlaps the one before it.
INLINE void integer_rows(const int dot, struct integer_panel *whole, ptrdiff_t rows, const int vectors) {
  struct panel *p = &whole->panel;
  const int height = DOT_ROWS(dot, vectors);
  spread_fetches(p, (size_t)(rows + height - 1) / (size_t)height, vectors);
  ptrdiff_t left = rows % height;
  for (ptrdiff_t count = rows / height; count > 0;) {
    integer_tiles(dot, whole, height, vectors, count);
    if ((count = 3 * left > height)) {
      p->a -= (height - left) * p->a_row, p->c -= (height - left) * p->c_row;
      p->epilogue.residual = advance(p->epilogue.residual, (left - height) * p->c_row), left = 0;
    }
  }
  if (left > 0) {
    integer_tiles(dot, whole, 1, vectors, left);
  }
}

#ifndef SIGNED_TARGET
#define SIGNED_TARGET
#define EIGHTS_TARGET
#endif

#define DEFINE_INTEGER_TILES(name, dot, target, vectors)                                 \
  target NOINLINE void name##_tiles_##vectors(struct integer_panel *p, ptrdiff_t rows) { \
    if (DOTS >> (dot)&1) {                                                               \
      integer_rows(dot, p, rows, vectors);                                               \
    }                                                                                    \
  }

#define DEFINE_INTEGER_PANEL(name, dot, target)                                          \
  DEFINE_INTEGER_TILES(name, dot, target, 1)                                             \
  DEFINE_INTEGER_TILES(name, dot, target, 2)                                             \
  DEFINE_INTEGER_TILES(name, dot, target, 3)                                             \
  DEFINE_INTEGER_TILES(name, dot, target, 4)                                             \
  INLINE void name##_panel(struct integer_panel *p, ptrdiff_t rows, ptrdiff_t vectors) { \
    if (vectors <= 2) {                                                                  \
      vectors == 1 ? name##_tiles_1(p, rows) : name##_tiles_2(p, rows);                  \
    } else {                                                                             \
      vectors == 3 ? name##_tiles_3(p, rows) : name##_tiles_4(p, rows);                  \
    }                                                                                    \
  }

DEFINE_INTEGER_PANEL(signed_dot, THOLE_DOT_SIGNED, SIGNED_TARGET)
DEFINE_INTEGER_PANEL(mixed_dot, THOLE_DOT_MIXED, )
DEFINE_INTEGER_PANEL(eights_dot, THOLE_DOT_EIGHTS, EIGHTS_TARGET)

static void integer_gemm(const struct thole_integer_gemm *g) {
  struct integer_panel whole = {.panel = {.run = g->depth / 4, .a_row = g->a_row / 4, .c_row = g->c_row}};
  struct panel *p = &whole.panel;
  p->fetches_rows = g->c_row >= 128 && g->depth >= 192;
  const float_mode mode = flush_denormals();
  for (ptrdiff_t col = 0, cols; col < g->cols; col += cols) {
    cols = aim_at_panel(p, (const void *)g->a, (const void *)g->b, g->c, &g->epilogue, col, g->cols);
    whole.sums = (const void *)(g->sums + col), whole.steps = g->steps + col;
    const ptrdiff_t vectors = whole_vectors(cols) / LANES;
    if (g->dot == THOLE_DOT_SIGNED) {
      signed_dot_panel(&whole, g->rows, vectors);
    } else if (g->dot == THOLE_DOT_MIXED) {
      mixed_dot_panel(&whole, g->rows, vectors);
    } else {
      eights_dot_panel(&whole, g->rows, vectors);
    }
  }
  restore_mode(mode);
}
