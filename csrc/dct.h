// JPEG's inverse DCT. Each 16-byte block of a vector works on a block of coefficients of its own.

// Row i has kernel.DCTMatrix's weights for sample i, in the pairs of frequencies that i_dot adds.
#define DCT_PAIR(first, second) ((second)*65536 + ((first)&0xffff))
static const int32_t dct_pairs[4][4] = {
    {DCT_PAIR(8192, 8192), DCT_PAIR(10703, 4433), DCT_PAIR(11363, 9633), DCT_PAIR(6437, 2260)},
    {DCT_PAIR(8192, -8192), DCT_PAIR(4433, -10704), DCT_PAIR(9633, -2259), DCT_PAIR(-11362, -6436)},
    {DCT_PAIR(8192, -8192), DCT_PAIR(-4433, 10704), DCT_PAIR(6437, -11362), DCT_PAIR(2261, 9633)},
    {DCT_PAIR(8192, 8192), DCT_PAIR(-10703, -4433), DCT_PAIR(2260, -6436), DCT_PAIR(9633, -11363)},
};

INLINE ints i_each_block(const int16_t *p, ptrdiff_t step) {
  const void *from[BLOCKS];
  UNROLL for (int b = 0; b < BLOCKS; b++) { from[b] = p + b * step; }
  return i_blocks(from);
}

// dct_down transforms four columns of each block.
INLINE void dct_down(ints rows[8], const int16_t *src, ptrdiff_t step, const int16_t *quant) {
  ints x[4];
  UNROLL for (int p = 0; p < 4; p++) {
    x[p] = (ints)((halves)i_each_block(src + 8 * p, step) * (halves)i_each_block(quant + 8 * p, 0));
  }
  UNROLL for (int i = 0; i < 4; i++) {
    ints terms[4];
    UNROLL for (int p = 0; p < 4; p++) { terms[p] = i_dot(x[p], (ints){0} + dct_pairs[i][p]); }
    const ints even = terms[0] + terms[1] + (1 << 10), odd = terms[2] + terms[3];
    rows[i] = (even + odd) >> 11, rows[7 - i] = (even - odd) >> 11;
  }
}

// dct_across transforms one row into its samples 0 to 3, and 7 down to 4.
INLINE void dct_across(ints samples[2], ints firsts, ints seconds) {
  const ints row = (ints)(((uints)firsts & 0xffff) | (uints)seconds << 16);
  ints terms[4];
  UNROLL for (int p = 0; p < 4; p++) {
    ints weights = {0};
    UNROLL for (int i = 0; i < INTS; i++) { weights[i] = dct_pairs[i % 4][p]; }
    terms[p] = i_dot(i_lane(row, p), weights);
  }
  const ints even = terms[0] + terms[1] + ((128 << 18) + (1 << 17)), odd = terms[2] + terms[3];
  samples[0] = (even + odd) >> 18, samples[1] = (even - odd) >> 18;
}

// dct_blocks transforms BLOCKS blocks that lie step coefficients apart, and stores the first count.
INLINE void dct_blocks(const struct thole_inverse_dct *d, ptrdiff_t first, ptrdiff_t step, const int count) {
  static const int8_t in_order[16] = {0, 1, 2, 3, 7, 6, 5, 4, 8, 9, 10, 11, 15, 14, 13, 12};
  typedef uint64_t eights __attribute__((vector_size(sizeof(ints))));
  ints firsts[8], seconds[8];
  dct_down(firsts, d->src + 64 * first, step, d->quant);
  dct_down(seconds, d->src + 64 * first + 32, step, d->quant + 32);
  UNROLL for (int y = 0; y < 8; y += 2) {
    ints upper[2], lower[2];
    dct_across(upper, firsts[y], seconds[y]), dct_across(lower, firsts[y + 1], seconds[y + 1]);
    const eights rows = (eights)i_shuffle(i_pack(upper[0], upper[1], lower[0], lower[1]), in_order);
    UNROLL for (int i = 0; i < 2 * count; i++) {
      const uint64_t row = rows[i];
      memcpy(d->dst + (y + i % 2) * d->dst_row + 8 * (first + i / 2), &row, sizeof row);
    }
  }
}

static void inverse_dct(const struct thole_inverse_dct *args) {
  const struct thole_inverse_dct d = *args;
  ptrdiff_t i = 0;
  for (; i + BLOCKS <= d.blocks; i += BLOCKS) {
    dct_blocks(&d, i, 64, BLOCKS);
  }
  for (; BLOCKS > 1 && i < d.blocks; i++) {
    dct_blocks(&d, i, 0, 1);
  }
}
