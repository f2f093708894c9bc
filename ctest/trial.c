#include "trial.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const float untouched = 12345.5f;

static struct {
  const char *kernel;
  ptrdiff_t width;
  int round;
  uint64_t random;
  struct buffer {
    void *data;
    ptrdiff_t output_len;
  } buffers[16];
  int buffer_count;
} trial;

void begin_trial(const char *kernel, ptrdiff_t width, int round) {
  trial.kernel = kernel, trial.width = width, trial.round = round;
  trial.random = (uint64_t)width << 32 | (uint64_t)round;
}

void end_trial(void) {
  while (trial.buffer_count > 0) {
    const struct buffer buffer = trial.buffers[--trial.buffer_count];
    EACH(i, buffer.output_len) {
      if (((float *)buffer.data)[i] != untouched) {
        fail("offset %td of an output lies in a gap, and was written", i);
      }
    }
    free(buffer.data);
  }
}

void fail(const char *format, ...) {
  fprintf(stderr, "%s, width %td, round %d: ", trial.kernel, trial.width, trial.round);
  va_list args;
  va_start(args, format);
  vfprintf(stderr, format, args);
  va_end(args);
  fputc('\n', stderr);
  exit(EXIT_FAILURE);
}

// The generator is SplitMix64, which gives unrelated streams from adjacent seeds.
ptrdiff_t between(ptrdiff_t low, ptrdiff_t high) {
  uint64_t bits = trial.random += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return low + (ptrdiff_t)((bits ^ bits >> 31) % (uint64_t)(high - low + 1));
}

// Like Go, it passes NULL for an empty buffer.
static void *track(ptrdiff_t bytes, ptrdiff_t output_len) {
  void *data = bytes > 0 ? malloc((size_t)bytes) : NULL;
  trial.buffers[trial.buffer_count++] = (struct buffer){data, output_len};
  return data;
}

void *allocate(ptrdiff_t bytes) {
  uint8_t *data = track(bytes, 0);
  EACH(i, bytes) { data[i] = (uint8_t)between(0, 255); }
  return data;
}

float *input(ptrdiff_t n) {
  float *data = track(n * sizeof *data, 0);
  EACH(i, n) { data[i] = between(-16, 16) / 16.0f; }
  return data;
}

float *rough_input(ptrdiff_t n) {
  static const float specials[] = {NAN, INFINITY, -INFINITY};
  float *data = input(n);
  while (n > 0 && one_in(2)) {
    const ptrdiff_t at = between(0, n - 1);
    data[at] = specials[between(0, 2)];
  }
  return data;
}

float *output(ptrdiff_t n) {
  float *data = track(n * sizeof *data, n);
  EACH(i, n) { data[i] = untouched; }
  return data;
}

void expect_within(float *got, double want, double slack) {
  const bool right = isnan(want) ? isnan(*got) : isinf((float)want) ? *got == (float)want : fabs(*got - want) <= slack;
  if (!right) {
    fail("got %.9g, want %.9g", *got, want);
  }
  *got = untouched;
}

struct thole_epilogue draw_epilogue(ptrdiff_t cols, ptrdiff_t output_len, bool only_cheap) {
  static const int32_t cheap[] = {THOLE_IDENTITY, THOLE_CLAMP, THOLE_HARD_SWISH};
  struct thole_epilogue e = {0};
  e.activation.kind = only_cheap ? cheap[between(0, 2)] : (int32_t)between(THOLE_IDENTITY, THOLE_COS);
  e.activation.low = -3, e.activation.high = 5;
  e.activation.alpha = one_in(2) ? 0.25f : -0.5f;
  e.activation.beta = e.activation.kind == THOLE_CLAMP && one_in(2) ? INFINITY : 0.75f;
  e.bias = one_in(2) ? input(cols) : NULL;
  e.residual = one_in(3) ? input(output_len) : NULL;
  if (one_in(3)) {
    e.scale = input(cols), e.shift = input(cols);
  }
  return e;
}

static double clamp(double x, double low, double high) { return x < low ? low : x > high ? high : x; }

static double activate(const struct thole_epilogue *e, double x) {
  const double line = e->activation.alpha * x + e->activation.beta, root_2_over_pi = sqrt(2 / acos(-1));
  switch ((enum thole_activation_kind)e->activation.kind) {
    case THOLE_IDENTITY:
      return x;
    case THOLE_CLAMP:
      return clamp(x, e->activation.alpha, e->activation.beta);
    case THOLE_HARD_SIGMOID:
      return clamp(line, 0, 1);
    case THOLE_HARD_SWISH:
      return x * clamp(line, 0, 1);
    case THOLE_LEAKY_RELU:
      return x > 0 ? x : e->activation.alpha * x;
    case THOLE_AFFINE:
      return line;
    case THOLE_SIGMOID:
      return 1 / (1 + exp(-x));
    case THOLE_SWISH:
      return x / (1 + exp(-e->activation.alpha * x));
    case THOLE_TANH:
      return tanh(x);
    case THOLE_GELU:
      return x * erfc(-x / sqrt(2)) / 2;
    case THOLE_GELU_TANH:
      return x * (1 + tanh(root_2_over_pi * (x + 0.044715 * x * x * x))) / 2;
    case THOLE_ERF:
      return erf(x);
    case THOLE_EXP:
      return exp(x);
    case THOLE_SQRT:
      return sqrt(x);
    case THOLE_LOG:
      return log(x);
    case THOLE_SIN:
      return sin(x);
    case THOLE_COS:
      return cos(x);
    case THOLE_ABS:
      return fabs(x);
    case THOLE_ROUND_EVEN:
      return nearbyint(x);
    case THOLE_ROUND_AWAY:
      return round(x);
    case THOLE_GRID_AWAY:
      return clamp(round((float)x * e->activation.alpha), e->activation.low, e->activation.high) * e->activation.beta;
    case THOLE_GRID_EVEN:
      return clamp(nearbyint((float)x / e->activation.alpha), e->activation.low, e->activation.high) *
             e->activation.beta;
  }
  fail("activation %d has no reference", e->activation.kind);
}

void expect_finished(float *dst, ptrdiff_t offset, double sum, const struct thole_epilogue *e, ptrdiff_t col) {
  double want = activate(e, sum + (e->bias ? e->bias[col] : 0) + (e->residual ? e->residual[offset] : 0));
  double slack = 1e-6 + 1e-5 * fabs(want);
  if (e->scale) {
    want = (isinf((float)want) ? (float)want : want) * e->scale[col] + e->shift[col];
    slack += 1e-6;
  }
  expect_within(dst + offset, want, slack);
}
