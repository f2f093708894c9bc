//go:build cgo && !purego && arm64

#include "prelude.h"

#include <arm_neon.h>

#include "vec_neon.h"

#include "dot_neon.h"

#include "bodies.h"

const struct thole_backend thole_neon = THOLE_BACKEND;
