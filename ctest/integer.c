#include "trial.h"

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

static bool has_dot(const struct thole_backend *backend, int dot) {
  if (!(backend->dots >> dot & 1)) {
    return false;
  }
#ifdef __x86_64__
#ifdef THOLE_SIMDE
  if (backend->lanes == 16) {
    return true;
  }
#endif
  // AVX-512 VNNI is in leaf 7.0, and AVX-VNNI in leaf 7.1.
  unsigned eax, ebx, ecx, edx;
  __cpuid_count(7, backend->lanes == 8, eax, ebx, ecx, edx);
  return dot == THOLE_DOT_SIGNED || (backend->lanes == 8 ? eax >> 4 : ecx >> 11) & 1;
#else
  return dot == THOLE_DOT_SIGNED ? getauxval(AT_HWCAP) & HWCAP_ASIMDDP : getauxval(AT_HWCAP2) & HWCAP2_I8MM;
#endif
}

void test_quantize(const struct thole_backend *backend, ptrdiff_t depth) {
  const ptrdiff_t padded_depth = (depth + 15) / 16 * 16;
  struct thole_quantize q = {.rows = between(1, 20), .depth = depth, .lowest = one_in(2) ? 0 : -128};
  q.src_row = stride_for(depth), q.dst_row = stride_for(padded_depth + 8);
  q.src = input(reach(q.rows, q.src_row) + depth), q.weights = one_in(2) ? input(depth) : NULL;
  q.dst = allocate(reach(q.rows, q.dst_row) + padded_depth + 8);
  backend->quantize(&q);
  EACH(i, q.rows) {
    const uint8_t *row = q.dst + i * q.dst_row;
    float step;
    int32_t zero;
    memcpy(&step, row + padded_depth, 4), memcpy(&zero, row + padded_depth + 4, 4);
    EACH(k, padded_depth) {
      const double want = k < depth ? q.src[i * q.src_row + k] * (q.weights ? q.weights[k] : 1) : 0;
      const double got = (double)((q.lowest ? (int8_t)row[k] : row[k]) - zero) * step;
      if (!(fabs(got - want) <= 0.501 * step && step <= 2.0 / 254)) {
        fail("element (%td, %td) stands for %g, want %g", i, k, got, want);
      }
    }
  }
}

void test_integer_gemm(const struct thole_backend *backend, ptrdiff_t cols) {
  struct thole_integer_gemm g = {.rows = between(1, 20), .cols = cols, .depth = 16 * between(1, 2)};
  g.dot = (int32_t)between(THOLE_DOT_SIGNED, THOLE_DOT_EIGHTS);
  if (!has_dot(backend, g.dot)) {
    return;
  }
  g.a_row = g.depth + 4 * between(2, 3), g.c_row = stride_for(cols);
  const ptrdiff_t c_len = reach(g.rows, g.c_row) + cols, width = padded(backend, cols);
  const ptrdiff_t group = g.dot == THOLE_DOT_EIGHTS ? 8 : 4;
  uint8_t *a = allocate(reach(g.rows, g.a_row) + g.depth + 8);
  int8_t *b = allocate(g.depth * width);
  int32_t *sums = allocate(width * (ptrdiff_t)sizeof *sums);
  const float step = 0x1p-14f;
  const int32_t zero = 3;
  EACH(i, g.rows) { memcpy(a + i * g.a_row + g.depth, &step, 4), memcpy(a + i * g.a_row + g.depth + 4, &zero, 4); }
  EACH(i, g.depth * width) { b[i] = b[i] == -128 ? 0 : b[i]; }
  EACH(j, width) { sums[j] = (int32_t)between(-1000, 1000); }
  g.a = a, g.b = b, g.sums = sums, g.steps = input(width);
  g.c = output(c_len), g.epilogue = draw_epilogue(cols, c_len, true);
  backend->integer_gemm(&g);
  EACH(i, g.rows) EACH(j, cols) {
    int sum = -zero * sums[j];
    EACH(k, g.depth) {
      const uint8_t x = a[i * g.a_row + k];
      const int8_t weight = b[packed_at(backend, g.depth / group, cols, k / group, j) * group + k % group];
      sum += (g.dot == THOLE_DOT_MIXED ? x : (int8_t)x) * weight;
    }
    expect_finished(g.c, i * g.c_row + j, (double)sum * step * g.steps[j], &g.epilogue, j);
  }
}
