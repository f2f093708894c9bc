// Kernels that compute each element from the elements in its place.

INLINE void activate_run(const int kind, float *dst, const float *src, ptrdiff_t count,
                         const struct thole_activation a) {
  enum { RUN = GELU_TOGETHER * LANES };
  for (; kind == THOLE_GELU && count >= RUN; dst += RUN, src += RUN, count -= RUN) {
    vec x[GELU_TOGETHER];
    UNROLL for (int i = 0; i < GELU_TOGETHER; i++) { x[i] = v_load(src + i * LANES); }
    gelu_together(x, GELU_TOGETHER);
    UNROLL for (int i = 0; i < GELU_TOGETHER; i++) { v_store(dst + i * LANES, x[i]); }
  }
  EACH_VECTOR(i, n, count, v_store_n(dst + i, v_activate(kind, v_load_n(src + i, n), a), n));
}

NOINLINE void activate(float *dst, const float *src, ptrdiff_t count, const struct thole_epilogue *e) {
#define ACTIVATE(kind)                                  \
  case kind:                                            \
    activate_run(kind, dst, src, count, e->activation); \
    break;
  switch (e->activation.kind) {
    ACTIVATE(THOLE_IDENTITY)
    ACTIVATE(THOLE_CLAMP)
    ACTIVATE(THOLE_HARD_SIGMOID)
    ACTIVATE(THOLE_HARD_SWISH)
    ACTIVATE(THOLE_LEAKY_RELU)
    ACTIVATE(THOLE_AFFINE)
    ACTIVATE(THOLE_SIGMOID)
    ACTIVATE(THOLE_SWISH)
    ACTIVATE(THOLE_TANH)
    ACTIVATE(THOLE_GELU)
    ACTIVATE(THOLE_GELU_TANH)
    ACTIVATE(THOLE_ERF)
    ACTIVATE(THOLE_EXP)
    ACTIVATE(THOLE_SQRT)
    ACTIVATE(THOLE_ABS)
    ACTIVATE(THOLE_ROUND_EVEN)
    ACTIVATE(THOLE_ROUND_AWAY)
    ACTIVATE(THOLE_GRID_AWAY)
    ACTIVATE(THOLE_GRID_EVEN)
    ACTIVATE(THOLE_LOG)
    ACTIVATE(THOLE_SIN)
    ACTIVATE(THOLE_COS)
  }
#undef ACTIVATE
}

// Each part of the epilogue is a pass over a row, which the one before has left in the cache.
static void apply(const struct thole_apply *args) {
  const struct thole_apply a = *args;
  const struct thole_epilogue e = a.epilogue;
  for (ptrdiff_t row = 0; row < a.rows; row++) {
    float *dst = a.dst + row * a.dst_row;
    const float *src = a.src + row * a.src_row;
    if (e.bias || e.residual) {
      EACH_VECTOR(i, n, a.cols, {
        vec x = v_load_n(src + i, n);
        x = e.bias ? v_add(x, v_load_n(e.bias + i, n)) : x;
        v_store_n(dst + i, e.residual ? v_add(x, v_load_n(e.residual + row * a.dst_row + i, n)) : x, n);
      });
      src = dst;
    }
    if (e.activation.kind != THOLE_IDENTITY || (src != dst && !e.scale)) {
      activate(dst, src, a.cols, &args->epilogue);
      src = dst;
    }
    if (e.scale) {
      EACH_VECTOR(
          i, n, a.cols,
          v_store_n(dst + i, v_fma(v_load_n(src + i, n), v_load_n(e.scale + i, n), v_load_n(e.shift + i, n)), n));
    }
  }
}

INLINE void binary_rows(const int op, const struct thole_binary p, const bool a_varies, const bool b_varies) {
  for (ptrdiff_t row = 0; row < p.rows; row++) {
    float *dst = p.dst + row * p.dst_row;
    const float *a = p.a + row * p.a_row, *b = p.b + row * p.b_row;
    const vec a_first = v_set(*a), b_first = v_set(*b);
    EACH_VECTOR(i, n, p.cols, {
      vec x = a_varies ? v_load_n(a + i, n) : a_first, y = b_varies ? v_load_n(b + i, n) : b_first;
      v_store_n(dst + i, v_binary(op, x, y), n);
    });
  }
}

INLINE void binary_op(const int op, const struct thole_binary *p) {
  if (p->a_col && p->b_col) {
    binary_rows(op, *p, true, true);
  } else if (p->a_col) {
    binary_rows(op, *p, true, false);
  } else {
    binary_rows(op, *p, false, p->b_col);
  }
}

static void binary(const struct thole_binary *p) {
#define BINARY(op)    \
  case op:            \
    binary_op(op, p); \
    break;
  switch (p->op) {
    BINARY(THOLE_ADD)
    BINARY(THOLE_SUB)
    BINARY(THOLE_MUL)
    BINARY(THOLE_DIV)
    BINARY(THOLE_MAX)
    BINARY(THOLE_MIN)
  }
#undef BINARY
}

// The two passes keep each chain of dependent operations short enough to overlap with the next.
static void lstm_cell(const struct thole_lstm_cell *args) {
  const struct thole_lstm_cell l = *args;
  for (ptrdiff_t row = 0; row < l.rows; row++) {
    const float *input = l.gates + 4 * row * l.size, *forget = input + l.size, *update = forget + l.size;
    const float *output = update + l.size;
    float *cell = l.cell + row * l.size, *hidden = l.hidden + row * l.hidden_row;
    EACH_VECTOR(i, n, l.size, {
      vec kept = v_logistic(v_load_n(cell + i, n), v_sub(v_set(0), v_load_n(forget + i, n)));
      v_store_n(cell + i, v_fma(v_sigmoid(v_load_n(input + i, n)), v_tanh(v_load_n(update + i, n)), kept), n);
    });
    EACH_VECTOR(i, n, l.size,
                v_store_n(hidden + i, v_mul(v_sigmoid(v_load_n(output + i, n)), v_tanh(v_load_n(cell + i, n))), n));
  }
}
