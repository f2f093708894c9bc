// Softmax and layer normalisation.

// The maximum passes over NaN, which comes back through the subtraction and spoils the sum.
INLINE vec softmax_exponent(vec x, vec max) { return v_at_least(v_sub(x, max), v_set(-64)); }

INLINE vec softmax_term(vec x, vec max) { return v_exp_within(softmax_exponent(x, max)); }

INLINE vec row_maximum(const float *src, ptrdiff_t len) {
  const vec lowest = v_set(-INFINITY);
  vec chains[4] = {lowest, lowest, lowest, lowest};
  ptrdiff_t first = 0;
  for (; first + 4 * LANES <= len; first += 4 * LANES) {
    UNROLL for (int j = 0; j < 4; j++) { chains[j] = v_max(v_load(src + first + j * LANES), chains[j]); }
  }
  vec max = v_max(v_max(chains[0], chains[1]), v_max(chains[2], chains[3]));
  EACH_VECTOR(i, n, len - first, max = v_max(v_pad(v_load_n(src + first + i, n), n, lowest), max));
  return v_across(THOLE_MAX, max);
}

// store_terms returns the sum of the terms. The memory bus would idle through their arithmetic, so
// it fetches what lies the given number of bytes ahead.
INLINE float store_terms(float *dst, const float *src, ptrdiff_t len, vec max, uintptr_t ahead) {
  enum { GROUP = EXP_TOGETHER * LANES, BLOCK = 128 * LANES };
  double total = 0;
  for (ptrdiff_t first = 0; first < len;) {
    const ptrdiff_t end = least(first + BLOCK, len);
    vec sum = v_set(0), terms[EXP_TOGETHER];
    for (; first + GROUP <= end; first += GROUP) {
      UNROLL for (int j = 0; j < EXP_TOGETHER; j++) {
        prefetch((uintptr_t)(src + first + j * LANES) + ahead);
        prefetch((uintptr_t)(dst + first + j * LANES) + STREAM_AHEAD);
        terms[j] = softmax_exponent(v_load(src + first + j * LANES), max);
      }
      exp_together(terms, EXP_TOGETHER);
      UNROLL for (int j = 0; j < EXP_TOGETHER; j++) {
        v_store(dst + first + j * LANES, terms[j]);
        sum = v_add(sum, terms[j]);
      }
    }
    EACH_VECTOR(i, n, end - first, {
      prefetch((uintptr_t)(src + first + i) + ahead);
      const vec term = softmax_term(v_load_n(src + first + i, n), max);
      v_store_n(dst + first + i, term, n);
      sum = v_add(sum, v_pad(term, n, v_set(0)));
    });
    total += v_first(v_across(THOLE_ADD, sum));
    first = end;
  }
  return (float)total;
}

// The next row's maximum is found while this row's sum is on its way through the division.
static void softmax_rows(float *dst, const float *src, ptrdiff_t count, ptrdiff_t len, ptrdiff_t stride) {
  const uintptr_t ahead = (uintptr_t)stride * sizeof(float) + STREAM_AHEAD;
  vec max = row_maximum(src, len);
  for (ptrdiff_t row = 0; row < count; row++) {
    float *terms = dst + row * stride;
    const vec scale = v_set(1 / store_terms(terms, src + row * stride, len, max, ahead));
    if (row + 1 < count) {
      max = row_maximum(src + (row + 1) * stride, len);
    }
    EACH_VECTOR(i, n, len, v_store_n(terms + i, v_mul(v_load_n(terms + i, n), scale), n));
  }
}

enum { SOFTMAX_CHUNK = 256 };

// softmax_columns does up to SOFTMAX_CHUNK columns, a row at a time.
NOINLINE void softmax_columns(float *dst, const float *src, ptrdiff_t count, ptrdiff_t len, ptrdiff_t stride) {
  enum { BLOCK = 512 };
  _Alignas(vec) float max[SOFTMAX_CHUNK], sum[SOFTMAX_CHUNK], total[SOFTMAX_CHUNK];
  for (ptrdiff_t i = 0; i < count; i += LANES) {
    v_store(max + i, v_set(-INFINITY)), v_store(sum + i, v_set(0)), v_store(total + i, v_set(0));
  }
  for (ptrdiff_t k = 0; k < len; k++) {
    EACH_VECTOR(i, n, count, v_store(max + i, v_max(v_load_n(src + k * stride + i, n), v_load(max + i))));
  }
  for (ptrdiff_t k = 0; k < len; k++) {
    EACH_VECTOR(i, n, count, {
      const vec term = softmax_term(v_load_n(src + k * stride + i, n), v_load(max + i));
      v_store_n(dst + k * stride + i, term, n);
      v_store(sum + i, v_add(v_load(sum + i), term));
    });
    for (ptrdiff_t i = 0; (k + 1) % BLOCK == 0 && i < count; i += LANES) {
      v_store(total + i, v_add(v_load(total + i), v_load(sum + i))), v_store(sum + i, v_set(0));
    }
  }
  for (ptrdiff_t i = 0; i < count; i += LANES) {
    v_store(total + i, v_div(v_set(1), v_add(v_load(total + i), v_load(sum + i))));
  }
  for (ptrdiff_t k = 0; k < len; k++) {
    float *row = dst + k * stride;
    EACH_VECTOR(i, n, count, v_store_n(row + i, v_mul(v_load_n(row + i, n), v_load(total + i)), n));
  }
}

static void softmax(const struct thole_softmax *s) {
  // Rows shorter than this would leave most lanes idle, and are done as columns.
  enum { SHORT_ROW = 12 };
  const struct thole_lines l = s->lines;
  for (ptrdiff_t first = 0, count; first < l.count; first += count) {
    count = least(l.count - first, SOFTMAX_CHUNK);
    const ptrdiff_t start = l.columns ? first : first * l.stride;
    if (l.columns) {
      softmax_columns(s->dst + start, s->src + start, count, l.len, l.stride);
    } else if (l.len < SHORT_ROW) {
      _Alignas(vec) float turned[SHORT_ROW * SOFTMAX_CHUNK];
      transpose(&(struct thole_transpose){turned, s->src + start, count, l.len, SOFTMAX_CHUNK, l.stride});
      softmax_columns(turned, turned, count, l.len, SOFTMAX_CHUNK);
      transpose(&(struct thole_transpose){s->dst + start, turned, l.len, count, l.stride, SOFTMAX_CHUNK});
    } else {
      softmax_rows(s->dst + start, s->src + start, count, l.len, l.stride);
    }
  }
}

// The centred row is stored, and its squares summed, in one pass.
static double centre_row(float *dst, const float *src, ptrdiff_t len, vec mean) {
  double squares = 0;
  for (ptrdiff_t i = 0; i < len;) {
    const ptrdiff_t end = least(i + CHAINS * CHAIN_TERMS * LANES, len);
    vec chains[CHAINS] = {v_set(0), v_set(0), v_set(0), v_set(0)};
    for (; i + CHAINS * LANES <= end; i += CHAINS * LANES) {
      UNROLL for (int j = 0; j < CHAINS; j++) {
        const vec x = v_sub(v_load(src + i + j * LANES), mean);
        v_store(dst + i + j * LANES, x);
        chains[j] = v_fma(x, x, chains[j]);
      }
    }
    vec block = merge_chains(THOLE_ADD, chains);
    EACH_VECTOR(j, n, end - i, {
      const vec x = v_pad(v_sub(v_load_n(src + i + j, n), mean), n, v_set(0));
      v_store_n(dst + i + j, x, n);
      block = v_fma(x, x, block);
    });
    squares += v_first(v_across(THOLE_ADD, block));
    i = end;
  }
  return squares;
}

static void layer_norm(const struct thole_layer_norm *args) {
  const struct thole_layer_norm l = *args;
  const double share = 1 / (double)l.cols;
  for (ptrdiff_t row = 0; row < l.rows; row++) {
    float *dst = l.dst + row * l.cols;
    const float *src = l.src + row * l.cols;
    const vec mean = v_set((float)(reduce_row(THOLE_ADD, src, l.cols) * share));
    const float variance = (float)(centre_row(dst, src, l.cols, mean) * share);
    const vec factor = v_div(v_set(1), v_sqrt(v_set(variance + l.epsilon)));
    EACH_VECTOR(i, n, l.cols, {
      const vec scale = l.scale ? v_load_n(l.scale + i, n) : v_set(1);
      const vec shift = l.shift ? v_load_n(l.shift + i, n) : v_set(0);
      v_store_n(dst + i, v_fma(v_mul(v_load_n(dst + i, n), factor), scale, shift), n);
    });
  }
}
