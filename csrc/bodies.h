// The kernels, written once over a backend's vector header. Each group builds on those above it.

#include "vec_derived.h"

#include "elementary.h"
#include "epilogue.h"
#include "move.h"

#include "pack.h"
#include "reduce.h"

#include "arg.h"
#include "cast.h"
#include "depthwise.h"
#include "elementwise.h"
#include "gemm.h"
#include "normalize.h"
#include "pixel.h"
#include "pool.h"
#include "winograd.h"

#include "dct.h"
#include "integer.h"
#include "paired.h"
#ifdef HAS_FOLDING
#include "folded.h"
#endif

#define THOLE_KERNEL_ENTRY(name, args) .name = name,
#define THOLE_BACKEND                                                                                     \
  {                                                                                                       \
    .lanes = LANES, .panel_vectors = PANEL_VECTORS, .max_panel_vectors = MAX_PANEL_VECTORS, .dots = DOTS, \
    THOLE_KERNELS(THOLE_KERNEL_ENTRY)                                                                     \
  }
