// The packed form of a right-hand matrix.

// panel_cols returns the columns of the next panel, given those that are left.
INLINE ptrdiff_t panel_cols(ptrdiff_t left) { return left <= MAX_PANEL_VECTORS * LANES ? left : PANEL_VECTORS * LANES; }

INLINE ptrdiff_t whole_vectors(ptrdiff_t cols) { return (cols + LANES - 1) / LANES * LANES; }

// A few rows at a time go to every panel, so that the source is read in long runs.
static void pack_rows(const struct thole_pack p) {
  enum { BAND = 8 };
  for (ptrdiff_t top = 0; top < p.depth; top += BAND) {
    for (ptrdiff_t first = 0, cols; first < p.cols; first += cols) {
      cols = panel_cols(p.cols - first);
      for (ptrdiff_t k = top; k < least(top + BAND, p.depth); k++) {
        float *dst = p.dst + first * p.depth + k * whole_vectors(cols);
        const float *src = p.src + k * p.src_row + first;
        if (cols == PANEL_VECTORS * LANES) {
          UNROLL for (int i = 0; i < PANEL_VECTORS; i++) { v_store(dst + i * LANES, v_load(src + i * LANES)); }
        } else {
          EACH_VECTOR(i, n, cols, v_store(dst + i, v_load_n(src + i, n)));
        }
      }
    }
  }
}

static void pack(const struct thole_pack *p) {
  if (p->src_col == 1) {
    pack_rows(*p);
    return;
  }
  for (ptrdiff_t first = 0, cols; first < p->cols; first += cols) {
    cols = panel_cols(p->cols - first);
    const ptrdiff_t width = whole_vectors(cols);
    float *dst = p->dst + first * p->depth;
    if (width != cols) {
      memset(dst, 0, (size_t)(width * p->depth) * sizeof(float));
    }
    transpose(&(struct thole_transpose){dst, p->src + first * p->src_col, cols, p->depth, width, p->src_col});
  }
}
