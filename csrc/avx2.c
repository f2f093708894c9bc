//go:build cgo && !purego && amd64

#include "prelude.h"

#ifndef THOLE_SIMDE
#include <immintrin.h>
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif
#endif

#include "vec_avx2.h"

#include "dot_avx2.h"

#include "bodies.h"

#if defined(__clang__) && !defined(THOLE_SIMDE)
#pragma clang attribute pop
#endif

const struct thole_backend thole_avx2 = THOLE_BACKEND;
