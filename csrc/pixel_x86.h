// The integer primitives of the pixel kernels, for AVX2. This header documents them for all backends.
// AVX-512 uses them too: these kernels are bound by their loads, which serve one block each.

// A vector is BLOCKS blocks of 16 bytes. Arithmetic uses the compiler's operators.
enum { BLOCKS = 2 };

typedef int32_t ints __attribute__((vector_size(16 * BLOCKS)));

// i_blocks loads each block from its own address.
INLINE ints i_blocks(const void *const p[BLOCKS]) {
  return (ints)_mm256_set_m128i(_mm_loadu_si128(p[1]), _mm_loadu_si128(p[0]));
}

// i_lane fills each block with one of its four lanes.
INLINE ints i_lane(ints x, const int lane) {
  return (ints)(lane == 0   ? _mm256_shuffle_epi32((__m256i)x, 0x00)
                : lane == 1 ? _mm256_shuffle_epi32((__m256i)x, 0x55)
                : lane == 2 ? _mm256_shuffle_epi32((__m256i)x, 0xaa)
                            : _mm256_shuffle_epi32((__m256i)x, 0xff));
}

// i_store_blocks stores block b at p + b * stride bytes, in order.
INLINE void i_store_blocks(void *p, ptrdiff_t stride, ints x) {
  _mm_storeu_si128(p, _mm256_castsi256_si128((__m256i)x));
  _mm_storeu_si128((void *)((uint8_t *)p + stride), _mm256_extracti128_si256((__m256i)x, 1));
}

// i_from_bytes loads a byte for each lane of 32 bits, and i_halves_from_bytes for each half of one.
INLINE ints i_from_bytes(const uint8_t *p) { return (ints)_mm256_cvtepu8_epi32(_mm_loadu_si64(p)); }
INLINE ints i_halves_from_bytes(const uint8_t *p) {
  return (ints)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)p));
}

// i_shuffle picks bytes within each block. An index of -1 gives 0.
INLINE ints i_shuffle(ints x, const int8_t order[16]) {
  return (ints)_mm256_shuffle_epi8((__m256i)x, _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)order)));
}

// i_dot multiplies the signed halves of each lane, and adds the two products.
INLINE ints i_dot(ints a, ints b) { return (ints)_mm256_madd_epi16((__m256i)a, (__m256i)b); }

// i_shift is a signed shift to the right by a count that is not a constant.
INLINE ints i_shift(ints x, int32_t count) { return (ints)_mm256_srav_epi32((__m256i)x, _mm256_set1_epi32(count)); }

INLINE ints i_clamp(ints x, int32_t low, int32_t high) {
  return (ints)_mm256_min_epi32(_mm256_max_epi32((__m256i)x, _mm256_set1_epi32(low)), _mm256_set1_epi32(high));
}

// i_pack clamps lanes to bytes. Each block gets the four from that block of a, then of b, c and d.
INLINE ints i_pack(ints a, ints b, ints c, ints d) {
  return (ints)_mm256_packus_epi16(_mm256_packs_epi32((__m256i)a, (__m256i)b),
                                   _mm256_packs_epi32((__m256i)c, (__m256i)d));
}

// i_in_order rearranges the result of i_pack into all the bytes of a, then of b, c and d.
INLINE ints i_in_order(ints x) {
  return (ints)_mm256_permutevar8x32_epi32((__m256i)x, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
