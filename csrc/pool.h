// Pooling over windows.

// cells is a rectangle of a map.
struct cells {
  ptrdiff_t top, bottom, left, right;
};

INLINE struct cells intersect(struct cells a, struct cells b) {
  struct cells both = {.top = most(a.top, b.top), .left = most(a.left, b.left)};
  both.bottom = most(least(a.bottom, b.bottom), both.top);
  both.right = most(least(a.right, b.right), both.left);
  return both;
}

INLINE void pool_vectors(const struct thole_pool *p, const int op, const int count, struct cells in, vec divisor,
                         float *dst, ptrdiff_t channel, ptrdiff_t lanes) {
  const ptrdiff_t channels = p->window.channels;
  vec results[4];
  UNROLL for (int i = 0; i < count; i++) { results[i] = v_set(op == THOLE_ADD ? 0 : -FLT_MAX); }
  for (ptrdiff_t y = in.top; y < in.bottom; y++) {
    for (ptrdiff_t x = in.left; x < in.right; x++) {
      const float *src = p->src + (y * p->window.in_w + x) * channels + channel;
      UNROLL for (int i = 0; i < count; i++) {
        results[i] = v_binary(op, v_load_n(src + i * LANES, lanes), results[i]);
      }
    }
  }
  UNROLL for (int i = 0; i < count; i++) {
    v_store_n(dst + channel + i * LANES, op == THOLE_ADD ? v_div(results[i], divisor) : results[i], lanes);
  }
}

INLINE void pool_map(const struct thole_pool p, const int op) {
  const struct thole_window *w = &p.window;
  const struct cells map = {0, w->in_h, 0, w->in_w},
                     counted = {p.count_top, p.count_bottom, p.count_left, p.count_right};
  const struct cells plain = op == THOLE_ADD ? intersect(map, counted) : map;
  for (ptrdiff_t y = 0; y < w->out_h; y++) {
    for (ptrdiff_t x = 0, pixels; x < w->out_w; x += pixels) {
      const ptrdiff_t top = y * w->stride_h - w->pad_top, left = x * w->stride_w - w->pad_left;
      const struct cells window = {top, top + w->kernel_h, left, left + w->kernel_w};
      const struct cells in = intersect(window, map), count = intersect(window, counted);
      const vec divisor = v_set((float)((count.bottom - count.top) * (count.right - count.left)));
      // At a stride of 1, the windows that no side cuts are like one with all of their channels in a row.
      pixels = 1;
      if (w->stride_w == 1 && left >= plain.left && window.right <= plain.right) {
        pixels = least(plain.right - window.right + 1, w->out_w - x);
      }
      const ptrdiff_t run = pixels * w->channels;
      float *dst = p.dst + (y * w->out_w + x) * w->channels;
      ptrdiff_t first = 0;
      for (; first + 4 * LANES <= run; first += 4 * LANES) {
        pool_vectors(&p, op, 4, in, divisor, dst, first, LANES);
      }
      EACH_VECTOR(i, n, run - first, pool_vectors(&p, op, 1, in, divisor, dst, first + i, n));
    }
  }
}

static void pool(const struct thole_pool *p) {
  if (p->average) {
    pool_map(*p, THOLE_ADD);
  } else {
    pool_map(*p, THOLE_MAX);
  }
}
