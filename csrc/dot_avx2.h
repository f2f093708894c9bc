// The integer primitives for AVX2. This header documents them for all backends. A vec holds 32-bit integers here.
// An instruction that the backend's CPUs may lack is written out, so that the compiler never uses it by itself.

// DOTS has a bit for each enum thole_dot in this build.
#if __GNUC__ >= 11 || __clang_major__ >= 12
enum { DOTS = 1 << THOLE_DOT_SIGNED | 1 << THOLE_DOT_MIXED };
#else
enum { DOTS = 1 << THOLE_DOT_SIGNED };
#endif

// The height of the integer tile for a panel so many vectors wide.
#define DOT_ROWS(dot, vectors) ((dot) == THOLE_DOT_MIXED ? TILE_ROWS(vectors) : (vectors) == 1 ? 6 : 9 / (vectors))

INLINE __m256i as_ints(vec x) { return _mm256_castps_si256(x); }

// v_add_term is v_accumulate without a dot, and otherwise adds the four products of bytes in each lane.
INLINE vec v_add_term(const int dot, vec sum, vec weights, vec x) {
  if (dot == THOLE_NO_DOT) {
    return v_accumulate(sum, weights, x);
  }
  if (dot == THOLE_DOT_MIXED && DOTS >> THOLE_DOT_MIXED & 1) {
    __asm__ volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(x), "x"(weights));
    return sum;
  }
  // With the sign of x moved to the weight, two products come to at most 2*128*127, which does not saturate.
  const __m256i pairs =
      _mm256_maddubs_epi16(_mm256_abs_epi8(as_ints(x)), _mm256_sign_epi8(as_ints(weights), as_ints(x)));
  __asm__ volatile("vpaddd %1, %0, %0" : "+x"(sum) : "x"(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))));
  return sum;
}

INLINE vec v_mul_ints(vec a, vec b) { return _mm256_castsi256_ps(_mm256_mullo_epi32(as_ints(a), as_ints(b))); }
INLINE vec v_from_ints(vec x) { return _mm256_cvtepi32_ps(as_ints(x)); }

// v_store_low_bytes stores the lowest byte of each lane.
INLINE void v_store_low_bytes(uint8_t *p, vec x) {
  const __m256i fours = _mm256_shuffle_epi8(as_ints(x), _mm256_set1_epi32(0x0c080400));
  _mm_storeu_si64(p, _mm_unpacklo_epi32(_mm256_castsi256_si128(fours), _mm256_extracti128_si256(fours, 1)));
}

// v_load_low_bytes loads an unsigned byte for each lane.
INLINE vec v_load_low_bytes(const uint8_t *p) { return _mm256_castsi256_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(p))); }

// v_to_ints truncates. NaN and numbers out of range become INT32_MIN.
INLINE vec v_to_ints(vec x) { return _mm256_castsi256_ps(_mm256_cvttps_epi32(x)); }
