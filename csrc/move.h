// Kernels that move elements and do little or no arithmetic.

// The last vector overlaps the one before it, which is faster than storing part of one.
INLINE void copy_run(float *dst, const float *src, ptrdiff_t n) {
  if (__builtin_constant_p(n) && n <= 2) {
    // A masked store costs as much as a whole vector's, which often spans two cache lines.
    memcpy(dst, src, (size_t)n * sizeof(float));
    return;
  }
  if (n < LANES) {
    v_store_n(dst, v_load_n(src, n), n);
    return;
  }
  for (ptrdiff_t i = 0; i < n - LANES; i += LANES) {
    v_store(dst + i, v_load(src + i));
  }
  v_store(dst + n - LANES, v_load(src + n - LANES));
}

INLINE void copy_rows(const struct thole_copy m, ptrdiff_t cols) {
  for (ptrdiff_t i = 0; i < m.rows; i++) {
    copy_run(m.dst + i * m.dst_row, m.src + i * m.src_row, cols);
  }
}

NOINLINE void copy(const struct thole_copy *m) {
  if (m->cols == 1) {
    copy_rows(*m, 1);
  } else if (m->cols == 2) {
    copy_rows(*m, 2);
  } else {
    copy_rows(*m, m->cols);
  }
}

// transpose_thin runs its inner loop along the longer side.
static void transpose_thin(const struct thole_transpose m) {
  const bool tall = m.rows > m.cols;
  const ptrdiff_t outer = tall ? m.cols : m.rows, inner = tall ? m.rows : m.cols;
  const ptrdiff_t dst_step = tall ? 1 : m.dst_row, src_step = tall ? m.src_row : 1, stretch = 256;
  for (ptrdiff_t first = 0; first < inner; first += stretch) {
    for (ptrdiff_t line = 0; line < outer; line++) {
      float *dst = m.dst + line * (tall ? m.dst_row : 1);
      const float *src = m.src + line * (tall ? 1 : m.src_row);
      for (ptrdiff_t i = first, end = least(first + stretch, inner); i < end; i++) {
        memcpy(dst + i * dst_step, src + i * src_step, sizeof(float));
      }
    }
  }
}

// Tiles use whole cache lines on both sides. The last block of each side overlaps the one before.
NOINLINE void transpose(const struct thole_transpose *args) {
  enum { BLOCK = TRANSPOSE_BLOCK, TILE = 32 };
  const struct thole_transpose m = *args;
  if (m.rows < BLOCK || m.cols < BLOCK) {
    transpose_thin(m);
    return;
  }
  for (ptrdiff_t top = 0; top < m.rows; top += TILE) {
    for (ptrdiff_t col = 0; col < m.cols; col += BLOCK) {
      const ptrdiff_t j = least(col, m.cols - BLOCK);
      for (ptrdiff_t row = top; row < least(top + TILE, m.rows); row += BLOCK) {
        const ptrdiff_t i = least(row, m.rows - BLOCK);
        transpose_block(m.dst + j * m.dst_row + i, m.dst_row, m.src + i * m.src_row + j, m.src_row);
      }
    }
  }
}

static void interleave(const struct thole_interleave *args) {
  const struct thole_interleave m = *args;
  for (ptrdiff_t row = 0; row < m.rows; row++) {
    float *dst = m.dst + 2 * row * m.half;
    const float *first = m.src + 2 * row * m.half, *second = first + m.half;
    EACH_VECTOR(i, n, m.half, {
      const vec a = v_load_n(first + i, n), b = v_load_n(second + i, n);
      v_store_n(dst + 2 * i, v_zip(a, b, false), least(2 * n, LANES));
      if (2 * n > LANES) {
        v_store_n(dst + 2 * i + LANES, v_zip(a, b, true), 2 * n - LANES);
      }
    });
  }
}

INLINE void resample_runs(const struct thole_resample r, const int taps, ptrdiff_t cols) {
  for (ptrdiff_t i = 0, count = r.index_len / taps; i < count; i++) {
    float *dst = r.dst + i * cols;
    if (taps == 1) {
      copy_run(dst, r.src + r.index[i] * cols, cols);
      continue;
    }
    const float *src[4];
    vec weight[4];
    UNROLL for (int t = 0; t < taps; t++) {
      src[t] = r.src + r.index[i * taps + t] * cols, weight[t] = v_set(r.weights[i * taps + t]);
    }
    EACH_VECTOR(j, n, cols, {
      vec sum = v_mul(weight[0], v_load_n(src[0] + j, n));
      UNROLL for (int t = 1; t < 4; t++) { sum = t < taps ? v_fma(weight[t], v_load_n(src[t] + j, n), sum) : sum; }
      v_store_n(dst + j, sum, n);
    });
  }
}

INLINE void resample_taps(const struct thole_resample *r, const int taps) {
  if (r->cols == 1) {
    resample_runs(*r, taps, 1);
  } else if (r->cols == 2) {
    resample_runs(*r, taps, 2);
  } else {
    resample_runs(*r, taps, r->cols);
  }
}

static void resample(const struct thole_resample *r) {
  if (r->taps == 1) {
    resample_taps(r, 1);
  } else if (r->taps == 2) {
    resample_taps(r, 2);
  } else {
    resample_taps(r, 4);
  }
}

enum { VECTOR_BYTES = sizeof(vec), PATTERN_BYTES = 16 };

INLINE vec load_bytes(const uint8_t *p) {
  vec x;
  memcpy(&x, p, sizeof x);
  return x;
}

INLINE void store_bytes(uint8_t *p, vec x) { memcpy(p, &x, sizeof x); }

// stream_pattern writes a repeating pattern to dst, flipping it where src has bits set if flip is
// set. The vectors that it stores are aligned.
INLINE void stream_pattern(uint8_t *dst, const bool flip, const uint8_t *src, ptrdiff_t bytes, const uint8_t *pattern) {
  uint8_t repeated[VECTOR_BYTES + PATTERN_BYTES];
  for (size_t i = 0; i < sizeof repeated; i += PATTERN_BYTES) {
    memcpy(repeated + i, pattern, PATTERN_BYTES);
  }
  ptrdiff_t i = 0;
  for (ptrdiff_t head = least((ptrdiff_t)(-(uintptr_t)dst % VECTOR_BYTES), bytes); i < head; i++) {
    dst[i] = repeated[i % PATTERN_BYTES] ^ (flip ? src[i] : 0);
  }
  const vec bits = load_bytes(repeated + i % PATTERN_BYTES);
  for (; i + 4 * VECTOR_BYTES <= bytes; i += 4 * VECTOR_BYTES) {
    UNROLL for (int j = 0; flip && j < 4 * VECTOR_BYTES; j += CACHE_LINE) {
      prefetch((uintptr_t)(src + i + j) + STREAM_AHEAD), prefetch((uintptr_t)(dst + i + j) + STREAM_AHEAD);
    }
    vec x[4];
    UNROLL for (int j = 0; j < 4; j++) { x[j] = flip ? v_xor(load_bytes(src + i + j * VECTOR_BYTES), bits) : bits; }
    UNROLL for (int j = 0; j < 4; j++) { store_bytes(dst + i + j * VECTOR_BYTES, x[j]); }
  }
  for (; i + VECTOR_BYTES <= bytes; i += VECTOR_BYTES) {
    store_bytes(dst + i, flip ? v_xor(load_bytes(src + i), bits) : bits);
  }
  for (; i < bytes; i++) {
    dst[i] = repeated[i % PATTERN_BYTES] ^ (flip ? src[i] : 0);
  }
}

static void conjugate(const struct thole_conjugate *c) {
  const uint8_t signs[PATTERN_BYTES] = {[7] = c->size == 8 ? 0x80 : 0, [15] = 0x80};
  stream_pattern(c->dst, true, c->src, c->src_len, signs);
}

static void fill(const struct thole_fill *f) {
  uint8_t *dst = f->dst;
  ptrdiff_t done = 0;
#ifdef HAS_STRING_STORE
  enum { LONG_FILL = 32 << 10 };
  uint64_t words[PATTERN_BYTES / sizeof(uint64_t)];
  memcpy(words, f->pattern, PATTERN_BYTES);
  if (f->dst_len >= LONG_FILL && words[0] == words[1] && (uintptr_t)dst % sizeof(uint64_t) == 0) {
    done = f->dst_len / PATTERN_BYTES * PATTERN_BYTES;
    store_words(dst, words[0], (size_t)done / sizeof(uint64_t));
  }
#endif
  stream_pattern(dst + done, false, NULL, f->dst_len - done, f->pattern);
}
