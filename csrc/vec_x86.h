// What the AVX2 and AVX-512 vector headers share.

// Denormals can cost a hundred cycles an operation, so kernels that accumulate flush them to zero,
// as Paddle does. Goroutines move between threads, so each call restores the mode that it found.
typedef unsigned float_mode;

INLINE float_mode flush_denormals(void) {
  const float_mode flush_and_treat_as_zero = 0x8040, saved = _mm_getcsr();
  _mm_setcsr(saved | flush_and_treat_as_zero);
  return saved;
}

INLINE void restore_mode(float_mode saved) { _mm_setcsr(saved); }

#ifdef __x86_64__
#define HAS_STRING_STORE
// store_words writes whole cache lines without first reading them, which vector stores cannot. It is slow to start.
INLINE void store_words(void *dst, uint64_t word, size_t count) {
  __asm__ volatile("rep stosq" : "+D"(dst), "+c"(count) : "a"(word) : "memory");
}
#endif

#define HAS_FOLDING
INLINE double load_pair(const float *p) {
  double pair;
  memcpy(&pair, p, sizeof pair);
  return pair;
}

enum { TRANSPOSE_BLOCK = 8 };

// Loading halves from two rows does the crossing of 128-bit lanes, which is the slow shuffle.
INLINE void transpose_block(float *dst, ptrdiff_t dst_row, const float *src, ptrdiff_t src_row) {
  UNROLL for (int half = 0; half < 8; half += 4) {
    __m256 r[4];
    UNROLL for (int i = 0; i < 4; i++) {
      r[i] = _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(src + i * src_row + half)),
                                  _mm_loadu_ps(src + (i + 4) * src_row + half), 1);
    }
    __m256 low01 = _mm256_unpacklo_ps(r[0], r[1]), high01 = _mm256_unpackhi_ps(r[0], r[1]);
    __m256 low23 = _mm256_unpacklo_ps(r[2], r[3]), high23 = _mm256_unpackhi_ps(r[2], r[3]);
    _mm256_storeu_ps(dst + (half + 0) * dst_row, _mm256_shuffle_ps(low01, low23, 0x44));
    _mm256_storeu_ps(dst + (half + 1) * dst_row, _mm256_shuffle_ps(low01, low23, 0xee));
    _mm256_storeu_ps(dst + (half + 2) * dst_row, _mm256_shuffle_ps(high01, high23, 0x44));
    _mm256_storeu_ps(dst + (half + 3) * dst_row, _mm256_shuffle_ps(high01, high23, 0xee));
  }
}
