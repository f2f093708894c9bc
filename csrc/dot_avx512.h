// The integer primitives for AVX-512. See dot_avx2.h for their contracts.

#if __GNUC__ >= 8 || defined(__clang__)
enum { DOTS = 1 << THOLE_DOT_MIXED };
#else
enum { DOTS = 0 };
#endif

#define DOT_ROWS(dot, vectors) TILE_ROWS(vectors)

INLINE __m512i as_ints(vec x) { return _mm512_castps_si512(x); }

INLINE vec v_add_term(const int dot, vec sum, vec weights, vec x) {
  if (dot == THOLE_NO_DOT || !DOTS) {
    return v_accumulate(sum, weights, x);
  }
#ifdef THOLE_SIMDE
  sum = add_byte_products(sum, x, weights);
#else
  __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(weights));
#endif
  return sum;
}

INLINE vec v_mul_ints(vec a, vec b) { return _mm512_castsi512_ps(_mm512_mullo_epi32(as_ints(a), as_ints(b))); }
INLINE vec v_from_ints(vec x) { return _mm512_cvtepi32_ps(as_ints(x)); }
INLINE void v_store_low_bytes(uint8_t *p, vec x) { _mm_storeu_si128((void *)p, _mm512_cvtepi32_epi8(as_ints(x))); }
INLINE vec v_load_low_bytes(const uint8_t *p) {
  return _mm512_castsi512_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)p)));
}
INLINE vec v_to_ints(vec x) { return _mm512_castsi512_ps(_mm512_cvttps_epi32(x)); }
