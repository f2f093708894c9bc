// Vector operations that every backend builds from its primitives.

// EACH_VECTOR runs a statement for i = 0, LANES, ... below count, with n set to the lanes that are
// left. The whole vectors get their own copy of it, in which n is a constant.
#define EACH_VECTOR(i, n, count, ...)                           \
  do {                                                          \
    ptrdiff_t i = 0;                                            \
    for (const ptrdiff_t n = LANES; i + n <= (count); i += n) { \
      __VA_ARGS__;                                              \
    }                                                           \
    if (i < (count)) {                                          \
      const ptrdiff_t n = (count)-i;                            \
      __VA_ARGS__;                                              \
    }                                                           \
  } while (0)

INLINE vec v_abs(vec x) { return v_and(x, v_set_bits(INT32_MAX)); }

// v_with_sign gives magnitude, whose sign bit is clear, the sign of x.
INLINE vec v_with_sign(vec magnitude, vec x) { return v_xor(magnitude, v_and(x, v_set_bits(INT32_MIN))); }

// v_pad replaces the lanes from n on with filler.
INLINE vec v_pad(vec x, ptrdiff_t n, vec filler) { return n == LANES ? x : v_select(m_first(n), x, filler); }

INLINE vec v_binary(const int op, vec a, vec b) {
  switch (op) {
    case THOLE_ADD:
      return v_add(a, b);
    case THOLE_SUB:
      return v_sub(a, b);
    case THOLE_MUL:
      return v_mul(a, b);
    case THOLE_DIV:
      return v_div(a, b);
    case THOLE_MAX:
      return v_max(a, b);
    default:
      return v_min(a, b);
  }
}

// v_across combines all lanes with op, and puts the result in every lane.
INLINE vec v_across(const int op, vec x) {
  UNROLL for (int step = 0; step < 4; step++) {
    if (1 << step < LANES) {
      x = v_binary(op, x, v_swap(x, 1 << step));
    }
  }
  return x;
}

// v_pairs combines a's adjacent lanes with op, and then b's.
INLINE vec v_pairs(const int op, vec a, vec b) {
  return v_binary(op, v_alternate(a, b, false), v_alternate(a, b, true));
}

// v_across_each is v_across for LANES vectors at a fraction of the cost. Lane i of the result is that of x[i].
INLINE vec v_across_each(const int op, const vec *x) {
  vec level[LANES];
  UNROLL for (int i = 0; i < LANES; i++) { level[i] = x[i]; }
  UNROLL for (int pass = 1; pass <= 4; pass++) {
    UNROLL for (int i = 0; i < LANES / 2; i++) {
      if (i < LANES >> pass) {
        level[i] = v_pairs(op, level[2 * i], level[2 * i + 1]);
      }
    }
  }
  return level[0];
}
