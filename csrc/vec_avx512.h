// The vector primitives for AVX-512. See vec_avx2.h for their contracts.

#include "vec_x86.h"

typedef __m512 vec;
typedef __mmask16 mask;

enum { LANES = 16, CHEAP_MASKS = 1, PANEL_VECTORS = 4, MAX_PANEL_VECTORS = 4, DEPTHWISE_TILE = 10 };

#define TILE_ROWS(vectors) ((vectors) == 4 ? 6 : 8)
#define PAIRED_ROWS(vectors) ((vectors) == 4 ? 5 : 6)

INLINE vec v_set(float x) { return _mm512_set1_ps(x); }
INLINE vec v_set_bits(int32_t bits) { return _mm512_castsi512_ps(_mm512_set1_epi32(bits)); }
INLINE vec v_load(const float *p) { return _mm512_loadu_ps(p); }
INLINE void v_store(float *p, vec x) { _mm512_storeu_ps(p, x); }

INLINE mask m_first(ptrdiff_t n) { return (mask)((1u << n) - 1); }
INLINE vec v_load_n(const float *p, ptrdiff_t n) { return _mm512_maskz_loadu_ps(m_first(n), p); }
INLINE void v_store_n(float *p, vec x, ptrdiff_t n) { _mm512_mask_storeu_ps(p, m_first(n), x); }

INLINE vec v_add(vec a, vec b) { return _mm512_add_ps(a, b); }
INLINE vec v_sub(vec a, vec b) { return _mm512_sub_ps(a, b); }
INLINE vec v_mul(vec a, vec b) { return _mm512_mul_ps(a, b); }
INLINE vec v_div(vec a, vec b) { return _mm512_div_ps(a, b); }
INLINE vec v_sqrt(vec x) { return _mm512_sqrt_ps(x); }
INLINE vec v_fma(vec a, vec b, vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vec v_accumulate(vec sum, vec a, vec b) {
#ifdef THOLE_SIMDE
  sum = v_fma(a, b, sum);
#else
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#endif
  return sum;
}
INLINE void free_registers(void) {}
INLINE vec v_round(vec x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
INLINE vec v_truncate(vec x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC); }
INLINE vec v_and(vec a, vec b) { return _mm512_and_ps(a, b); }
INLINE vec v_xor(vec a, vec b) { return _mm512_xor_ps(a, b); }
INLINE vec v_to_exponent(vec x) { return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(x), 23)); }

INLINE vec v_max(vec a, vec b) { return _mm512_max_ps(a, b); }
INLINE vec v_min(vec a, vec b) { return _mm512_min_ps(a, b); }
INLINE vec v_at_least(vec x, vec bound) { return _mm512_max_ps(bound, x); }
INLINE vec v_at_most(vec x, vec bound) { return _mm512_min_ps(bound, x); }

INLINE vec v_unit(vec x) { return v_min(v_max(x, v_set(0)), v_set(1)); }

INLINE mask m_greater(vec a, vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ); }
INLINE mask m_equal(vec a, vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
INLINE unsigned m_bits(mask m) { return m; }
INLINE vec v_select(mask m, vec yes, vec no) { return _mm512_mask_blend_ps(m, no, yes); }

INLINE vec v_swap(vec x, const int distance) {
  return distance == 8   ? _mm512_shuffle_f32x4(x, x, 0x4e)
         : distance == 4 ? _mm512_shuffle_f32x4(x, x, 0xb1)
         : distance == 2 ? _mm512_permute_ps(x, 0x4e)
                         : _mm512_permute_ps(x, 0xb1);
}
INLINE float v_first(vec x) { return _mm_cvtss_f32(_mm512_castps512_ps128(x)); }

INLINE vec v_repeat(const float *p, const int count) {
  return count == 2 ? _mm512_castpd_ps(_mm512_set1_pd(load_pair(p))) : _mm512_broadcast_f32x4(_mm_loadu_ps(p));
}

INLINE vec v_alternate(vec a, vec b, const bool odd) {
  return _mm512_permutex2var_ps(a,
                                odd ? _mm512_set_epi32(31, 29, 27, 25, 23, 21, 19, 17, 15, 13, 11, 9, 7, 5, 3, 1)
                                    : _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0),
                                b);
}

INLINE vec v_zip(vec a, vec b, const bool upper) {
  return _mm512_permutex2var_ps(a,
                                upper ? _mm512_set_epi32(31, 15, 30, 14, 29, 13, 28, 12, 27, 11, 26, 10, 25, 9, 24, 8)
                                      : _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0),
                                b);
}
