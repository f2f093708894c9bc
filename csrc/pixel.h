// The kernels for pictures. A pixel is three bytes and a block is sixteen, so the vector loops stop
// where a block would reach past a buffer, and scalar loops finish each row.

#ifdef __x86_64__
#include "pixel_x86.h"
#else
#include "pixel_neon.h"
#endif

// Sums that may wrap are unsigned.
typedef uint32_t uints __attribute__((vector_size(sizeof(ints))));
typedef uint16_t halves __attribute__((vector_size(sizeof(ints))));
typedef float reals __attribute__((vector_size(sizeof(ints))));

// BLOCK_PIXELS is the number of pixels that a block touches.
enum { INTS = 4 * BLOCKS, BLOCK_PIXELS = 6 };

static inline ptrdiff_t within(ptrdiff_t x, ptrdiff_t last) { return least(most(x, 0), last); }
static inline uint8_t to_byte(int32_t x) { return (uint8_t)within(x, 255); }

// i_bytes widens four bytes of each block, a step apart, to its lanes.
#define i_bytes(x, first, step)                                                                                        \
  i_shuffle(x, (const int8_t[16]){(first), -1, -1, -1, (first) + (step), -1, -1, -1, (first) + 2 * (step), -1, -1, -1, \
                                  (first) + 3 * (step), -1, -1, -1})

INLINE halves chroma_sums(const struct thole_upsample *u, ptrdiff_t i) {
  return 3 * (halves)i_halves_from_bytes(u->near_row + i) + (halves)i_halves_from_bytes(u->far_row + i);
}

static inline void upsample_one(const struct thole_upsample *u, ptrdiff_t i) {
  for (int side = 0; side < 2; side++) {
    const ptrdiff_t other = within(i + 2 * side - 1, u->cols - 1);
    u->dst[2 * i + side] =
        (uint8_t)((9 * u->near_row[i] + 3 * (u->far_row[i] + u->near_row[other]) + u->far_row[other] + u->bias[side]) >>
                  4);
  }
}

static void upsample(const struct thole_upsample *args) {
  const struct thole_upsample u = *args;
  const uint16_t even_bias = u.bias[0], odd_bias = u.bias[1];
  const ptrdiff_t run = 2 * INTS, last = u.cols - 1;
  if (last <= run) {
    for (ptrdiff_t i = 0; i <= last; i++) {
      upsample_one(&u, i);
    }
    return;
  }
  upsample_one(&u, 0), upsample_one(&u, last);
  for (ptrdiff_t next = 1; next < last; next += run) {
    const ptrdiff_t i = least(next, last - run);  // The last run overlaps the one before it.
    const halves here = 3 * chroma_sums(&u, i);
    const halves even = (here + chroma_sums(&u, i - 1) + even_bias) >> 4;
    const halves odd = (here + chroma_sums(&u, i + 1) + odd_bias) >> 4;
    const halves pairs = even | odd << 8;
    memcpy(u.dst + 2 * i, &pairs, sizeof pairs);
  }
}

// These serve both vectors and scalars. Luma has been shifted, and chroma centred.
#define LUMA(y) (((y) << 16) + (1 << 15))
#define RED(y, cr) (((y) + 91881 * (cr)) >> 16)
#define GREEN(y, cb, cr) (((y)-22554 * (cb)-46802 * (cr)) >> 16)
#define BLUE(y, cb) (((y) + 116130 * (cb)) >> 16)

static void ycbcr(const struct thole_ycbcr *args) {
  static const int8_t interleave[16] = {0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11};
  const struct thole_ycbcr p = *args;
  ptrdiff_t i = 0;
  for (; i + INTS - 4 + BLOCK_PIXELS <= p.cols; i += INTS) {
    const ints y = LUMA(i_from_bytes(p.y + i)), cb = i_from_bytes(p.cb + i) - 128, cr = i_from_bytes(p.cr + i) - 128;
    const ints blue = BLUE(y, cb);
    i_store_blocks(p.dst + 3 * i, 12, i_shuffle(i_pack(RED(y, cr), GREEN(y, cb, cr), blue, blue), interleave));
  }
  for (; i < p.cols; i++) {
    const int32_t y = LUMA(p.y[i]), cb = p.cb[i] - 128, cr = p.cr[i] - 128;
    uint8_t *pixel = p.dst + 3 * i;
    pixel[0] = to_byte(RED(y, cr)), pixel[1] = to_byte(GREEN(y, cb, cr)), pixel[2] = to_byte(BLUE(y, cb));
  }
}

static inline void filter_pixel(const struct thole_filter_row *f, ptrdiff_t i) {
  const uint8_t *src = f->src + 3 * within(f->first[i], f->src_cols - f->taps);
  for (int c = 0; c < 3; c++) {
    uint32_t sum = f->bias;
    for (ptrdiff_t t = 0; t < f->taps; t++) {
      sum += (uint32_t)f->weights[i * f->taps + t] * src[3 * t + c];
    }
    const int32_t result = (int32_t)sum >> f->shift;
    f->dst[3 * i + c] = f->clamp ? to_byte(result) : result;
  }
}

// Each block holds one pixel, and a spare lane that the next pixel overwrites. A load serves four taps,
// so that of the weights may take up to three from the pixels that follow.
INLINE void filter_pixels(const struct thole_filter_row *args, const ptrdiff_t taps, const bool clamp) {
  const struct thole_filter_row f = *args;
  const size_t starts = (size_t)most(f.src_cols - (taps - 1) / 4 * 4 - BLOCK_PIXELS + 1, 0);
  ptrdiff_t i = 0;
  while (i < f.cols) {
    for (; i + BLOCKS + 3 <= f.cols; i += BLOCKS) {
      const size_t first[] = {(size_t)f.first[i], (size_t)f.first[i + BLOCKS - 1]};
      if (first[0] >= starts || first[1] >= starts) {
        break;
      }
      uints sum = (uints){0} + f.bias;
      for (ptrdiff_t t = 0; t < taps; t += 4) {
        const ints four = i_blocks((const void *[]){f.src + 3 * (first[0] + t), f.src + 3 * (first[1] + t)});
        const ints weights =
            i_blocks((const void *[]){f.weights + i * taps + t, f.weights + (i + BLOCKS - 1) * taps + t});
        UNROLL for (int k = 0; k < 4; k++) {
          if (t + k < taps) {
            sum += (uints)i_bytes(four, 3 * k, 1) * (uints)i_lane(weights, k);
          }
        }
      }
      const ints result = i_shift((ints)sum, f.shift);
      i_store_blocks(f.dst + 3 * i, 3 * sizeof *f.dst, clamp ? i_clamp(result, 0, 255) : result);
    }
    filter_pixel(args, i++);
  }
}

static void filter_row(const struct thole_filter_row *f) {
  if (f->taps == 2 && !f->clamp) {
    filter_pixels(f, 2, false);
  } else if (f->taps == 4 && !f->clamp) {
    filter_pixels(f, 4, false);
  } else if (f->taps == 1) {
    filter_pixels(f, 1, f->clamp);
  } else {
    filter_pixels(f, f->taps, f->clamp);
  }
}

static void blend_rows(const struct thole_blend_rows *args) {
  const struct thole_blend_rows b = *args;
  const ptrdiff_t run = 4 * INTS;
  for (ptrdiff_t next = 0; next < b.cols && b.cols >= run; next += run) {
    const ptrdiff_t j = least(next, b.cols - run);  // The last run overlaps the one before it.
    uints sums[4];
    UNROLL for (int k = 0; k < 4; k++) { sums[k] = (uints){0} + b.bias; }
    for (ptrdiff_t t = 0; t < b.taps_len; t++) {
      UNROLL for (int k = 0; k < 4; k++) {
        uints x;
        memcpy(&x, b.src + b.taps[t] + j + k * INTS, sizeof x);
        sums[k] += (uints)i_shift((ints)(x * (uint32_t)b.weights[t]), b.term_shift);
      }
    }
    ints results[4];
    UNROLL for (int k = 0; k < 4; k++) { results[k] = i_shift((ints)sums[k], b.shift); }
    const ints bytes = i_in_order(i_pack(results[0], results[1], results[2], results[3]));
    memcpy(b.dst + j, &bytes, sizeof bytes);
  }
  for (ptrdiff_t j = 0; j < b.cols && b.cols < run; j++) {
    uint32_t sum = b.bias;
    for (ptrdiff_t t = 0; t < b.taps_len; t++) {
      sum += (uint32_t)((int32_t)((uint32_t)b.src[b.taps[t] + j] * (uint32_t)b.weights[t]) >> b.term_shift);
    }
    b.dst[j] = to_byte((int32_t)sum >> b.shift);
  }
}

enum { REMAP_BITS = 5, REMAP_FRACTION = (1 << REMAP_BITS) - 1, REMAP_WEIGHT_BITS = 15 };

// copy_patch gathers the 4x4 pixels from (left, top) into four blocks, repeating the source's edges.
static void copy_patch(uint8_t patch[64], const struct thole_remap *r, ptrdiff_t left, ptrdiff_t top) {
  memset(patch, 0, 64);
  for (int j = 0; j < 4; j++) {
    const uint8_t *row = r->src + within(top + j, r->src_rows - 1) * r->src_row;
    for (int k = 0; k < 4; k++) {
      memcpy(patch + 16 * j + 3 * k, row + 3 * within(left + k, r->src_cols - 1), 3);
    }
  }
}

// Each block holds one pixel. Bytes from adjacent taps are paired, to meet a pair of weights.
static void remap(const struct thole_remap *args) {
  static const int8_t pair_taps[2][16] = {{0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1},
                                          {6, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1}};
  const struct thole_remap r = *args;
  const size_t lefts = (size_t)most(r.src_cols - BLOCK_PIXELS + 1, 0), tops = (size_t)most(r.src_rows - 3, 0);
  for (ptrdiff_t i = 0; i < r.cols; i += BLOCKS) {
    uint8_t copies[BLOCKS][64];
    const uint8_t *patch[BLOCKS];
    const int16_t *weights[BLOCKS];
    ptrdiff_t stride[BLOCKS];
    UNROLL for (int b = 0; b < BLOCKS; b++) {
      const int32_t *point = r.points + 2 * least(i + b, r.cols - 1), x = point[0], y = point[1];
      const ptrdiff_t left = (x >> REMAP_BITS) - 1, top = (y >> REMAP_BITS) - 1;
      weights[b] = r.weights + 16 * ((y & REMAP_FRACTION) << REMAP_BITS | (x & REMAP_FRACTION));
      if (__builtin_expect((size_t)left < lefts && (size_t)top < tops, true)) {
        patch[b] = r.src + top * r.src_row + 3 * left, stride[b] = r.src_row;
      } else {
        copy_patch(copies[b], args, left, top);
        patch[b] = copies[b], stride[b] = 16;
      }
    }
    const int last = BLOCKS - 1;
    ints sum = (ints){0} + (1 << (REMAP_WEIGHT_BITS - 1));
    UNROLL for (int j = 0; j < 4; j++) {
      const ints row = i_blocks((const void *[]){patch[0] + j * stride[0], patch[last] + j * stride[last]});
      const ints eight = i_blocks((const void *[]){weights[0] + j / 2 * 8, weights[last] + j / 2 * 8});
      UNROLL for (int k = 0; k < 2; k++) { sum += i_dot(i_shuffle(row, pair_taps[k]), i_lane(eight, j % 2 * 2 + k)); }
    }
    sum >>= REMAP_WEIGHT_BITS;
    const ints bytes = i_pack(sum, sum, sum, sum);
    UNROLL for (int b = 0; b < BLOCKS; b++) {
      const int32_t pixel = bytes[4 * b];
      if (i + b + 1 < r.cols) {
        memcpy(r.dst + 3 * (i + b), &pixel, 4);
      } else if (i + b < r.cols) {
        memcpy(r.dst + 3 * (i + b), &pixel, 3);
      }
    }
  }
}

// A product and its sum are separate statements, so that no compiler fuses them.
static void split_pixels(const struct thole_split_pixels *args) {
  const struct thole_split_pixels s = *args;
  float scale[3], shift[3];
  ptrdiff_t plane[3];
  UNROLL for (int c = 0; c < 3; c++) {
    const int p = s.reverse ? 2 - c : c;
    scale[c] = s.scale[p], shift[c] = s.shift[p], plane[c] = p * s.plane;
  }
  for (ptrdiff_t y = 0; y < s.rows; y++) {
    const uint8_t *src = s.src + y * s.src_row;
    float *dst = s.dst + y * s.dst_row;
    ptrdiff_t x = 0;
    for (; x + INTS - 4 + BLOCK_PIXELS <= s.cols; x += INTS) {
      const ints pixels = i_blocks((const void *[]){src + 3 * x, src + 3 * (x + INTS - 4)});
      UNROLL for (int c = 0; c < 3; c++) {
        const reals scaled = __builtin_convertvector(i_bytes(pixels, c, 3), reals) * scale[c];
        const reals shifted = scaled + shift[c];
        memcpy(dst + plane[c] + x, &shifted, sizeof shifted);
      }
    }
    for (; x < s.cols; x++) {
      UNROLL for (int c = 0; c < 3; c++) {
        const float scaled = src[3 * x + c] * scale[c];
        dst[plane[c] + x] = scaled + shift[c];
      }
    }
  }
}
