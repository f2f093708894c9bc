// The matrix product. A is read where it lies; a tile of C stays in registers from its bias to its
// store; and each of its elements is one chain of multiply-adds in order of depth.

enum { MAX_TILE_ROWS = 8, MAX_PANEL_COLS = MAX_PANEL_VECTORS * LANES };

// fetcher walks through a later part of B, which may have to come from memory, while the tiles of this panel run. Its
// step spreads that evenly over them, as far as a line at a time allows.
struct fetcher {
  uintptr_t next, step;
};

// FETCHES is the steps that a fetcher takes for each four rows of B, so that four to six tiles can fetch a whole panel.
#define FETCHES(vectors) ((vectors)*LANES < 32 ? 1 : (vectors)*LANES / 16)

// panel is the product of a block of rows with one panel. It always has a bias.
// Running tiles moves a, c and the residual on to the next row.
struct panel {
  const float *a, *b;
  float *c;
  const int32_t *taps, *taps_end;
  ptrdiff_t a_row, c_row, run;
  // last_lanes is the columns in the last vector. Without cheap masks, gemm makes that whole.
  ptrdiff_t last_lanes;
  struct fetcher ahead;
  bool accumulate;
  // plain is set if the depth is a single run of whole fours, and nothing is accumulated.
  bool plain;
  // fetches_rows is set if a tile lasts long enough to fetch its part of C and of the residual meanwhile, and those
  // lie too far apart for the hardware to do so.
  bool fetches_rows;
  struct thole_epilogue epilogue;
};

// With a dot, each float of A and B stands for four bytes, and the sums are integers.
// multiply_one holds whichever operand has fewer vectors in registers.
INLINE void multiply_one(const int dot, vec *sums, const int rows, const int vectors, const float *const *a,
                         ptrdiff_t k, const float *b) {
  vec held[MAX_PANEL_VECTORS];
  free_registers();
  if (vectors <= rows) {
    UNROLL for (int j = 0; j < vectors; j++) { held[j] = v_load(b + j * LANES); }
    UNROLL for (int i = 0; i < rows; i++) {
      const vec x = v_set(a[i][k]);
      UNROLL for (int j = 0; j < vectors; j++) {
        sums[i * vectors + j] = v_add_term(dot, sums[i * vectors + j], held[j], x);
      }
    }
    return;
  }
  UNROLL for (int i = 0; i < rows; i++) { held[i] = v_set(a[i][k]); }
  UNROLL for (int j = 0; j < vectors; j++) {
    const vec weights = v_load(b + j * LANES);
    UNROLL for (int i = 0; i < rows; i++) {
      sums[i * vectors + j] = v_add_term(dot, sums[i * vectors + j], weights, held[i]);
    }
  }
}

// lanes_of returns the columns in vector j of a tile.
INLINE ptrdiff_t lanes_of(const int j, const int vectors, ptrdiff_t last_lanes) {
  return j == vectors - 1 ? last_lanes : LANES;
}

INLINE vec load_columns(const float *row, const int j, const int vectors, ptrdiff_t last_lanes) {
  return v_load_n(row + j * LANES, lanes_of(j, vectors, last_lanes));
}

// add_tile returns the row after those that it added.
INLINE const float *add_tile(vec *sums, const int rows, const int vectors, ptrdiff_t last_lanes, const float *terms,
                             ptrdiff_t row) {
  UNROLL for (int i = 0; i < rows; i++) {
    UNROLL for (int j = 0; j < vectors; j++) {
      sums[i * vectors + j] = v_add(sums[i * vectors + j], load_columns(terms, j, vectors, last_lanes));
    }
    terms = step_row(terms, row);
  }
  return terms;
}

INLINE void fetch_tile(const float *first, const int rows, const int vectors, ptrdiff_t row) {
  UNROLL for (int i = 0; i < rows; i++) {
    UNROLL for (int j = 0; j < vectors * LANES; j += 16) { prefetch((uintptr_t)first + j * sizeof(float)); }
    first = step_row(first, row);
  }
}

// point_at_rows returns the row after those that it pointed at.
INLINE const float *point_at_rows(const float **a, const int rows, const float *first, ptrdiff_t row) {
  UNROLL for (int i = 0; i < rows; i++) { a[i] = first, first = step_row(first, row); }
  return first;
}

INLINE void fetch_ahead(struct fetcher *ahead, const int vectors) {
  const int fetches = FETCHES(vectors);
  UNROLL for (int i = 0; i < fetches; i++) {
    prefetch(ahead->next);
    ahead->next += ahead->step;
    OPAQUE(ahead->next);
  }
}

#ifdef HAS_LANE_FMA
// multiply_lanes adds the four terms in x, whose first vector of B is *next. A core that runs in order stalls unless
// each load lies well before its use. So with more, it reloads x, from so many bytes into a, and *next.
INLINE void multiply_lanes(const int dot, vec *sums, const int rows, const int vectors, vec *x, vec *next,
                           const float *b, const bool more, const float *const *a, ptrdiff_t bytes) {
  UNROLL for (int step = 0; step < 4 * vectors; step++) {
    const int lane = step / vectors, j = step % vectors;
    const bool last = step + 1 == 4 * vectors;
    const vec weights = *next;
    if (more || !last) {
      *next = v_load_early(b + (step + 1) * LANES);
    }
    UNROLL for (int i = 0; i < rows; i++) {
      sums[i * vectors + j] = v_add_lane_term(dot, sums[i * vectors + j], weights, x[i], lane);
      if (more && last) {
        x[i] = v_load_at(a[i], bytes);
      }
    }
  }
}

// multiply_fours adds the terms from k, which is negative, up to 0. It returns the place in B after them.
INLINE const float *multiply_fours(const int dot, vec *sums, const int rows, const int vectors, const float *const *a,
                                   ptrdiff_t k, const float *b, struct fetcher *ahead) {
  vec x[MAX_TILE_ROWS], next = v_load(b);
  ptrdiff_t bytes = k * (ptrdiff_t)sizeof(float);
  UNROLL for (int i = 0; i < rows; i++) { x[i] = v_load_at(a[i], bytes); }
  while ((bytes += (ptrdiff_t)sizeof(vec)) < 0) {
    fetch_ahead(ahead, vectors);
    multiply_lanes(dot, sums, rows, vectors, x, &next, b, true, a, bytes);
    b += 4 * vectors * LANES;
    OPAQUE(b);
    OPAQUE(bytes);
  }
  fetch_ahead(ahead, vectors);
  multiply_lanes(dot, sums, rows, vectors, x, &next, b, false, a, 0);
  return b + 4 * vectors * LANES;
}
#else
INLINE const float *multiply_fours(const int dot, vec *sums, const int rows, const int vectors, const float *const *a,
                                   ptrdiff_t k, const float *b, struct fetcher *ahead) {
  do {
    fetch_ahead(ahead, vectors);
    UNROLL for (int step = 0; step < 4; step++) {
      multiply_one(dot, sums, rows, vectors, a, k + step, b + step * vectors * LANES);
    }
    b += 4 * vectors * LANES;
    OPAQUE(b);
    OPAQUE(k);
  } while ((k += 4) < 0);
  return b;
}
#endif

INLINE void multiply_taps(vec *sums, const int rows, const int vectors, const struct panel *p, struct fetcher *ahead) {
  const float *a[MAX_TILE_ROWS], *b = p->b;
  if (p->run == 1) {
    point_at_rows(a, rows, p->a, p->a_row);
    for (const int32_t *tap = p->taps, *end = p->taps_end; tap < end; tap++, b += vectors * LANES) {
      // These are the planes of a picture, which come from memory in more streams than the hardware follows.
      prefetch((uintptr_t)(a[0] + *tap) + 8 * CACHE_LINE);
      multiply_one(THOLE_NO_DOT, sums, rows, vectors, a, *tap, b);
    }
    return;
  }
  const ptrdiff_t fours = p->run / 4 * 4;
  for (const int32_t *tap = p->taps; tap < p->taps_end; tap++) {
    point_at_rows(a, rows, p->a + *tap + fours, p->a_row);
    if (fours > 0) {
      b = multiply_fours(THOLE_NO_DOT, sums, rows, vectors, a, -fours, b, ahead);
    }
    for (ptrdiff_t k = 0; k < p->run - fours; k++, b += vectors * LANES) {
      multiply_one(THOLE_NO_DOT, sums, rows, vectors, a, k, b);
      OPAQUE(b);
    }
  }
}

INLINE void finish_tile(vec *sums, const int rows, const int vectors, ptrdiff_t last_lanes, struct panel *p) {
  struct thole_epilogue *e = &p->epilogue;
  const ptrdiff_t c_row = p->c_row;
  if (e->residual) {
    e->residual = add_tile(sums, rows, vectors, last_lanes, e->residual, c_row);
  }
  activate_cheaply(sums, rows * vectors, e);
  if (e->scale) {
    UNROLL for (int j = 0; j < vectors; j++) {
      const vec scale = load_columns(e->scale, j, vectors, last_lanes);
      const vec shift = load_columns(e->shift, j, vectors, last_lanes);
      UNROLL for (int i = 0; i < rows; i++) { sums[i * vectors + j] = v_fma(sums[i * vectors + j], scale, shift); }
    }
  }
  float *c = p->c;
  free_registers();
  UNROLL for (int i = 0; i < rows; i++) {
    UNROLL for (int j = 0; j < vectors; j++) {
      v_store_n(c + j * LANES, sums[i * vectors + j], lanes_of(j, vectors, last_lanes));
    }
    c = (float *)step_row(c, c_row);
  }
  p->c = c;
}

// gemm_tiles computes count tiles. Mobile layers are so shallow that every instruction outside the inner loop shows.
INLINE void gemm_tiles(struct panel *p, const int rows, const int vectors, const bool plain, ptrdiff_t count) {
  const ptrdiff_t last_lanes = CHEAP_MASKS ? p->last_lanes : LANES;
  do {
    vec sums[MAX_TILE_ROWS * MAX_PANEL_VECTORS];
    UNROLL for (int i = 0; i < rows * vectors; i++) {
      sums[i] = load_columns(p->epilogue.bias, i % vectors, vectors, last_lanes);
    }
    if (p->fetches_rows) {
      fetch_tile(p->c, rows, vectors, p->c_row);
      if (p->epilogue.residual) {
        fetch_tile(p->epilogue.residual, rows, vectors, p->c_row);
      }
    }
    struct fetcher ahead = p->ahead;
    if (plain) {
      const float *a[MAX_TILE_ROWS];
      p->a = step_row(point_at_rows(a, rows, p->a + p->run, p->a_row), -p->run);
      multiply_fours(THOLE_NO_DOT, sums, rows, vectors, a, -p->run, p->b, &ahead);
    } else {
      if (p->accumulate) {
        add_tile(sums, rows, vectors, last_lanes, p->c, p->c_row);
      }
      multiply_taps(sums, rows, vectors, p, &ahead);
      p->a = step_row(p->a, rows * p->a_row);
    }
    p->ahead.next = ahead.next;
    free_registers();

    finish_tile(sums, rows, vectors, last_lanes, p);
  } while (--count > 0);
}

enum { WIDE_PANELS = 4, WIDE_VECTORS = WIDE_PANELS * PANEL_VECTORS };

// A single row has too few chains in one panel to hide their latency, so it takes several panels at once.
NOINLINE void wide_row(struct panel *p, ptrdiff_t panel_step) {
  vec sums[WIDE_VECTORS];
  UNROLL for (int i = 0; i < WIDE_VECTORS; i++) { sums[i] = v_load(p->epilogue.bias + i * LANES); }
  if (p->accumulate) {
    add_tile(sums, 1, WIDE_VECTORS, LANES, p->c, 0);
  }
  const float *b = p->b;
  for (const float *a = p->a, *end = a + p->run; a < end; a++, b += PANEL_VECTORS * LANES) {
    const vec x = v_set(*a);
    UNROLL for (int i = 0; i < WIDE_VECTORS; i++) {
      const float *weights = b + i / PANEL_VECTORS * panel_step + i % PANEL_VECTORS * LANES;
      if (i % PANEL_VECTORS * LANES % 16 == 0) {
        prefetch((uintptr_t)weights + 1024);
      }
      sums[i] = v_accumulate(sums[i], v_load(weights), x);
    }
  }
  finish_tile(sums, 1, WIDE_VECTORS, LANES, p);
}

// Each width of panel gets a function for plain full tiles, and one for all others.
#define TILES_OF(vectors, rows)                   \
  case rows:                                      \
    if (rows <= TILE_ROWS(vectors)) {             \
      gemm_tiles(p, rows, vectors, false, count); \
    }                                             \
    break;

#define DEFINE_TILES(vectors)                                                           \
  NOINLINE void plain_tiles_##vectors(struct panel *p, ptrdiff_t count) {               \
    gemm_tiles(p, TILE_ROWS(vectors), vectors, true, count);                            \
  }                                                                                     \
  NOINLINE void any_tiles_##vectors(struct panel *p, ptrdiff_t rows, ptrdiff_t count) { \
    switch (rows) {                                                                     \
      TILES_OF(vectors, 1)                                                              \
      TILES_OF(vectors, 2)                                                              \
      TILES_OF(vectors, 3)                                                              \
      TILES_OF(vectors, 4)                                                              \
      TILES_OF(vectors, 5)                                                              \
      TILES_OF(vectors, 6)                                                              \
      TILES_OF(vectors, 7)                                                              \
      TILES_OF(vectors, 8)                                                              \
    }                                                                                   \
  }

DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(3)
DEFINE_TILES(4)

INLINE void spread_fetches(struct panel *p, size_t tiles, const int vectors) {
  const size_t bytes_per_fetch = 4 * sizeof(vec) * (size_t)vectors / FETCHES(vectors);
  p->ahead.step = bytes_per_fetch >= tiles * CACHE_LINE ? CACHE_LINE : (bytes_per_fetch + tiles - 1) / tiles;
}

// A much shorter tile has too few chains to hide their latency, so where it can, a remainder is made up by
// shortening several tiles by one row each.
INLINE void run_tiles(struct panel *p, size_t rows, const int vectors, void plain(struct panel *, ptrdiff_t),
                      void any(struct panel *, ptrdiff_t, ptrdiff_t)) {
  const size_t height = TILE_ROWS(vectors), tiles = (rows + height - 1) / height;
  spread_fetches(p, tiles, vectors);
  size_t taller = height, shorter = tiles * height - rows;
  while (shorter >= tiles) {
    taller--, shorter -= tiles;
  }
  if (taller == height && p->plain) {
    plain(p, (ptrdiff_t)(tiles - shorter));
  } else {
    any(p, (ptrdiff_t)taller, (ptrdiff_t)(tiles - shorter));
  }
  if (shorter > 0) {
    any(p, (ptrdiff_t)taller - 1, (ptrdiff_t)shorter);
  }
}

INLINE void run_panel(struct panel *p, ptrdiff_t rows, ptrdiff_t cols) {
  if (cols == 3 * LANES) {
    run_tiles(p, (size_t)rows, 3, plain_tiles_3, any_tiles_3);
  } else if (cols == 2 * LANES) {
    run_tiles(p, (size_t)rows, 2, plain_tiles_2, any_tiles_2);
  } else if (cols == LANES) {
    run_tiles(p, (size_t)rows, 1, plain_tiles_1, any_tiles_1);
  } else {
    run_tiles(p, (size_t)rows, 4, plain_tiles_4, any_tiles_4);
  }
}

// widen copies rows of cols elements to rows of whole vectors. It passes NULL through.
INLINE const float *widen(float *wide, const float *src, ptrdiff_t rows, ptrdiff_t cols, ptrdiff_t src_row) {
  for (ptrdiff_t row = 0; src && row < rows; row++) {
    EACH_VECTOR(i, n, cols, v_store(wide + row * whole_vectors(cols) + i, v_load_n(src + row * src_row + i, n)));
  }
  return src ? wide : NULL;
}

INLINE const float *advance(const float *p, ptrdiff_t by) { return p ? p + by : NULL; }

// aim_at_panel readies p for the panel that starts at col, in a product whose depth is one run. It returns its columns.
INLINE ptrdiff_t aim_at_panel(struct panel *p, const float *a, const float *b, float *c, const struct thole_epilogue *e,
                              ptrdiff_t col, ptrdiff_t all_cols) {
  static const float no_bias[MAX_PANEL_COLS];
  const ptrdiff_t cols = panel_cols(all_cols - col), width = whole_vectors(cols);
  p->a = a, p->b = b + col * p->run, p->c = c + col, p->last_lanes = cols - (width - LANES);
  p->ahead.next = (uintptr_t)step_row(p->b, width * p->run);
  p->epilogue = (struct thole_epilogue){e->bias ? e->bias + col : no_bias, advance(e->residual, col), e->activation,
                                        advance(e->scale, col), advance(e->shift, col)};
  return cols;
}

// Without cheap masks, a panel that ends inside a vector is computed in padded copies.
NOINLINE void run_ragged_panel(const struct panel *p, ptrdiff_t rows, ptrdiff_t cols) {
  enum { BAND = 48 };
  _Alignas(vec) float c[BAND * MAX_PANEL_COLS], residual[BAND * MAX_PANEL_COLS];
  float bias[MAX_PANEL_COLS], scale[MAX_PANEL_COLS], shift[MAX_PANEL_COLS];
  const struct thole_epilogue *e = &p->epilogue;
  struct panel wide = *p;
  wide.c_row = whole_vectors(cols);
  wide.epilogue.bias = widen(bias, e->bias, 1, cols, 0);
  wide.epilogue.scale = widen(scale, e->scale, 1, cols, 0);
  wide.epilogue.shift = widen(shift, e->shift, 1, cols, 0);
  for (ptrdiff_t row = 0; row < rows; row += BAND) {
    const ptrdiff_t band = least(rows - row, BAND), offset = row * p->c_row;
    widen(c, p->accumulate ? p->c + offset : NULL, band, cols, p->c_row);
    wide.c = c, wide.epilogue.residual = widen(residual, advance(e->residual, offset), band, cols, p->c_row);
    run_panel(&wide, band, wide.c_row);
    copy(&(struct thole_copy){p->c + offset, c, band, cols, p->c_row, wide.c_row});
  }
}

// gemm_block takes some rows of A through all panels, while they stay in the cache.
static void gemm_block(const struct thole_gemm *g, struct panel *p, ptrdiff_t batch, ptrdiff_t row, ptrdiff_t rows) {
  const struct thole_epilogue *e = &g->epilogue;
  static const float no_bias[WIDE_VECTORS * LANES];
  for (ptrdiff_t col = 0, cols; col < g->cols; col += cols) {
    cols = panel_cols(g->cols - col);
    const ptrdiff_t width = whole_vectors(cols), offset = batch * g->c_batch + row * g->c_row + col;
    p->a = g->a + batch * g->a_batch + row * g->a_row;
    p->b = g->b + batch * g->b_batch + col * g->b_depth + g->b_first * width;
    p->ahead.next = (uintptr_t)step_row(p->b, width * (g->b_ahead ? g->b_ahead : g->b_depth));
    p->c = g->c + offset;
    p->epilogue.residual = advance(e->residual, offset);
    p->epilogue.bias = e->bias ? e->bias + col : no_bias;
    p->epilogue.scale = advance(e->scale, col);
    p->epilogue.shift = advance(e->shift, col);
    // The last of the panels must have the usual width too.
    const ptrdiff_t last = g->cols - col - (WIDE_PANELS - 1) * PANEL_VECTORS * LANES;
    if (rows == 1 && !g->taps_len && panel_cols(last) == PANEL_VECTORS * LANES) {
      cols = WIDE_VECTORS * LANES;
      wide_row(p, width * g->b_depth);
    } else if (CHEAP_MASKS || cols == width) {
      p->last_lanes = cols - (width - LANES);
      run_panel(p, rows, width);
    } else {
      run_ragged_panel(p, rows, cols);
    }
  }
}

#ifdef HAS_FOLDING
static void folded_gemm(const struct thole_gemm *g, struct panel *p);
#endif

static void gemm(const struct thole_gemm *g) {
  static const int32_t only_tap = 0;
  struct panel p = {
      .taps = g->taps_len ? g->taps : &only_tap,
      .taps_end = g->taps_len ? g->taps + g->taps_len : &only_tap + 1,
      .run = g->run,
      .a_row = g->a_row,
      .c_row = g->c_row,
      .accumulate = g->accumulate,
      .plain = !g->taps_len && g->run % 4 == 0 && !g->accumulate,
      .epilogue = g->epilogue,
  };
  const float_mode mode = flush_denormals();
#ifdef HAS_FOLDING
  if (g->folded) {
    folded_gemm(g, &p);
    restore_mode(mode);
    return;
  }
#endif
  // The deeper the rows of A, the fewer of them stay in the cache; but if B does not stay there either, each block
  // must pay for reading it. A single panel needs no blocks.
  const ptrdiff_t depth = (p.taps_end - p.taps) * p.run;
  const ptrdiff_t tiles = depth <= 32 ? 24 : depth <= 256 || depth * g->cols > 1 << 16 ? 12 : 6;
  const ptrdiff_t block = g->cols <= MAX_PANEL_COLS ? g->rows : tiles * TILE_ROWS(PANEL_VECTORS);
  p.fetches_rows = depth >= 48 && g->c_row >= 128;
  for (ptrdiff_t batch = 0; batch < g->batch; batch++) {
    for (ptrdiff_t row = 0, rows; row < g->rows; row += rows) {
      rows = g->rows - row <= block + block / 2 ? g->rows - row : block;
      gemm_block(g, &p, batch, row, rows);
    }
  }
  restore_mode(mode);
}
