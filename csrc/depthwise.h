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

// add_tap_row adds one row of taps to a tile. A whole tile loads each column DEPTHWISE_LEAD columns before its use.
INLINE void add_tap_row(vec *sums, const vec *weights, const int width, const int stride, const bool whole,
                        uint32_t present, const float *src, ptrdiff_t channels, ptrdiff_t lanes) {
  const int columns = (DEPTHWISE_TILE - 1) * stride + width, lead = whole ? DEPTHWISE_LEAD : 0;
  vec inputs[DEPTHWISE_LEAD + 1];
  UNROLL for (int column = -lead; column < columns; column++) {
    if (whole || __builtin_expect(present >> column & 1, true)) {
      if (column + lead < columns) {
        inputs[(column + lead) % (lead + 1)] = v_load_n(src, lanes);
      }
      if (column >= 0) {
        add_column(sums, weights, width, stride, column, inputs[column % (lead + 1)]);
      }
    }
    if (column + lead + 1 < columns) {
      src = step_row(src, channels);
    }
  }
}

// depthwise_tile computes used outputs from x on. Unless the tile is whole, only the input columns
// whose bits are set in present are read.
INLINE void depthwise_tile(struct depthwise_row *r, const int width, const int stride, const bool whole, ptrdiff_t x,
                           ptrdiff_t used, uint32_t present) {
  enum { TILE = DEPTHWISE_TILE, MAX_WIDTH = 7 };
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
    for (ptrdiff_t y = 0; y < r->tap_rows; y++) {
      vec weights[MAX_WIDTH];
      free_registers();
      UNROLL for (int k = 0; k < width; k++) {
        weights[k] = v_load_n(r->weights + (y * width + k) * channels + channel, lanes);
      }
      OPAQUE(present);
      add_tap_row(sums, weights, width, stride, whole, present, step_row(r->src, y * r->src_step + left + channel),
                  channels, lanes);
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

static void depthwise(const struct thole_depthwise *d) {
  enum { LARGE_MAP = 192 << 10 };
  const struct thole_window *w = &d->window;
  void (*run)(const struct depthwise_row *) = depthwise_any;
  if (w->dilation_w == 1 && w->stride_w <= 2 && (CHEAP_MASKS || w->channels >= LANES)) {
    if (w->kernel_w == 3) {
      run = w->stride_w == 1 ? depthwise_3_by_1 : depthwise_3_by_2;
    } else if (w->kernel_w == 5) {
      run = w->stride_w == 1 ? depthwise_5_by_1 : depthwise_5_by_2;
    } else if (w->kernel_w == 7 && w->stride_w == 1) {
      run = depthwise_7_by_1;
    }
  }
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
    run(&row);
  }
  restore_mode(mode);
}
