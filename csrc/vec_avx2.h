// The vector primitives for AVX2 with FMA. This header documents them for all backends.

#include "vec_x86.h"

typedef __m256 vec;
typedef __m256 mask;

enum {
  LANES = 8,
  // Whether loading and storing some lanes is as fast as all of them.
  CHEAP_MASKS = 0,
  PANEL_VECTORS = 3,
  MAX_PANEL_VECTORS = 4,
  // The outputs that a depthwise tile computes together.
  DEPTHWISE_TILE = 8,
};

// The height of the GEMM tile for a panel so many vectors wide. It is at most 8.
#define TILE_ROWS(vectors) ((vectors) == 1 ? 8 : 12 / (vectors))
// The same for the paired product, at most 6. It is 1 on a backend that is never given one, to keep its code short.
#define PAIRED_ROWS(vectors) 1

INLINE vec v_set(float x) { return _mm256_set1_ps(x); }
INLINE vec v_set_bits(int32_t bits) { return _mm256_castsi256_ps(_mm256_set1_epi32(bits)); }
INLINE vec v_load(const float *p) { return _mm256_loadu_ps(p); }
INLINE void v_store(float *p, vec x) { _mm256_storeu_ps(p, x); }

// m_first selects the lanes below n.
INLINE mask m_first(ptrdiff_t n) {
  return _mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_set1_epi32((int)n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));
}

// The _n forms touch only the first n lanes, from 1 to LANES. A load makes the others zero.
// AVX2's masked moves are avoided: the store is very slow on Zen, and emulators fault on the load.
INLINE __m128 load_under_four(const float *p, ptrdiff_t n) {
  if (!(n & 2)) {
    return n & 1 ? _mm_load_ss(p) : _mm_setzero_ps();
  }
  __m128 pair = _mm_castsi128_ps(_mm_loadu_si64(p));
  return n & 1 ? _mm_movelh_ps(pair, _mm_load_ss(p + 2)) : pair;
}

INLINE vec v_load_n(const float *p, ptrdiff_t n) {
  if (n == LANES) {
    return v_load(p);
  }
  return n & 4 ? _mm256_set_m128(load_under_four(p + 4, n), _mm_loadu_ps(p))
               : _mm256_set_m128(_mm_setzero_ps(), load_under_four(p, n));
}

INLINE void v_store_n(float *p, vec x, ptrdiff_t n) {
  if (n == LANES) {
    v_store(p, x);
    return;
  }
  __m128 rest = _mm256_castps256_ps128(x);
  if (n & 4) {
    _mm_storeu_ps(p, rest);
    p += 4, rest = _mm256_extractf128_ps(x, 1);
  }
  if (n & 2) {
    _mm_storeu_si64(p, _mm_castps_si128(rest));
    p += 2, rest = _mm_movehl_ps(rest, rest);
  }
  if (n & 1) {
    _mm_store_ss(p, rest);
  }
}

INLINE vec v_add(vec a, vec b) { return _mm256_add_ps(a, b); }
INLINE vec v_sub(vec a, vec b) { return _mm256_sub_ps(a, b); }
INLINE vec v_mul(vec a, vec b) { return _mm256_mul_ps(a, b); }
INLINE vec v_div(vec a, vec b) { return _mm256_div_ps(a, b); }
INLINE vec v_sqrt(vec x) { return _mm256_sqrt_ps(x); }
// a*b + c, rounded once.
INLINE vec v_fma(vec a, vec b, vec c) { return _mm256_fmadd_ps(a, b, c); }
// v_accumulate is v_fma into the register that holds sum. Left to themselves, compilers reorder and
// rename the chains of an unrolled tile until it no longer fits the registers.
INLINE vec v_accumulate(vec sum, vec a, vec b) {
  __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
  return sum;
}
// free_registers keeps a tile's sums out of the last four registers, which its operands need.
// Without it GCC moves sums about, and through the stack, in the inner loop.
INLINE void free_registers(void) { __asm__ volatile("" ::: "xmm12", "xmm13", "xmm14", "xmm15"); }

INLINE vec v_round(vec x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }
INLINE vec v_truncate(vec x) { return _mm256_round_ps(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC); }
INLINE vec v_and(vec a, vec b) { return _mm256_and_ps(a, b); }
INLINE vec v_xor(vec a, vec b) { return _mm256_xor_ps(a, b); }
// v_to_exponent moves the low nine bits of each lane to the sign and exponent.
INLINE vec v_to_exponent(vec x) { return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(x), 23)); }

// a > b ? a : b, and a < b ? a : b. So a NaN in a is passed over.
INLINE vec v_max(vec a, vec b) { return _mm256_max_ps(a, b); }
INLINE vec v_min(vec a, vec b) { return _mm256_min_ps(a, b); }
// These keep a NaN in x. The bound is not NaN.
INLINE vec v_at_least(vec x, vec bound) { return _mm256_max_ps(bound, x); }
INLINE vec v_at_most(vec x, vec bound) { return _mm256_min_ps(bound, x); }

// v_unit clamps to [0, 1], and may make anything of a NaN. Its bounds stay in memory, and out of a tile's registers.
INLINE vec v_unit(vec x) {
  static const vec zero = {0}, one = {1, 1, 1, 1, 1, 1, 1, 1};
  __asm__("vmaxps %1, %0, %0\n\tvminps %2, %0, %0" : "+x"(x) : "m"(zero), "m"(one));
  return x;
}

INLINE mask m_greater(vec a, vec b) { return _mm256_cmp_ps(a, b, _CMP_GT_OQ); }
INLINE mask m_equal(vec a, vec b) { return _mm256_cmp_ps(a, b, _CMP_EQ_OQ); }
// m_bits has bit i set if lane i is selected.
INLINE unsigned m_bits(mask m) { return (unsigned)_mm256_movemask_ps(m); }
INLINE vec v_select(mask m, vec yes, vec no) { return _mm256_blendv_ps(no, yes, m); }

// v_swap exchanges the lanes whose indices differ by distance, a power of two below LANES.
INLINE vec v_swap(vec x, const int distance) {
  return distance == 4   ? _mm256_permute2f128_ps(x, x, 1)
         : distance == 2 ? _mm256_permute_ps(x, 0x4e)
                         : _mm256_permute_ps(x, 0xb1);
}
INLINE float v_first(vec x) { return _mm256_cvtss_f32(x); }

// v_repeat fills a vector with copies of count floats, which is 2 or 4.
INLINE vec v_repeat(const float *p, const int count) {
  if (count == 2) {
    return _mm256_castpd_ps(_mm256_set1_pd(load_pair(p)));
  }
  return _mm256_broadcast_ps((const __m128 *)(const void *)p);
}

// v_alternate has the even or the odd lanes of a, and then those of b.
INLINE vec v_alternate(vec a, vec b, const bool odd) {
  const vec halves = odd ? _mm256_shuffle_ps(a, b, 0xdd) : _mm256_shuffle_ps(a, b, 0x88);
  return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(halves), 0xd8));
}

// v_zip takes a lane of a and of b in turn, from their lower or their upper halves.
INLINE vec v_zip(vec a, vec b, const bool upper) {
  const vec low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
  return upper ? _mm256_permute2f128_ps(low, high, 0x31) : _mm256_permute2f128_ps(low, high, 0x20);
}
