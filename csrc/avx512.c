//go:build cgo && !purego && amd64

#include "prelude.h"

#ifndef THOLE_SIMDE
#include <immintrin.h>
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,avx2,fma"))), \
                             apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx512vl,avx512bw,avx2,fma")
#endif
#endif

#include "vec_avx512.h"

#include "dot_avx512.h"

#include "bodies.h"

#if defined(__clang__) && !defined(THOLE_SIMDE)
#pragma clang attribute pop
#endif

const struct thole_backend thole_avx512 = THOLE_BACKEND;
