// Stands in for <immintrin.h> when the avx512 backend is tested on a CPU that lacks it.
#ifndef THOLE_TEST_SIMDE_H
#define THOLE_TEST_SIMDE_H

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE
#include <simde/x86/avx512.h>

// What follows is missing from SIMDe 0.7.4. Masked moves go lane by lane, so that AddressSanitizer
// sees exactly the memory that the instructions touch.
union lanes {
  simde__m512 vector;
  float lane[16];
};

static inline simde__m512 load_masked(simde__mmask16 mask, const float *p) {
  union lanes result;
  for (int i = 0; i < 16; i++) {
    result.lane[i] = mask >> i & 1 ? p[i] : 0;
  }
  return result.vector;
}

static inline void store_masked(float *p, simde__mmask16 mask, simde__m512 x) {
  const union lanes from = {x};
  for (int i = 0; i < 16; i++) {
    if (mask >> i & 1) {
      p[i] = from.lane[i];
    }
  }
}

static inline simde__m512 permute_in_quarters(simde__m512 x, int control) {
  union lanes from = {x}, result;
  for (int i = 0; i < 16; i++) {
    result.lane[i] = from.lane[i / 4 * 4 + (control >> i % 4 * 2 & 3)];
  }
  return result.vector;
}

static inline simde__m512 shuffle_quarters(simde__m512 a, simde__m512 b, int control) {
  union lanes from[] = {{a}, {b}}, result;
  for (int i = 0; i < 16; i++) {
    result.lane[i] = from[i / 8].lane[(control >> i / 4 * 2 & 3) * 4 + i % 4];
  }
  return result.vector;
}

static inline simde__m512 add_byte_products(simde__m512 sum, simde__m512 x, simde__m512 weights) {
  union {
    simde__m512 vector;
    int32_t sums[16];
    uint8_t unsigned_bytes[64];
    int8_t signed_bytes[64];
  } to = {sum}, a = {x}, b = {weights};
  for (int i = 0; i < 64; i++) {
    to.sums[i / 4] += a.unsigned_bytes[i] * b.signed_bytes[i];
  }
  return to.vector;
}

union whole_lanes {
  simde__m512i vector;
  int32_t lane[16];
};

static inline simde__m512 ints_to_floats(simde__m512i x) {
  const union whole_lanes from = {x};
  union lanes result;
  for (int i = 0; i < 16; i++) {
    result.lane[i] = (float)from.lane[i];
  }
  return result.vector;
}

static inline simde__m512i floats_to_ints(simde__m512 x) {
  const union lanes from = {x};
  union whole_lanes result;
  for (int i = 0; i < 16; i++) {
    result.lane[i] = from.lane[i] > -0x1p31f && from.lane[i] < 0x1p31f ? (int32_t)from.lane[i] : INT32_MIN;
  }
  return result.vector;
}

union byte_lanes {
  simde__m128i vector;
  uint8_t lane[16];
};

static inline simde__m512i bytes_to_ints(simde__m128i x) {
  const union byte_lanes from = {x};
  union whole_lanes result;
  for (int i = 0; i < 16; i++) {
    result.lane[i] = from.lane[i];
  }
  return result.vector;
}

static inline simde__m128i ints_to_bytes(simde__m512i x) {
  const union whole_lanes from = {x};
  union byte_lanes result;
  for (int i = 0; i < 16; i++) {
    result.lane[i] = (uint8_t)from.lane[i];
  }
  return result.vector;
}

#undef _mm512_cvtepi32_ps
#undef _mm512_cvttps_epi32
#undef _mm512_cvtepu8_epi32
#undef _mm512_cvtepi32_epi8
#define _mm512_cvtepi32_ps ints_to_floats
#define _mm512_cvttps_epi32 floats_to_ints
#define _mm512_cvtepu8_epi32 bytes_to_ints
#define _mm512_cvtepi32_epi8 ints_to_bytes

#undef _mm512_maskz_loadu_ps
#undef _mm512_mask_storeu_ps
#undef _mm512_permute_ps
#undef _mm512_shuffle_f32x4
#define _mm512_maskz_loadu_ps load_masked
#define _mm512_mask_storeu_ps store_masked
#define _mm512_permute_ps permute_in_quarters
#define _mm512_shuffle_f32x4 shuffle_quarters

// SIMDe's macro shifts its second argument without parenthesising it.
#undef _mm512_roundscale_ps
#define _mm512_roundscale_ps(x, mode) simde_mm512_roundscale_ps(x, (mode))

#endif
