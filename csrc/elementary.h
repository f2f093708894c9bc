// Elementary functions. Each keeps a NaN, and divides where it must, because the estimates of a
// reciprocal differ from one maker of CPUs to another.

// exp_together is exp(x) within 3e-7 relative for x in [-87, 88], and infinity from 88.4 to 89.
// It writes x as n*ln(2) + r, and takes exp(r) from the degree-5 polynomial with the least relative
// error on |r| <= ln(2)/2. That is one long chain, so it takes several vectors through each step.
enum { EXP_TOGETHER = LANES == 8 ? 2 : 4 };
INLINE void exp_together(vec *x, const int count) {
  static const float terms[] = {0.0418979293f, 0.166676362f, 0.499991495f, 0.999999707f, 1};
  // Adding 1.5 * 2^23 rounds to an integer, and 127 more leaves the exponent of 2^n in the low bits.
  const vec rounder = v_set(0x1.8p23f + 127);
  vec biased[EXP_TOGETHER], p[EXP_TOGETHER];
  UNROLL for (int i = 0; i < count; i++) { biased[i] = v_fma(x[i], v_set(1.44269504f), rounder); }
  UNROLL for (int i = 0; i < count; i++) {
    const vec n = v_sub(biased[i], rounder);
    x[i] = v_fma(n, v_set(1.90465430e-9f), v_fma(n, v_set(-0.693147182f), x[i])), p[i] = v_set(0.00829031463f);
  }
  UNROLL for (int step = 0; step < 5; step++) {
    UNROLL for (int i = 0; i < count; i++) { p[i] = v_fma(p[i], x[i], v_set(terms[step])); }
  }
  UNROLL for (int i = 0; i < count; i++) { x[i] = v_mul(p[i], v_to_exponent(biased[i])); }
}

INLINE vec v_exp_within(vec x) {
  exp_together(&x, 1);
  return x;
}

INLINE vec v_clamp(vec x, float low, float high) { return v_at_most(v_at_least(x, v_set(low)), v_set(high)); }

// Squaring exp(x/2) overflows and underflows where exp(x) should.
INLINE vec v_exp(vec x) {
  vec root = v_exp_within(v_clamp(v_mul(x, v_set(0.5f)), -60, 60));
  return v_mul(root, root);
}

// v_logistic is numerator / (1 + exp(exponent)).
INLINE vec v_logistic(vec numerator, vec exponent) {
  return v_div(numerator, v_add(v_set(1), v_exp_within(v_clamp(exponent, -87, 89))));
}

INLINE vec v_sigmoid(vec x) { return v_logistic(v_set(1), v_sub(v_set(0), x)); }

// Below 1/8, where 1 - 2/(1 + exp(2x)) cancels, three terms of the series are within 3e-7 relative.
INLINE vec v_tanh(vec x) {
  vec size = v_abs(x), square = v_mul(x, x);
  vec far = v_sub(v_set(1), v_logistic(v_set(2), v_add(size, size)));
  vec near = v_fma(v_mul(size, square), v_fma(square, v_set(2.0f / 15), v_set(-1.0f / 3)), size);
  return v_with_sign(v_select(m_greater(v_set(0.125f), size), near, far), x);
}

// v_erfc is erfc(z) for z >= 0, by formula 7.1.26 of Abramowitz and Stegun, whose error
// is under 1.5e-7.
INLINE vec v_erfc(vec z) {
  vec t = v_div(v_set(1), v_fma(z, v_set(0.3275911f), v_set(1)));
  vec p = v_fma(t, v_set(1.061405429f), v_set(-1.453152027f));
  p = v_fma(p, t, v_set(1.421413741f));
  p = v_fma(p, t, v_set(-0.284496736f));
  p = v_fma(p, t, v_set(0.254829592f));
  return v_mul(v_mul(p, t), v_exp_within(v_at_least(v_mul(z, v_sub(v_set(0), z)), v_set(-87))));
}

// Below 1/8 the series keeps the relative error small too.
INLINE vec v_erf(vec x) {
  vec size = v_abs(x), square = v_mul(x, x);
  vec near = v_mul(size, v_fma(square, v_fma(square, v_set(0.112837917f), v_set(-0.376126389f)), v_set(1.128379167f)));
  return v_with_sign(v_select(m_greater(v_set(0.125f), size), near, v_sub(v_set(1), v_erfc(size))), x);
}

// v_gelu is max(x, 0) - |x|*Q(|x|), with Q the normal distribution's tail, which avoids the cancellation in 1 + erf.
// The 16th root of Q is nearly a line, so a polynomial of degree 5, fitted for the least weighted error on [0, 5.3],
// gives the result within 5e-7 + 5e-6 of it, with no division or exponential. Beyond 5.3 the product is under 4e-7.
// It is one long chain, so gelu_together takes several vectors through each step.
enum { GELU_TOGETHER = LANES == 8 ? 3 : 6 };
INLINE void gelu_together(vec *x, const int count) {
  static const float terms[] = {6.91102352e-4f, -1.39066973e-3f, -1.77772269e-2f, -4.77728844e-2f, 0.957604289f};
  vec size[GELU_TOGETHER], root[GELU_TOGETHER];
  UNROLL for (int i = 0; i < count; i++) {
    size[i] = v_at_most(v_abs(x[i]), v_set(5.3f)), root[i] = v_set(-4.5472967e-5f);
  }
  UNROLL for (int step = 0; step < 9; step++) {
    UNROLL for (int i = 0; i < count; i++) {
      root[i] = step < 5 ? v_fma(root[i], size[i], v_set(terms[step % 5])) : v_mul(root[i], root[i]);
    }
  }
  UNROLL for (int i = 0; i < count; i++) { x[i] = v_fma(-size[i], root[i], v_at_least(x[i], v_set(0))); }
}

INLINE vec v_gelu(vec x) {
  gelu_together(&x, 1);
  return x;
}

// (1 + tanh(u))/2 is sigmoid(2u).
INLINE vec v_gelu_tanh(vec x) {
  const float scale = -2 * 0.797884561f;
  return v_logistic(x, v_mul(x, v_fma(v_mul(x, x), v_set(scale * 0.044715f), v_set(scale))));
}

// The addend is the float below 1/2, so that the float below 1/2 itself does not round up.
INLINE vec v_round_away(vec x) { return v_truncate(v_add(x, v_with_sign(v_set(0x1.fffffep-2f), x))); }

// v_log writes x as m * 2^e with m within a factor sqrt(2) of 1. log(m) is 2*atanh((m - 1)/(m + 1)), and five terms of
// that series are within 3e-9 relative.
INLINE vec v_log(vec x) {
  const mask denormal = m_greater(v_set(FLT_MIN), x);
  const vec normal = v_select(denormal, v_mul(x, v_set(0x1p23f)), x), one = v_set(1);
  vec e =
      v_fma(v_from_ints(v_and(normal, v_set(INFINITY))), v_set(0x1p-23f), v_select(denormal, v_set(-150), v_set(-127)));
  vec m = v_xor(v_and(normal, v_set_bits(0x7fffff)), one);
  const mask high = m_greater(m, v_set(1.41421356f));
  m = v_select(high, v_mul(m, v_set(0.5f)), m), e = v_select(high, v_add(e, one), e);
  const vec z = v_div(v_sub(m, one), v_add(m, one)), square = v_mul(z, z);
  vec p = v_fma(v_set(2.0f / 9), square, v_set(2.0f / 7));
  p = v_fma(v_fma(v_fma(p, square, v_set(2.0f / 5)), square, v_set(2.0f / 3)), square, v_set(2));
  const vec finite = v_select(m_greater(v_set(INFINITY), x), v_fma(e, v_set(0.693147182f), v_mul(p, z)), x);
  return v_select(m_greater(x, v_set(0)), finite, v_select(m_equal(x, v_set(0)), v_set(-INFINITY), v_set(NAN)));
}

// Up to this angle, three floats of pi/2 reduce it well enough.
enum { LARGE_ANGLE = 1 << 17 };

// drop_turns brings the large, finite ones of LANES positive angles into [-pi, pi], within 2e-7. An angle is m * 2^e
// for a whole m, so of 2^e/(2*pi) only the fraction counts, and a product of integers drops the whole turns as it wraps
// around.
NOINLINE void drop_turns(float *angles) {
  // 1/(2*pi), with the point after the first word.
  static const uint64_t turn[] = {0, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410};
  for (int i = 0; i < LANES; i++) {
    if (angles[i] > LARGE_ANGLE && angles[i] < INFINITY) {
      uint32_t bits;
      memcpy(&bits, angles + i, sizeof bits);
      const uint32_t first = (bits >> 23) + 64 - 150, word = first / 64, shift = first % 64;
      const uint64_t fraction = turn[word] << shift | turn[word + 1] >> 1 >> (63 - shift);
      angles[i] = (float)((double)(int64_t)(fraction * ((bits & 0x7fffff) | 0x800000)) * (6.283185307179586 * 0x1p-64));
    }
  }
}

// v_sine is sin(x), or cos(x). It writes |x| as n*pi/2 + r, and the series of sin(r) and cos(r) are within 4e-8.
INLINE vec v_sine(vec x, const bool cosine) {
  vec angle = v_abs(x);
  if (m_bits(m_greater(angle, v_set(LARGE_ANGLE)))) {
    float angles[LANES];
    v_store(angles, angle);
    drop_turns(angles);
    angle = v_load(angles);
  }
  const vec n = v_round(v_mul(angle, v_set(0.636619772f)));
  vec r = v_fma(n, v_set(-0x1.921fb6p0f), angle);
  r = v_fma(n, v_set(0x1.ee59dap-50f), v_fma(n, v_set(0x1.777a5cp-25f), r));
  const vec square = v_mul(r, r);
  vec odd = v_fma(v_set(1.0f / 362880), square, v_set(-1.0f / 5040));
  odd = v_fma(v_fma(v_fma(odd, square, v_set(1.0f / 120)), square, v_set(-1.0f / 6)), v_mul(square, r), r);
  vec even = v_fma(v_set(1.0f / 40320), square, v_set(-1.0f / 720));
  even = v_fma(v_fma(v_fma(even, square, v_set(1.0f / 24)), square, v_set(-0.5f)), square, v_set(1));
  // The quadrant, in turns, is 0, 1/4, -1/2 or -1/4. Adding 1/8 avoids a tie at 1/2.
  const vec turns = v_fma(n, v_set(0.25f), v_set(cosine ? 0.25f : 0));
  const vec quadrant = v_sub(turns, v_round(v_add(turns, v_set(0.125f))));
  const vec y = v_select(m_equal(v_abs(quadrant), v_set(0.25f)), even, odd);
  const vec result = v_select(m_greater(v_set(0), quadrant), -y, y);
  return cosine ? result : v_xor(result, v_and(x, v_set_bits(INT32_MIN)));
}
