// The vector primitives for 64-bit NEON. See vec_avx2.h for their contracts.

typedef float32x4_t vec;
typedef uint32x4_t mask;

enum { LANES = 4, CHEAP_MASKS = 0, PANEL_VECTORS = 4, MAX_PANEL_VECTORS = 4, DEPTHWISE_TILE = 10, TRANSPOSE_BLOCK = 4 };

#define TILE_ROWS(vectors) ((vectors) <= 2 ? 8 : 6)
#define PAIRED_ROWS(vectors) 1

INLINE vec v_set(float x) { return vdupq_n_f32(x); }
INLINE vec v_set_bits(int32_t bits) { return vreinterpretq_f32_s32(vdupq_n_s32(bits)); }
INLINE vec v_load(const float *p) { return vld1q_f32(p); }
INLINE void v_store(float *p, vec x) { vst1q_f32(p, x); }

#define MAY_RUN_IN_ORDER
// A core that runs in order stalls on a load unless other work lies between it and its use. v_load_early keeps the
// compiler from moving the load, or from pairing it with the next one.
INLINE vec v_load_early(const float *p) {
  const vec x = v_load(p);
  __asm__ volatile("" ::: "memory");
  return x;
}

// v_load_at is v_load_early at an offset in bytes, which takes no instruction to add.
INLINE vec v_load_at(const float *p, ptrdiff_t bytes) {
  vec x;
  __asm__ volatile("ldr %q0, [%1, %2]" : "=w"(x) : "r"(p), "r"(bytes) : "memory");
  return x;
}

// add_here keeps its place among the loads and the multiply-adds.
INLINE ptrdiff_t add_here(ptrdiff_t x, ptrdiff_t y) {
  __asm__ volatile("add %0, %0, %1" : "+r"(x) : "r"(y));
  return x;
}

INLINE mask m_first(ptrdiff_t n) { return vcltq_u32((uint32x4_t){0, 1, 2, 3}, vdupq_n_u32((uint32_t)n)); }

INLINE vec v_load_n(const float *p, ptrdiff_t n) {
  if (n == LANES) {
    return v_load(p);
  }
  if (n == 1) {
    return vld1q_lane_f32(p, v_set(0), 0);
  }
  vec pair = vcombine_f32(vld1_f32(p), vdup_n_f32(0));
  return n == 3 ? vld1q_lane_f32(p + 2, pair, 2) : pair;
}

INLINE void v_store_n(float *p, vec x, ptrdiff_t n) {
  if (n == LANES) {
    v_store(p, x);
  } else if (n == 1) {
    vst1q_lane_f32(p, x, 0);
  } else {
    vst1_f32(p, vget_low_f32(x));
    if (n == 3) {
      vst1q_lane_f32(p + 2, x, 2);
    }
  }
}

INLINE vec v_add(vec a, vec b) { return vaddq_f32(a, b); }
INLINE vec v_sub(vec a, vec b) { return vsubq_f32(a, b); }
INLINE vec v_mul(vec a, vec b) { return vmulq_f32(a, b); }
INLINE vec v_div(vec a, vec b) { return vdivq_f32(a, b); }
INLINE vec v_sqrt(vec x) { return vsqrtq_f32(x); }
INLINE vec v_fma(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
INLINE vec v_accumulate(vec sum, vec a, vec b) {
  __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
}
INLINE void free_registers(void) {}
INLINE vec v_round(vec x) { return vrndnq_f32(x); }
INLINE vec v_truncate(vec x) { return vrndq_f32(x); }
INLINE mask as_bits(vec x) { return vreinterpretq_u32_f32(x); }
INLINE vec v_and(vec a, vec b) { return vreinterpretq_f32_u32(vandq_u32(as_bits(a), as_bits(b))); }
INLINE vec v_xor(vec a, vec b) { return vreinterpretq_f32_u32(veorq_u32(as_bits(a), as_bits(b))); }
INLINE vec v_to_exponent(vec x) { return vreinterpretq_f32_u32(vshlq_n_u32(as_bits(x), 23)); }

// A backend with this multiplies by a lane, and so loads four elements of A at a time in GEMM.
#define HAS_LANE_FMA

INLINE mask m_greater(vec a, vec b) { return vcgtq_f32(a, b); }
INLINE mask m_equal(vec a, vec b) { return vceqq_f32(a, b); }
INLINE unsigned m_bits(mask m) { return vaddvq_u32(vandq_u32(m, (uint32x4_t){1, 2, 4, 8})); }
INLINE vec v_select(mask m, vec yes, vec no) { return vbslq_f32(m, yes, no); }

// NEON's own maximum and minimum return NaN for a NaN on either side.
INLINE vec v_max(vec a, vec b) { return v_select(m_greater(a, b), a, b); }
INLINE vec v_min(vec a, vec b) { return v_select(m_greater(b, a), a, b); }
INLINE vec v_at_least(vec x, vec bound) { return vmaxq_f32(x, bound); }
INLINE vec v_at_most(vec x, vec bound) { return vminq_f32(x, bound); }

INLINE vec v_unit(vec x) { return v_at_most(v_at_least(x, v_set(0)), v_set(1)); }

INLINE vec v_swap(vec x, const int distance) { return distance == 2 ? vextq_f32(x, x, 2) : vrev64q_f32(x); }
INLINE float v_first(vec x) { return vgetq_lane_f32(x, 0); }

INLINE vec v_alternate(vec a, vec b, const bool odd) { return odd ? vuzp2q_f32(a, b) : vuzp1q_f32(a, b); }
INLINE vec v_zip(vec a, vec b, const bool upper) { return upper ? vzip2q_f32(a, b) : vzip1q_f32(a, b); }

// 64-bit ARM cores handle denormals at full speed.
typedef int float_mode;
INLINE float_mode flush_denormals(void) { return 0; }
INLINE void restore_mode(float_mode saved) { (void)saved; }

INLINE void transpose_block(float *dst, ptrdiff_t dst_row, const float *src, ptrdiff_t src_row) {
  float32x4x2_t even = vzipq_f32(v_load(src), v_load(src + 2 * src_row));
  float32x4x2_t odd = vzipq_f32(v_load(src + src_row), v_load(src + 3 * src_row));
  UNROLL for (int half = 0; half < 2; half++) {
    float32x4x2_t rows = vzipq_f32(even.val[half], odd.val[half]);
    v_store(dst + 2 * half * dst_row, rows.val[0]);
    v_store(dst + (2 * half + 1) * dst_row, rows.val[1]);
  }
}
