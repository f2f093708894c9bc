// The input and output transforms of Winograd's F(4x4, 3x3).

// spread_inputs multiplies six vectors by B'.
INLINE void spread_inputs(vec *out, const vec *d) {
  const vec even4 = v_fma(d[2], v_set(-4), d[4]), odd4 = v_fma(d[1], v_set(-4), d[3]);
  const vec even1 = v_sub(d[4], d[2]), odd1 = v_sub(d[3], d[1]);
  out[0] = v_fma(v_sub(d[2], d[0]), v_set(-4), even1);
  out[1] = v_add(even4, odd4);
  out[2] = v_sub(even4, odd4);
  out[3] = v_fma(odd1, v_set(2), even1);
  out[4] = v_fma(odd1, v_set(-2), even1);
  out[5] = v_fma(odd1, v_set(-4), v_sub(d[5], d[3]));
}

// input_tile transforms some channels of one patch. Unless the patch is whole, only the rows and
// columns whose bits are set are read.
INLINE void input_tile(const struct thole_winograd_input *w, const bool whole, unsigned rows, unsigned cols,
                       ptrdiff_t corner, float *dst, ptrdiff_t lanes) {
  const ptrdiff_t pixel = w->channels, row = w->in_w * pixel, point = w->dst_point;
  vec half[6][6];
  for (int x = 0; x < 6; x++, corner += pixel) {
    vec d[6];
    const float *src = step_row(w->src, corner);
    const unsigned present = cols >> x & 1 ? rows : 0;
    UNROLL for (int y = 0; y < 6; y++) {
      d[y] = whole || (present >> y & 1) ? v_load_n(src, lanes) : v_set(0);
      src = step_row(src, row);
    }
    spread_inputs(half[x], d);
  }
  for (int y = 0; y < 6; y++) {
    vec d[6], out[6];
    UNROLL for (int x = 0; x < 6; x++) { d[x] = half[x][y]; }
    spread_inputs(out, d);
    UNROLL for (int x = 0; x < 6; x++) {
      v_store_n(dst, out[x], lanes);
      dst = (float *)step_row(dst, point);
    }
  }
}

// six_inside has bit i set if start + i lies in [0, size).
INLINE unsigned six_inside(ptrdiff_t start, ptrdiff_t size) {
  const ptrdiff_t first = least(most(-start, 0), 6), end = most(least(size - start, 6), first);
  return (1u << end) - (1u << first);
}

static void winograd_input(const struct thole_winograd_input *args) {
  enum { ALL_SIX = 63 };
  const struct thole_winograd_input w = *args;
  const unsigned rows = six_inside(w.top, w.in_h);
  const float_mode mode = flush_denormals();
  for (ptrdiff_t tile = 0; tile < w.tiles; tile++) {
    const ptrdiff_t left = w.left + 4 * tile, corner = (w.top * w.in_w + left) * w.channels;
    const unsigned cols = six_inside(left, w.in_w);
    float *dst = w.dst + tile * w.dst_tile;
    if ((rows & cols) == ALL_SIX) {
      EACH_VECTOR(i, n, w.channels, input_tile(&w, true, rows, cols, corner + i, dst + i, n));
    } else {
      EACH_VECTOR(i, n, w.channels, input_tile(&w, false, rows, cols, corner + i, dst + i, n));
    }
  }
  restore_mode(mode);
}

// gather_products multiplies six vectors by A', and adds bias to each result.
INLINE void gather_products(vec *out, const vec *m, const bool biased, vec bias) {
  vec sum1 = v_add(m[1], m[2]), difference1 = v_sub(m[1], m[2]);
  const vec sum2 = v_add(m[3], m[4]), difference2 = v_sub(m[3], m[4]);
  if (biased) {
    sum1 = v_add(sum1, bias), difference1 = v_add(difference1, bias);
  }
  out[0] = v_add(v_add(m[0], sum1), sum2);
  out[1] = v_fma(difference2, v_set(2), difference1);
  out[2] = v_fma(sum2, v_set(4), sum1);
  out[3] = v_fma(difference2, v_set(8), v_add(difference1, m[5]));
}

INLINE void output_tile(const struct thole_winograd_output *w, ptrdiff_t tile, ptrdiff_t channel, ptrdiff_t lanes) {
  const float *src = w->src + tile * w->src_tile + channel;
  const ptrdiff_t point = w->src_point, used = least(w->cols - 4 * tile, 4);
  const vec bias = load_bias(&w->epilogue, channel, lanes);
  vec half[6][4];
  for (int x = 0; x < 6; x++, src += point) {
    vec m[6];
    UNROLL for (int y = 0; y < 6; y++) { m[y] = v_load_n(src + 6 * y * point, lanes); }
    gather_products(half[x], m, false, bias);
  }
  for (ptrdiff_t y = 0; y < w->rows; y++) {
    vec m[6], out[4];
    UNROLL for (int x = 0; x < 6; x++) { m[x] = half[x][y]; }
    gather_products(out, m, true, bias);
    finish_pixels(out, 4, used, &w->epilogue, w->dst, y * w->dst_row + 4 * tile * w->dst_pixel + channel, w->dst_pixel,
                  channel, lanes);
  }
}

// The last few channels have a function of their own, so that its addresses do not crowd those of the whole vectors.
NOINLINE void output_tail(const struct thole_winograd_output *w, ptrdiff_t tile, ptrdiff_t channel) {
  output_tile(w, tile, channel, w->channels - channel);
}

static void winograd_output(const struct thole_winograd_output *args) {
  const struct thole_winograd_output w = *args;
  const float_mode mode = flush_denormals();
  for (ptrdiff_t tile = 0; 4 * tile < w.cols; tile++) {
    EACH_VECTOR(i, n, w.channels, n == LANES ? output_tile(&w, tile, i, LANES) : output_tail(args, tile, i));
  }
  restore_mode(mode);
}
