// The depthwise convolution. A tile is one vector of channels at adjacent outputs of a row, so that
// each input that it loads serves all the taps that read it.

// depthwise_row is one row of outputs, with the rows of taps that lie inside the map.
struct depthwise_row {
  const struct thole_depthwise *args;
  const float *src, *weights;  // at the first such row
  ptrdiff_t tap_rows, src_step, offset;
  // A tile strides through its inputs, which the hardware's prefetcher cannot follow. So in a map too large for the L2
  // cache, each vector of channels fetches this many tiles' worth of the rows that the next row of outputs adds.
  ptrdiff_t fetches;
  uintptr_t ahead;
};

enum { MAX_DEPTHWISE_WIDTH = 7, OFFSETS = 7 };

INLINE void fetch_next_rows(struct depthwise_row *r) {
  enum { LINES = (DEPTHWISE_TILE * sizeof(vec) + CACHE_LINE - 1) / CACHE_LINE };
  for (ptrdiff_t i = 0; i < r->fetches; i++, r->ahead += DEPTHWISE_TILE * sizeof(vec)) {
    UNROLL for (int line = 0; line < LINES; line++) { prefetch(r->ahead + (uintptr_t)line * CACHE_LINE); }
  }
}

INLINE void add_column(vec *sums, const vec *weights, const int width, const int stride, const int column, vec input) {
  UNROLL for (int i = DEPTHWISE_TILE - 1; i >= 0; i--) {
    const int k = column - i * stride;
    if (0 <= k && k < width) {
      sums[i] = v_accumulate(sums[i], input, weights[k]);
    }
  }
}

// add_tap_row adds one row of taps to a tile, a column of inputs at a time.
INLINE void add_tap_row(vec *sums, const float *taps, const int width, const int stride, const bool whole,
                        uint32_t present, const float *src, ptrdiff_t channels, ptrdiff_t lanes) {
  const int columns = (DEPTHWISE_TILE - 1) * stride + width;
  vec weights[MAX_DEPTHWISE_WIDTH];
  free_registers();
  UNROLL for (int k = 0; k < width; k++) { weights[k] = v_load_n(taps + k * channels, lanes); }
  UNROLL for (int column = 0; column < columns; column++) {
    if (whole || __builtin_expect(present >> column & 1, true)) {
      add_column(sums, weights, width, stride, column, v_load_n(src, lanes));
    }
    if (column + 1 < columns) {
      src = step_row(src, channels);
    }
  }
}

#ifdef MAY_RUN_IN_ORDER
// tap_rows is a walk down the rows of a tile's taps and inputs.
struct tap_rows {
  const float *taps, *src;
  ptrdiff_t left, src_step;
  // An address is one of a few bases plus one of these multiples of a pixel's bytes, which takes no instruction to add.
  ptrdiff_t offsets[OFFSETS + 1];
};

// tap_in_turn takes the taps that read the same inputs one after another, so that those fit the registers.
INLINE int tap_in_turn(const int turn, const int width, const int stride) {
  return turn * stride < width ? turn * stride : turn * stride - width;
}

// add_taps_in_turn is add_tap_row for a whole tile, on a core that may run in order. It goes a tap at a time, so that
// no sum is added to twice within a multiply-add's latency, and loads each operand LEAD steps before its first use.
// It moves on to the next row where a slot is free, and not at the end.
INLINE void add_taps_in_turn(vec *sums, const int width, const int stride, struct tap_rows *r) {
  enum { TILE = DEPTHWISE_TILE, LEAD = 4, COLUMNS = 2 * TILE + MAX_DEPTHWISE_WIDTH };
  vec inputs[COLUMNS], next_weight = v_load_early(r->taps), weight = next_weight;
  const float *bases[COLUMNS / OFFSETS + 1] = {r->src};
  UNROLL for (int i = 1; i * OFFSETS < (TILE - 1) * stride + width; i++) {
    bases[i] = (const float *)((const char *)bases[i - 1] + r->offsets[OFFSETS]);
  }
  UNROLL for (int turn = 0; turn <= width; turn++) {
    UNROLL for (int i = 0; i < TILE; i++) {
      const int k = tap_in_turn(turn, width, stride), column = i * stride + k;
      if (0 < turn && turn < width && i == 0) {
        next_weight = v_load_at(r->taps, r->offsets[k]);
      }
      if (turn < width && (k < stride || i == TILE - 1)) {
        const float *base = bases[column / OFFSETS];
        inputs[column] = column % OFFSETS ? v_load_at(base, r->offsets[column % OFFSETS]) : v_load_early(base);
      }
      if (turn == 0 && i == 1) {
        r->left = add_here(r->left, -1);
      } else if (turn == width - 1 && i == 1) {
        r->taps = (const float *)add_here((ptrdiff_t)r->taps, r->offsets[width]);
      } else if (turn == width - 1 && i == LEAD) {
        r->src = (const float *)add_here((ptrdiff_t)r->src, r->src_step);
      }
      const int step = turn * TILE + i - LEAD, output = step % TILE;
      if (0 <= step && step < width * TILE) {
        weight = output == 0 ? next_weight : weight;
        const vec input = inputs[output * stride + tap_in_turn(step / TILE, width, stride)];
        sums[output] = v_accumulate(sums[output], input, weight);
      }
    }
  }
}

INLINE void add_tap_rows(vec *sums, const int width, const int stride, const struct depthwise_row *row,
                         const float *taps, const float *src) {
  struct tap_rows r = {
      .taps = taps, .src = src, .left = row->tap_rows, .src_step = row->src_step * (ptrdiff_t)sizeof(float)};
  UNROLL for (int i = 0; i <= OFFSETS; i++) {
    r.offsets[i] = i * row->args->window.channels * (ptrdiff_t)sizeof(float);
  }
  while (r.left != 0) {
    add_taps_in_turn(sums, width, stride, &r);
  }
}
#endif

// depthwise_tile computes used outputs from x on. Unless the tile is whole, only the input columns
// whose bits are set in present are read.
INLINE void depthwise_tile(struct depthwise_row *r, const int width, const int stride, const bool whole, ptrdiff_t x,
                           ptrdiff_t used, uint32_t present) {
  enum { TILE = DEPTHWISE_TILE };
  const struct thole_depthwise *d = r->args;
  const ptrdiff_t channels = d->window.channels, left = (x * stride - d->window.pad_left) * channels;
  for (ptrdiff_t next = 0; next < channels; next += LANES) {
    // Without cheap masks, the last vector overlaps the one before it.
    const ptrdiff_t channel = CHEAP_MASKS ? next : least(next, channels - LANES);
    const ptrdiff_t lanes = CHEAP_MASKS ? least(channels - next, LANES) : LANES;
    fetch_next_rows(r);
    vec sums[TILE];
    const vec bias = load_bias(&d->epilogue, channel, lanes);
    UNROLL for (int i = 0; i < TILE; i++) { sums[i] = bias; }
    const float *taps = step_row(r->weights, channel), *src = step_row(r->src, left + channel);
    ptrdiff_t rows = r->tap_rows;
#ifdef MAY_RUN_IN_ORDER
    if (whole) {
      add_tap_rows(sums, width, stride, r, taps, src);
      rows = 0;
    }
#endif
    for (; rows > 0; rows--, taps = step_row(taps, width * channels), src = step_row(src, r->src_step)) {
      OPAQUE(present);
      add_tap_row(sums, taps, width, stride, whole, present, src, channels, lanes);
    }
    finish_pixels(sums, TILE, whole ? TILE : used, &d->epilogue, d->dst, r->offset + x * channels + channel, channels,
                  channel, lanes);
  }
}

INLINE void depthwise_tiles(struct depthwise_row row, const int width, const int stride) {
  const struct thole_window *w = &row.args->window;
  for (ptrdiff_t x = 0; x < w->out_w; x += DEPTHWISE_TILE) {
    const ptrdiff_t used = least(w->out_w - x, DEPTHWISE_TILE), span = (used - 1) * stride + width;
    const ptrdiff_t left = x * stride - w->pad_left;
    const ptrdiff_t first = least(most(-left, 0), span), end = most(least(w->in_w - left, span), first);
    if (used == DEPTHWISE_TILE && end - first == span) {
      depthwise_tile(&row, width, stride, true, x, used, 0);
    } else {
      depthwise_tile(&row, width, stride, false, x, used, (1u << end) - (1u << first));
    }
  }
}

NOINLINE void depthwise_3_by_1(const struct depthwise_row *r) { depthwise_tiles(*r, 3, 1); }
NOINLINE void depthwise_3_by_2(const struct depthwise_row *r) { depthwise_tiles(*r, 3, 2); }
NOINLINE void depthwise_5_by_1(const struct depthwise_row *r) { depthwise_tiles(*r, 5, 1); }
NOINLINE void depthwise_5_by_2(const struct depthwise_row *r) { depthwise_tiles(*r, 5, 2); }
NOINLINE void depthwise_7_by_1(const struct depthwise_row *r) { depthwise_tiles(*r, 7, 1); }

// taps_inside finds the taps [*first, *end) of a window that starts at start and lie in [0, size).
INLINE void taps_inside(ptrdiff_t start, ptrdiff_t taps, ptrdiff_t dilation, ptrdiff_t size, ptrdiff_t *first,
                        ptrdiff_t *end) {
  *first = 0, *end = taps;
  if (start < 0) {
    *first = least((dilation - 1 - start) / dilation, taps);
  }
  if (start + (taps - 1) * dilation >= size) {
    *end = most((size - start + dilation - 1) / dilation, *first);
  }
}

// depthwise_pixels computes count outputs from x on, which all have the taps [first, end) inside.
INLINE void depthwise_pixels(const struct depthwise_row *r, const int count, ptrdiff_t x, ptrdiff_t first,
                             ptrdiff_t end) {
  const struct thole_depthwise *d = r->args;
  const struct thole_window *w = &d->window;
  const ptrdiff_t channels = w->channels, taps = end - first, tap_rows = taps > 0 ? r->tap_rows : 0;
  const ptrdiff_t pixel_step = w->stride_w * channels, tap_step = w->dilation_w * channels;
  const ptrdiff_t left = (x * w->stride_w - w->pad_left) * channels + first * tap_step;
  EACH_VECTOR(channel, lanes, channels, {
    vec sums[8];
    UNROLL for (int i = 0; i < count; i++) { sums[i] = load_bias(&d->epilogue, channel, lanes); }
    for (ptrdiff_t y = 0; y < tap_rows; y++) {
      const float *weights = r->weights + (y * w->kernel_w + first) * channels + channel;
      const float *src = r->src + y * r->src_step + left + channel;
      for (ptrdiff_t k = 0; k < taps; k++, weights = step_row(weights, channels), src = step_row(src, tap_step)) {
        const vec weight = v_load_n(weights, lanes);
        UNROLL for (int i = 0; i < count; i++) {
          sums[i] = v_fma(v_load_n(src + i * pixel_step, lanes), weight, sums[i]);
        }
      }
    }
    finish_pixels(sums, count, count, &d->epilogue, d->dst, r->offset + x * channels + channel, channels, channel,
                  lanes);
  });
}

NOINLINE void depthwise_any(const struct depthwise_row *r) {
  enum { TOGETHER = 6 };
  const struct thole_window *w = &r->args->window;
  for (ptrdiff_t x = 0; x < w->out_w;) {
    const ptrdiff_t left = x * w->stride_w - w->pad_left;
    ptrdiff_t first, end, last_first, last_end;
    taps_inside(left, w->kernel_w, w->dilation_w, w->in_w, &first, &end);
    taps_inside(left + (TOGETHER - 1) * w->stride_w, w->kernel_w, w->dilation_w, w->in_w, &last_first, &last_end);
    if (x + TOGETHER <= w->out_w && first == last_first && end == last_end) {
      depthwise_pixels(r, TOGETHER, x, first, end);
      x += TOGETHER;
    } else {
      depthwise_pixels(r, 1, x++, first, end);
    }
  }
}

// The calls are direct, so that the depth of the stack can be worked out.
INLINE void run_depthwise_row(const struct depthwise_row *r) {
  const struct thole_window *w = &r->args->window;
  const bool tiled = w->dilation_w == 1 && w->stride_w <= 2 && (CHEAP_MASKS || w->channels >= LANES);
  if (tiled && w->kernel_w == 3) {
    w->stride_w == 1 ? depthwise_3_by_1(r) : depthwise_3_by_2(r);
  } else if (tiled && w->kernel_w == 5) {
    w->stride_w == 1 ? depthwise_5_by_1(r) : depthwise_5_by_2(r);
  } else if (tiled && w->kernel_w == 7 && w->stride_w == 1) {
    depthwise_7_by_1(r);
  } else {
    depthwise_any(r);
  }
}

static void depthwise(const struct thole_depthwise *d) {
  enum { LARGE_MAP = 192 << 10 };
  const struct thole_window *w = &d->window;
  const ptrdiff_t in_row = w->in_w * w->channels;
  const float_mode mode = flush_denormals();
  for (ptrdiff_t y = 0; y < w->out_h; y++) {
    const ptrdiff_t top = y * w->stride_h - w->pad_top;
    ptrdiff_t first, end;
    taps_inside(top, w->kernel_h, w->dilation_h, w->in_h, &first, &end);
    struct depthwise_row row = {.args = d, .src_step = w->dilation_h * in_row, .offset = y * w->out_w * w->channels};
    if (first < end && in_row > 0) {
      row.src = d->src + (top + first * w->dilation_h) * in_row;
      row.weights = d->weights + first * w->kernel_w * w->channels;
      row.tap_rows = end - first;
    }
    if (w->in_h * in_row >= LARGE_MAP) {
      row.fetches = least(w->stride_h, 2) * w->stride_w;
      row.ahead = (uintptr_t)step_row(d->src, (top + w->kernel_h) * in_row);
    }
    run_depthwise_row(&row);
  }
  restore_mode(mode);
}
