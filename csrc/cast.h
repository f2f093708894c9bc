// Conversions between types of element. They go through lanes of 32 bits.

typedef int32_t words __attribute__((vector_size(sizeof(vec))));

INLINE ptrdiff_t size_of(const int type) { return type == THOLE_INT64 ? 8 : type >= THOLE_INT32 ? 4 : 1; }

// cast_singly converts the elements from i to end: a tail, or a vector with a number that 32 bits do not hold.
NOINLINE void cast_singly(const struct thole_cast *c, ptrdiff_t i, ptrdiff_t end) {
  const int from = c->from, to = c->to;
  for (; i < end; i++) {
    int64_t whole;
    float real = 0;
    if (from == THOLE_FLOAT32) {
      real = ((const float *)c->src)[i];
      const int64_t lowest = to == THOLE_INT64 ? INT64_MIN : INT32_MIN;
      whole = to == THOLE_BOOL ? real != 0 : fabsf(real) < -(float)lowest ? (int64_t)real : lowest;
    } else if (from >= THOLE_INT32) {
      whole = from == THOLE_INT64 ? ((const int64_t *)c->src)[i] : ((const int32_t *)c->src)[i];
    } else {
      whole = from == THOLE_INT8 ? (int8_t)c->src[i] : c->src[i];
    }
    if (to == THOLE_FLOAT32) {
      ((float *)c->dst)[i] = from == THOLE_FLOAT32 ? real : (float)whole;
    } else if (to == THOLE_INT64) {
      ((int64_t *)c->dst)[i] = whole;
    } else if (to == THOLE_INT32) {
      ((int32_t *)c->dst)[i] = (int32_t)whole;
    } else {
      c->dst[i] = to == THOLE_BOOL ? whole != 0 : (uint8_t)whole;
    }
  }
}

// cast_vector converts LANES elements, or returns false and writes nothing.
INLINE bool cast_vector(const int to, const int from, uint8_t *dst, const uint8_t *src) {
  const unsigned all = (1u << LANES) - 1;
  words x = (words)(size_of(from) == 1 ? v_load_low_bytes(src) : load_bytes(src)), high;
  if (from == THOLE_INT64) {
    const vec second = load_bytes(src + VECTOR_BYTES);
    high = (words)v_alternate((vec)x, second, true), x = (words)v_alternate((vec)x, second, false);
    if (to == THOLE_FLOAT32 && m_bits(m_equal(v_from_ints((vec)(high ^ (x >> 31))), v_set(0))) != all) {
      return false;
    }
    x = to == THOLE_BOOL ? x | high : x;
  } else {
    if (from == THOLE_INT8) {
      x = (x ^ 128) - 128;
    } else if (from == THOLE_FLOAT32 && to != THOLE_FLOAT32) {
      if (to == THOLE_INT64 && m_bits(m_greater(v_set(0x1p31f), v_abs((vec)x))) != all) {
        return false;
      }
      x = (words)(to == THOLE_BOOL ? v_abs((vec)x) : v_to_ints((vec)x));
    }
    high = x >> 31;
  }
  if (to == THOLE_INT64) {
    store_bytes(dst, v_zip((vec)x, (vec)high, false));
    store_bytes(dst + VECTOR_BYTES, v_zip((vec)x, (vec)high, true));
  } else if (size_of(to) == 4) {
    store_bytes(dst, to == THOLE_FLOAT32 && from != THOLE_FLOAT32 ? v_from_ints((vec)x) : (vec)x);
  } else {
    v_store_low_bytes(dst, (vec)(to == THOLE_BOOL ? (x != 0) & 1 : x));
  }
  return true;
}

INLINE void cast_vectors(const int to, const int from, const struct thole_cast *args) {
  const struct thole_cast c = *args;
  for (ptrdiff_t i = 0; i + LANES <= c.count; i += LANES) {
    if (!cast_vector(to, from, c.dst + i * size_of(to), c.src + i * size_of(from))) {
      cast_singly(args, i, i + LANES);
    }
  }
}

INLINE void cast_from(const int from, const struct thole_cast *c) {
  if (c->to == THOLE_FLOAT32) {
    cast_vectors(THOLE_FLOAT32, from, c);
  } else if (c->to == THOLE_INT64) {
    cast_vectors(THOLE_INT64, from, c);
  } else if (c->to == THOLE_INT32) {
    cast_vectors(THOLE_INT32, from, c);
  } else if (c->to == THOLE_BOOL) {
    cast_vectors(THOLE_BOOL, from, c);
  } else {
    cast_vectors(THOLE_UINT8, from, c);
  }
}

static void cast(const struct thole_cast *c) {
  if (c->from == THOLE_FLOAT32) {
    cast_from(THOLE_FLOAT32, c);
  } else if (c->from == THOLE_INT64) {
    cast_from(THOLE_INT64, c);
  } else if (c->from == THOLE_INT32) {
    cast_from(THOLE_INT32, c);
  } else if (c->from == THOLE_INT8) {
    cast_from(THOLE_INT8, c);
  } else {
    cast_from(THOLE_UINT8, c);
  }
  cast_singly(c, c->count / LANES * LANES, c->count);
}
