// The integer primitives of the pixel kernels, for NEON. See pixel_x86.h for their contracts.

enum { BLOCKS = 1 };

typedef int32_t ints __attribute__((vector_size(16 * BLOCKS)));

INLINE ints i_blocks(const void *const p[BLOCKS]) { return (ints)vld1q_u8(p[0]); }

INLINE ints i_lane(ints x, const int lane) { return (ints)vdupq_n_s32(x[lane]); }

INLINE void i_store_blocks(void *p, ptrdiff_t stride, ints x) {
  (void)stride;
  vst1q_u8(p, (uint8x16_t)x);
}

INLINE ints i_from_bytes(const uint8_t *p) {
  uint32_t four;
  memcpy(&four, p, sizeof four);
  return (ints)vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(four))));
}

INLINE ints i_halves_from_bytes(const uint8_t *p) { return (ints)vmovl_u8(vld1_u8(p)); }

INLINE ints i_shuffle(ints x, const int8_t order[16]) {
  return (ints)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)vld1q_s8(order));
}

INLINE ints i_dot(ints a, ints b) {
  const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
  return (ints)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

INLINE ints i_shift(ints x, int32_t count) { return (ints)vshlq_s32((int32x4_t)x, vdupq_n_s32(-count)); }

INLINE ints i_clamp(ints x, int32_t low, int32_t high) {
  return (ints)vminq_s32(vmaxq_s32((int32x4_t)x, vdupq_n_s32(low)), vdupq_n_s32(high));
}

INLINE ints i_pack(ints a, ints b, ints c, ints d) {
  const int16x8_t ab = vqmovn_high_s32(vqmovn_s32((int32x4_t)a), (int32x4_t)b);
  const int16x8_t cd = vqmovn_high_s32(vqmovn_s32((int32x4_t)c), (int32x4_t)d);
  return (ints)vqmovun_high_s16(vqmovun_s16(ab), cd);
}

INLINE ints i_in_order(ints x) { return x; }
