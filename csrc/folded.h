// The matrix product with few columns, whose rows of B are folded side by side so that every lane works. An element
// of C is then two or four chains of multiply-adds in adjacent lanes, which are added at the end.

enum { MAX_FOLDED_VECTORS = 3 };

// fold_sums leaves the tile as a dense matrix in the first count/fold vectors.
INLINE void fold_sums(vec *sums, const int count, const int fold) {
  UNROLL for (int pass = 1; pass <= 2; pass++) {
    UNROLL for (int i = 0; i < count; i++) {
      if (pass < fold && i < count >> pass) {
        sums[i] = v_pairs(THOLE_ADD, sums[2 * i], sums[2 * i + 1]);
      }
    }
  }
}

// finish_rows takes a dense tile through the epilogue where its rows lie apart in C, or are not all used.
NOINLINE void finish_rows(const struct thole_gemm *g, const float *tile, ptrdiff_t rows, ptrdiff_t offset) {
  for (ptrdiff_t row = 0; row < rows; row++) {
    EACH_VECTOR(col, lanes, g->cols, {
      vec sum = v_load_n(tile + row * g->cols + col, lanes);
      finish_pixels(&sum, 1, 1, &g->epilogue, g->c, offset + row * g->c_row + col, 0, col, lanes);
    });
  }
}

INLINE void multiply_folded(vec *sums, const int rows, const int vectors, const int fold, const struct thole_gemm *g,
                            const struct panel *p, const float *first, ptrdiff_t used) {
  const float *b = p->b;
  for (const int32_t *tap = p->taps; tap < p->taps_end; tap++) {
    const float *a[MAX_TILE_ROWS];
    // Told that the two are equal, Clang would count to used, and so not unroll.
    if (used >= rows) {
      point_at_rows(a, rows, first + *tap + g->run, g->a_row);
    } else {
      UNROLL for (int i = 0; i < rows; i++) { a[i] = first + *tap + g->run + (i < used ? i * g->a_row : 0); }
    }
    ptrdiff_t k = -g->run;
    do {
      vec held[MAX_FOLDED_VECTORS];
      free_registers();
      UNROLL for (int j = 0; j < vectors; j++) { held[j] = v_load(b + j * LANES); }
      UNROLL for (int i = 0; i < rows; i++) {
        const vec x = v_repeat(a[i] + k, fold);
        UNROLL for (int j = 0; j < vectors; j++) {
          sums[i * vectors + j] = v_accumulate(sums[i * vectors + j], held[j], x);
        }
      }
      b += vectors * LANES;
      OPAQUE(k);
    } while ((k += fold) < 0);
  }
}

// The bias in p is folded like a row of B.
INLINE void folded_tiles(const struct thole_gemm *g, const struct panel *p, const int vectors, const int fold) {
  const int rows = TILE_ROWS(vectors), results = rows * vectors / fold;
  const bool dense = g->c_row == g->cols && !g->epilogue.scale;
  for (ptrdiff_t batch = 0; batch < g->batch; batch++) {
    struct panel part = {.taps = p->taps, .taps_end = p->taps_end, .b = p->b + batch * g->b_batch};
    for (ptrdiff_t row = 0; row < g->rows; row += rows) {
      const ptrdiff_t used = least(g->rows - row, rows), offset = batch * g->c_batch + row * g->c_row;
      vec sums[MAX_TILE_ROWS * MAX_FOLDED_VECTORS];
      UNROLL for (int i = 0; i < rows * vectors; i++) { sums[i] = v_load(p->epilogue.bias + i % vectors * LANES); }
      multiply_folded(sums, rows, vectors, fold, g, &part, g->a + batch * g->a_batch + row * g->a_row, used);
      fold_sums(sums, rows * vectors, fold);
      if (dense && used == rows) {
        finish_pixels(sums, results, results, &g->epilogue, g->c, offset, LANES, 0, LANES);
        continue;
      }
      float tile[MAX_TILE_ROWS * MAX_FOLDED_VECTORS * LANES / 2];
      UNROLL for (int i = 0; i < results; i++) { v_store(tile + i * LANES, sums[i]); }
      finish_rows(g, tile, used, offset);
    }
  }
}

NOINLINE void folded_1_by_2(const struct thole_gemm *g, const struct panel *p) { folded_tiles(g, p, 1, 2); }
NOINLINE void folded_2_by_2(const struct thole_gemm *g, const struct panel *p) { folded_tiles(g, p, 2, 2); }
NOINLINE void folded_3_by_2(const struct thole_gemm *g, const struct panel *p) { folded_tiles(g, p, 3, 2); }
NOINLINE void folded_1_by_4(const struct thole_gemm *g, const struct panel *p) { folded_tiles(g, p, 1, 4); }
NOINLINE void folded_3_by_4(const struct thole_gemm *g, const struct panel *p) { folded_tiles(g, p, 3, 4); }

static void folded_gemm(const struct thole_gemm *g, struct panel *p) {
  const ptrdiff_t fold = g->cols * 2 % LANES ? 4 : 2, vectors = g->cols * fold / LANES;
  float bias[MAX_FOLDED_VECTORS * LANES] = {0};
  for (ptrdiff_t col = 0; g->epilogue.bias && col < g->cols; col++) {
    bias[col * fold] = g->epilogue.bias[col];
  }
  p->b = g->b, p->epilogue.bias = bias;
  if (vectors == 2) {
    folded_2_by_2(g, p);
  } else if (fold == 2) {
    vectors == 1 ? folded_1_by_2(g, p) : folded_3_by_2(g, p);
  } else {
    vectors == 1 ? folded_1_by_4(g, p) : folded_3_by_4(g, p);
  }
}
