// The index of the extreme of each line.

INLINE vec arg_start(const int op) { return v_set(op == THOLE_MAX ? -FLT_MAX : FLT_MAX); }

INLINE mask m_better(const int op, vec a, vec b) { return op == THOLE_MAX ? m_greater(a, b) : m_greater(b, a); }

INLINE void store_index(const struct thole_arg *a, ptrdiff_t line, ptrdiff_t index) {
  if (a->dst32) {
    a->dst32[line] = (int32_t)index;
  } else {
    a->dst64[line] = index;
  }
}

// An index is kept in a lane as the bits of a normal float, so that floats' order sorts indices.
// Groups are long enough for their numbers to stay far below the bits of infinity.
enum { INDEX_BIAS = 1 << 23, GROUP = 64 };

INLINE vec group_extreme(const int op, const float *src) {
  UNROLL for (size_t i = 0; i < GROUP * sizeof(float); i += CACHE_LINE) { prefetch((uintptr_t)src + i + STREAM_AHEAD); }
  vec even = arg_start(op), odd = even;
  UNROLL for (int i = 0; i < GROUP; i += 2 * LANES) {
    even = v_binary(op, v_load(src + i), even), odd = v_binary(op, v_load(src + i + LANES), odd);
  }
  return v_binary(op, even, odd);
}

// Each lane tracks only the group in which it saw its best value. The winning group is searched
// again afterwards, without a branch that depends on the data.
INLINE ptrdiff_t arg_row(const int op, const float *src, ptrdiff_t len) {
  const vec start = arg_start(op);
  vec best = start, best_group = v_set_bits(INDEX_BIAS);
  for (ptrdiff_t first = 0; first < len; first += GROUP) {
    vec extreme = start;
    if (len >= GROUP) {
      // A last, short group takes in some elements before it, which an earlier group has already seen.
      extreme = group_extreme(op, src + least(first, len - GROUP));
    } else {
      EACH_VECTOR(i, n, len, extreme = v_binary(op, v_pad(v_load_n(src + i, n), n, start), extreme));
    }
    best_group = v_select(m_better(op, extreme, best), v_set_bits((int32_t)(first / GROUP) + INDEX_BIAS), best_group);
    best = v_binary(op, extreme, best);
  }
  const vec winner = v_across(op, best);
  if (v_first(winner) == v_first(start)) {
    return 0;
  }
  const float earliest = v_first(v_across(THOLE_MIN, v_select(m_equal(best, winner), best_group, v_set(INFINITY))));
  int32_t group;
  memcpy(&group, &earliest, sizeof group);
  uint64_t hits = 0;
  if (len < GROUP) {
    EACH_VECTOR(i, n, len, hits |= (uint64_t)m_bits(m_equal(v_pad(v_load_n(src + i, n), n, start), winner)) << i);
    return __builtin_ctzll(hits);
  }
  const ptrdiff_t first = least((ptrdiff_t)(group - INDEX_BIAS) * GROUP, len - GROUP);
  UNROLL for (int i = 0; i < GROUP; i += LANES) {
    hits |= (uint64_t)m_bits(m_equal(v_load(src + first + i), winner)) << i;
  }
  return first + __builtin_ctzll(hits);
}

// A chunk of columns is followed down the rows, which are thus read in long runs.
INLINE void arg_columns(const int op, const struct thole_arg *a) {
  enum { CHUNK = 1024, ROWS = 4 };
  const struct thole_lines l = a->lines;
  _Alignas(vec) float best[CHUNK], where[CHUNK];
  for (ptrdiff_t first = 0; first < l.count; first += CHUNK) {
    const ptrdiff_t count = least(l.count - first, CHUNK);
    for (ptrdiff_t k = 0; k < l.len; k += ROWS) {
      const float *src[ROWS];
      vec index[ROWS];
      UNROLL for (int j = 0; j < ROWS; j++) {
        // Reading the last row again changes nothing.
        const ptrdiff_t row = least(k + j, l.len - 1);
        src[j] = a->src + row * l.stride + first, index[j] = v_set_bits((int32_t)row);
      }
      EACH_VECTOR(i, n, count, {
        vec extreme = k ? v_load(best + i) : arg_start(op), at = k ? v_load(where + i) : v_set_bits(0);
        UNROLL for (int j = 0; j < ROWS; j++) {
          const vec x = v_load_n(src[j] + i, n);
          at = v_select(m_better(op, x, extreme), index[j], at), extreme = v_binary(op, x, extreme);
        }
        v_store(best + i, extreme), v_store(where + i, at);
      });
    }
    for (ptrdiff_t i = 0; i < count; i++) {
      int32_t index;
      memcpy(&index, where + i, sizeof index);
      store_index(a, first + i, index);
    }
  }
}

INLINE void arg_lines(const int op, const struct thole_arg a) {
  if (a.lines.columns) {
    arg_columns(op, &a);
    return;
  }
  for (ptrdiff_t i = 0; i < a.lines.count; i++) {
    store_index(&a, i, arg_row(op, a.src + i * a.lines.stride, a.lines.len));
  }
}

static void arg(const struct thole_arg *a) {
  if (a->max) {
    arg_lines(THOLE_MAX, *a);
  } else {
    arg_lines(THOLE_MIN, *a);
  }
}
