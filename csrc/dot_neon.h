// The integer primitives for NEON. See dot_avx2.h for their contracts.

// GCC's assembler is told of a newer instruction by NEWER, and Clang's by the attribute of the function that holds it.
// The rest of the backend stays ARMv8.0.
#if __clang_major__ >= 12
enum { DOTS = 1 << THOLE_DOT_SIGNED | 1 << THOLE_DOT_EIGHTS };
#define NEWER
#define SIGNED_TARGET __attribute__((target("dotprod")))
#define EIGHTS_TARGET __attribute__((target("i8mm")))
#elif __GNUC__ >= 10
enum { DOTS = 1 << THOLE_DOT_SIGNED | 1 << THOLE_DOT_EIGHTS };
#define NEWER ".arch armv8.2-a+dotprod+i8mm\n\t"
#else
enum { DOTS = 0 };
#define NEWER "// "
#endif

#define DOT_ROWS(dot, vectors) TILE_ROWS(vectors)

INLINE vec v_add_term(const int dot, vec sum, vec weights, vec x) {
  if (dot == THOLE_NO_DOT) {
    return v_accumulate(sum, weights, x);
  }
  __asm__ volatile(NEWER "sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(weights), "w"(x));
  return sum;
}

// v_add_lane_term is v_add_term with one lane of x in every lane.
INLINE vec v_add_lane_term(const int dot, vec sum, vec weights, vec x, const int lane) {
#define BY_LANE(index)                                                                                  \
  if (lane == index && dot == THOLE_NO_DOT) {                                                           \
    __asm__ volatile("fmla %0.4s, %1.4s, %2.s[" #index "]" : "+w"(sum) : "w"(weights), "w"(x));         \
  } else if (lane == index) {                                                                           \
    __asm__ volatile(NEWER "sdot %0.4s, %1.16b, %2.4b[" #index "]" : "+w"(sum) : "w"(weights), "w"(x)); \
  }
  BY_LANE(0)
  BY_LANE(1)
  BY_LANE(2)
  BY_LANE(3)
#undef BY_LANE
  return sum;
}

// v_add_block adds the 2x2 products of two rows of eight bytes by two columns of eight.
#define HAS_DOT_EIGHTS
INLINE vec v_add_block(vec sum, vec rows, vec columns) {
  __asm__ volatile(NEWER "smmla %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(rows), "w"(columns));
  return sum;
}

INLINE vec v_load_halves(const float *low, const float *high) { return vcombine_f32(vld1_f32(low), vld1_f32(high)); }

// v_halves joins the lower or the upper halves of two vectors.
INLINE vec v_halves(vec a, vec b, const bool upper) {
  return upper ? vcombine_f32(vget_high_f32(a), vget_high_f32(b)) : vcombine_f32(vget_low_f32(a), vget_low_f32(b));
}

INLINE vec v_mul_ints(vec a, vec b) { return vreinterpretq_f32_u32(vmulq_u32(as_bits(a), as_bits(b))); }
INLINE vec v_from_ints(vec x) { return vcvtq_f32_s32(vreinterpretq_s32_f32(x)); }

INLINE void v_store_low_bytes(uint8_t *p, vec x) {
  const uint8x8_t bytes = vqtbl1_u8(vreinterpretq_u8_f32(x), vcreate_u8(0x0c080400));
  const uint32_t four = vget_lane_u32(vreinterpret_u32_u8(bytes), 0);
  memcpy(p, &four, sizeof four);
}

INLINE vec v_load_low_bytes(const uint8_t *p) {
  uint32_t four;
  memcpy(&four, p, sizeof four);
  return vreinterpretq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(four)))));
}

INLINE vec v_to_ints(vec x) {
  return v_select(vcaltq_f32(x, v_set(0x1p31f)), vreinterpretq_f32_s32(vcvtq_s32_f32(x)), v_set_bits(INT32_MIN));
}
