#include "trial.h"

// Most windows are 3 or 5 wide with a stride of 1 or 2, which have code of their own.
static struct thole_window draw_window(ptrdiff_t channels, ptrdiff_t max_dilation) {
  struct thole_window w = {.channels = channels};
  w.in_h = between(0, 5), w.in_w = between(0, 30), w.out_h = between(1, 3), w.out_w = between(1, 24);
  w.kernel_h = between(1, 5), w.kernel_w = one_in(3) ? between(1, 7) : 3 + 2 * between(0, 2);
  w.stride_h = between(1, 2), w.stride_w = one_in(8) ? 3 : between(1, 2);
  w.dilation_h = between(1, max_dilation), w.dilation_w = between(1, max_dilation);
  w.pad_top = between(-1, 3), w.pad_left = one_in(4) ? between(-3, 12) : between(0, 2);
  return w;
}

struct cell {
  ptrdiff_t y, x;
};

static struct cell cell_of(const struct thole_window *w, ptrdiff_t pixel, ptrdiff_t tap) {
  return (struct cell){pixel / w->out_w * w->stride_h + tap / w->kernel_w * w->dilation_h - w->pad_top,
                       pixel % w->out_w * w->stride_w + tap % w->kernel_w * w->dilation_w - w->pad_left};
}

static bool within(ptrdiff_t x, ptrdiff_t low, ptrdiff_t high) { return x >= low && x < high; }

// pixel_at returns NULL in the padding.
static const float *pixel_at(const struct thole_window *w, const float *src, struct cell c) {
  return within(c.y, 0, w->in_h) && within(c.x, 0, w->in_w) ? src + (c.y * w->in_w + c.x) * w->channels : NULL;
}

void test_depthwise(const struct thole_backend *backend, ptrdiff_t channels) {
  const struct thole_window w = draw_window(channels, one_in(5) ? 3 : 1);
  const ptrdiff_t pixels = w.out_h * w.out_w, taps = w.kernel_h * w.kernel_w;
  struct thole_depthwise d = {.dst = output(pixels * channels), .window = w};
  d.src = input(w.in_h * w.in_w * channels), d.weights = input(taps * channels);
  d.epilogue = draw_epilogue(channels, pixels * channels, true);
  backend->depthwise(&d);
  EACH(pixel, pixels) {
    double sums[channels];
    memset(sums, 0, sizeof sums);
    EACH(tap, taps) {
      const float *src = pixel_at(&w, d.src, cell_of(&w, pixel, tap));
      EACH(c, src ? channels : 0) { sums[c] += (double)src[c] * d.weights[tap * channels + c]; }
    }
    EACH(c, channels) { expect_finished(d.dst, pixel * channels + c, sums[c], &d.epilogue, c); }
  }
}

void test_pool(const struct thole_backend *backend, ptrdiff_t channels) {
  const struct thole_window w = draw_window(channels, 1);
  struct thole_pool p = {.dst = output(w.out_h * w.out_w * channels), .window = w, .average = one_in(2)};
  p.src = rough_input(w.in_h * w.in_w * channels);
  p.count_top = -between(0, 2), p.count_bottom = w.in_h + between(0, 2);
  p.count_left = -between(0, 2), p.count_right = w.in_w + between(0, 2);
  backend->pool(&p);
  EACH(pixel, w.out_h * w.out_w) {
    double results[channels], count = 0;
    EACH(c, channels) { results[c] = p.average ? 0 : -FLT_MAX; }
    EACH(tap, w.kernel_h * w.kernel_w) {
      const struct cell cell = cell_of(&w, pixel, tap);
      const float *src = pixel_at(&w, p.src, cell);
      count += within(cell.y, p.count_top, p.count_bottom) && within(cell.x, p.count_left, p.count_right);
      EACH(c, src ? channels : 0) { results[c] = p.average ? results[c] + src[c] : fmax(results[c], src[c]); }
    }
    EACH(c, channels) { expect(p.dst + pixel * channels + c, p.average ? results[c] / count : results[c]); }
  }
}
