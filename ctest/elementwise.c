#include "trial.h"

void test_apply(const struct thole_backend *backend, ptrdiff_t cols) {
  struct thole_apply a = {.rows = between(1, 5), .cols = cols};
  a.dst_row = stride_for(cols), a.src_row = stride_for(cols);
  const ptrdiff_t dst_len = reach(a.rows, a.dst_row) + cols, src_len = reach(a.rows, a.src_row) + cols;
  float *src = input(src_len);
  EACH(i, src_len) { src[i] = one_in(50) ? NAN : src[i] * between(1, one_in(8) ? 120 : 6); }
  a.src = src, a.dst = output(dst_len), a.epilogue = draw_epilogue(cols, dst_len, false);
  if (a.epilogue.activation.kind >= THOLE_SIN && !a.epilogue.bias && !a.epilogue.residual) {
    EACH(i, src_len) { src[i] = one_in(4) ? ldexpf(src[i], (int)between(10, 127)) : src[i]; }
  }
  backend->apply(&a);
  EACH(i, a.rows) EACH(j, cols) { expect_finished(a.dst, i * a.dst_row + j, src[i * a.src_row + j], &a.epilogue, j); }
}

static float combined(enum thole_binary_op op, float a, float b) {
  switch (op) {
    case THOLE_ADD:
      return a + b;
    case THOLE_SUB:
      return a - b;
    case THOLE_MUL:
      return a * b;
    case THOLE_DIV:
      return a / b;
    case THOLE_MAX:
      return a > b ? a : b;
    case THOLE_MIN:
      return a < b ? a : b;
  }
  fail("operation %d has no reference", op);
}

void test_binary(const struct thole_backend *backend, ptrdiff_t cols) {
  struct thole_binary b = {.cols = cols, .op = (int32_t)between(THOLE_ADD, THOLE_MIN)};
  b.rows = between(1, 4), b.dst_row = stride_for(cols);
  b.a_col = between(0, 1), b.a_row = between(0, cols + 3), b.b_col = between(0, 1), b.b_row = between(0, cols + 3);
  b.a = rough_input(reach(b.rows, b.a_row) + reach(cols, b.a_col) + 1);
  b.b = rough_input(reach(b.rows, b.b_row) + reach(cols, b.b_col) + 1);
  b.dst = output(reach(b.rows, b.dst_row) + cols);
  backend->binary(&b);
  EACH(i, b.rows) EACH(j, cols) {
    const float want = combined(b.op, b.a[i * b.a_row + j * b.a_col], b.b[i * b.b_row + j * b.b_col]);
    expect_within(b.dst + i * b.dst_row + j, want, 0);
  }
}

static double logistic(double x) { return 1 / (1 + exp(-x)); }

void test_lstm_cell(const struct thole_backend *backend, ptrdiff_t size) {
  struct thole_lstm_cell l = {.rows = between(1, 3), .size = size};
  l.hidden_row = stride_for(size), l.gates = rough_input(4 * l.rows * size);
  l.hidden = output(reach(l.rows, l.hidden_row) + size), l.cell = output(l.rows * size);
  const float *before = input(l.rows * size);
  memcpy(l.cell, before, l.rows * size * sizeof *before);
  backend->lstm_cell(&l);
  EACH(i, l.rows) EACH(j, size) {
    const float *gate = l.gates + 4 * i * size + j;
    const double cell = logistic(gate[size]) * before[i * size + j] + logistic(gate[0]) * tanh(gate[2 * size]);
    expect(l.cell + i * size + j, cell);
    expect(l.hidden + i * l.hidden_row + j, logistic(gate[3 * size]) * tanh(cell));
  }
}

// A long double holds every element exactly.
static long double element(const uint8_t *data, int type, ptrdiff_t i) {
  switch (type) {
    case THOLE_FLOAT32:
      return ((const float *)data)[i];
    case THOLE_INT64:
      return ((const int64_t *)data)[i];
    case THOLE_INT32:
      return ((const int32_t *)data)[i];
    default:
      return type == THOLE_INT8 ? (int8_t)data[i] : data[i];
  }
}

void test_cast(const struct thole_backend *backend, ptrdiff_t count) {
  static const ptrdiff_t sizes[] = {1, 1, 1, 4, 4, 8};
  struct thole_cast c = {.count = count, .to = (int32_t)between(THOLE_BOOL, THOLE_INT64)};
  c.from = (int32_t)between(THOLE_UINT8, THOLE_INT64);
  c.src = allocate(count * sizes[c.from]), c.dst = allocate(count * sizes[c.to]);
  backend->cast(&c);
  EACH(i, count) {
    const long double x = element(c.src, c.from, i), got = element(c.dst, c.to, i);
    const long double limit = c.to == THOLE_INT64 || c.from != THOLE_FLOAT32 ? 0x1p63L : 0x1p31L;
    const int64_t whole = (int64_t)(fabsl(x) < limit ? x : -limit);
    const long double want[] = {x != 0, (uint8_t)whole, (int8_t)whole, (int32_t)whole, (float)x, whole};
    if (got != want[c.to] && !(isnan(got) && isnan(x))) {
      fail("%Lg of type %d became %Lg of type %d", x, c.from, got, c.to);
    }
  }
}
