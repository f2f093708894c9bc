// The activations, and the end of an epilogue as the producers run it on their registers.

INLINE vec v_hard_swish(vec x, vec alpha, vec beta) { return v_mul(x, v_unit(v_fma(x, alpha, beta))); }

INLINE vec v_activate(const int kind, vec x, const struct thole_activation a) {
  const vec alpha = v_set(a.alpha), beta = v_set(a.beta);
  switch (kind) {
    case THOLE_CLAMP:
      return v_at_most(v_at_least(x, alpha), beta);
    case THOLE_HARD_SIGMOID:
      return v_clamp(v_fma(x, alpha, beta), 0, 1);
    case THOLE_HARD_SWISH:
      return v_hard_swish(x, alpha, beta);
    case THOLE_LEAKY_RELU:
      return v_select(m_greater(x, v_set(0)), x, v_mul(x, alpha));
    case THOLE_AFFINE:
      return v_fma(x, alpha, beta);
    case THOLE_SIGMOID:
      return v_sigmoid(x);
    case THOLE_SWISH:
      return v_logistic(x, v_mul(x, v_sub(v_set(0), alpha)));
    case THOLE_TANH:
      return v_tanh(x);
    case THOLE_GELU:
      return v_gelu(x);
    case THOLE_GELU_TANH:
      return v_gelu_tanh(x);
    case THOLE_ERF:
      return v_erf(x);
    case THOLE_EXP:
      return v_exp(x);
    case THOLE_SQRT:
      return v_sqrt(x);
    case THOLE_ABS:
      return v_abs(x);
    case THOLE_ROUND_EVEN:
      return v_round(x);
    case THOLE_ROUND_AWAY:
      return v_round_away(x);
    case THOLE_GRID_AWAY:
      return v_mul(v_clamp(v_round_away(v_mul(x, alpha)), a.low, a.high), beta);
    case THOLE_GRID_EVEN:
      return v_mul(v_clamp(v_round(v_div(x, alpha)), a.low, a.high), beta);
    case THOLE_LOG:
      return v_log(x);
    case THOLE_SIN:
      return v_sine(x, false);
    case THOLE_COS:
      return v_sine(x, true);
    default:
      return x;
  }
}

// activate_cheaply applies one of the activations that producers are given.
INLINE void activate_cheaply(vec *sums, const int count, const struct thole_epilogue *e) {
  if (e->activation.kind == THOLE_HARD_SWISH) {
    const vec alpha = v_set(e->activation.alpha), beta = v_set(e->activation.beta);
    UNROLL for (int i = 0; i < count; i++) { sums[i] = v_hard_swish(sums[i], alpha, beta); }
  } else if (e->activation.kind == THOLE_CLAMP) {
    UNROLL for (int i = 0; i < count; i++) { sums[i] = v_at_least(sums[i], v_set(e->activation.alpha)); }
    if (e->activation.beta < INFINITY) {
      UNROLL for (int i = 0; i < count; i++) { sums[i] = v_at_most(sums[i], v_set(e->activation.beta)); }
    }
  }
}

INLINE vec load_bias(const struct thole_epilogue *e, ptrdiff_t channel, ptrdiff_t lanes) {
  return e->bias ? v_load_n(e->bias + channel, lanes) : v_set(0);
}

// finish_pixels takes sums that include the bias, for some channels of count pixels, through the
// rest of the epilogue. It stores the first used of them at dst[offset + i*step].
INLINE void finish_pixels(vec *sums, const int count, ptrdiff_t used, const struct thole_epilogue *e, float *dst,
                          ptrdiff_t offset, ptrdiff_t step, ptrdiff_t channel, ptrdiff_t lanes) {
  if (e->residual) {
    const float *residual = e->residual + offset;
    UNROLL for (int i = 0; i < count; i++) {
      if (i < used) {
        residual = i ? step_row(residual, step) : residual;
        sums[i] = v_add(sums[i], v_load_n(residual, lanes));
      }
    }
  }
  activate_cheaply(sums, count, e);
  if (e->scale) {
    const vec scale = v_load_n(e->scale + channel, lanes), shift = v_load_n(e->shift + channel, lanes);
    UNROLL for (int i = 0; i < count; i++) { sums[i] = v_fma(sums[i], scale, shift); }
  }
  dst += offset;
  UNROLL for (int i = 0; i < count; i++) {
    if (i < used) {
      dst = i ? (float *)step_row(dst, step) : dst;
      v_store_n(dst, sums[i], lanes);
    }
  }
}
