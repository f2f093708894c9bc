// The kernels' arguments, and the table through which each backend offers them.
// The Go package internal/kernel defines what each kernel computes, and checks every length first.
// Sizes and strides count elements. A pointer that may be absent is NULL.
#ifndef THOLE_KERNELS_H
#define THOLE_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum thole_activation_kind {
  THOLE_IDENTITY,
  THOLE_CLAMP,
  THOLE_HARD_SIGMOID,
  THOLE_HARD_SWISH,
  THOLE_LEAKY_RELU,
  THOLE_AFFINE,
  THOLE_SIGMOID,
  THOLE_SWISH,
  THOLE_TANH,
  THOLE_GELU,
  THOLE_GELU_TANH,
  THOLE_ERF,
  THOLE_EXP,
  THOLE_SQRT,
  THOLE_ABS,
  THOLE_ROUND_EVEN,
  THOLE_ROUND_AWAY,
};

enum thole_binary_op { THOLE_ADD, THOLE_SUB, THOLE_MUL, THOLE_DIV, THOLE_MAX, THOLE_MIN };

struct thole_epilogue {
  const float *bias, *residual, *scale, *shift;
  int32_t activation;
  float alpha, beta;
};

struct thole_pack {
  float *dst;
  const float *src;
  ptrdiff_t depth, cols, src_row, src_col;
};

struct thole_gemm {
  const float *a, *b;
  float *c;
  const int32_t *taps;
  ptrdiff_t rows, cols, a_row, c_row, tap_count, run, b_depth, b_first, b_ahead;
  ptrdiff_t batch, a_batch, b_batch, c_batch;
  bool accumulate;
  struct thole_epilogue epilogue;
};

struct thole_window {
  ptrdiff_t in_h, in_w, out_h, out_w, channels;
  ptrdiff_t kernel_h, kernel_w, stride_h, stride_w, dilation_h, dilation_w, pad_top, pad_left;
};

struct thole_depthwise {
  float *dst;
  const float *src, *weights;
  struct thole_window window;
  struct thole_epilogue epilogue;
};

struct thole_pool {
  float *dst;
  const float *src;
  struct thole_window window;
  ptrdiff_t count_top, count_bottom, count_left, count_right;
  bool average;
};

struct thole_winograd_input {
  float *dst;
  const float *src;
  ptrdiff_t in_h, in_w, channels, top, left, tiles, dst_point, dst_tile;
};

struct thole_winograd_output {
  float *dst;
  const float *src;
  ptrdiff_t rows, cols, channels, src_point, src_tile, dst_row, dst_pixel;
  struct thole_epilogue epilogue;
};

struct thole_resample {
  float *dst;
  const float *src, *weights;
  const int32_t *index;
  ptrdiff_t count, taps, cols;
};

struct thole_apply {
  float *dst;
  const float *src;
  ptrdiff_t rows, cols, dst_row, src_row;
  struct thole_epilogue epilogue;
};

struct thole_binary {
  float *dst;
  const float *a, *b;
  ptrdiff_t rows, cols, dst_row, a_row, a_col, b_row, b_col;
  int32_t op;
};

struct thole_lines {
  ptrdiff_t count, len, stride;
  bool columns;
};

struct thole_reduce {
  float *dst;
  const float *src;
  struct thole_lines lines;
  int32_t op;
  float scale;
};

struct thole_arg {
  int32_t *dst32;
  int64_t *dst64;
  const float *src;
  struct thole_lines lines;
  bool max;
};

struct thole_softmax {
  float *dst;
  const float *src;
  struct thole_lines lines;
};

struct thole_layer_norm {
  float *dst;
  const float *src, *scale, *shift;
  ptrdiff_t rows, cols;
  float epsilon;
};

struct thole_lstm_cell {
  float *hidden, *cell;
  const float *gates;
  ptrdiff_t rows, size, hidden_row;
};

// The arguments of both copy and transpose.
struct thole_move {
  float *dst;
  const float *src;
  ptrdiff_t rows, cols, dst_row, src_row;
};

struct thole_conj {
  uint8_t *dst;
  const uint8_t *src;
  ptrdiff_t bytes, size;
};

struct thole_fill {
  uint8_t *dst;
  ptrdiff_t bytes;
  uint8_t pattern[16];
};

struct thole_inverse_dct {
  uint8_t *dst;
  const int16_t *src, *quant;
  ptrdiff_t blocks, dst_row;
};

struct thole_upsample {
  uint8_t *dst;
  const uint8_t *near_row, *far_row;
  ptrdiff_t cols;
  uint8_t bias[2];
};

struct thole_ycbcr {
  uint8_t *dst;
  const uint8_t *y, *cb, *cr;
  ptrdiff_t cols;
};

struct thole_filter_row {
  int32_t *dst;
  const uint8_t *src;
  const int32_t *first, *weights;
  ptrdiff_t cols, src_cols, taps;
  uint32_t bias;
  int32_t shift;
  bool clamp;
};

struct thole_blend_rows {
  uint8_t *dst;
  const int32_t *src, *taps, *weights;
  ptrdiff_t cols, tap_count;
  uint32_t bias;
  int32_t term_shift, shift;
};

struct thole_remap {
  uint8_t *dst;
  const uint8_t *src;
  const int32_t *points;
  const int16_t *weights;
  ptrdiff_t cols, src_rows, src_cols, src_row;
};

struct thole_split_pixels {
  float *dst;
  const uint8_t *src;
  ptrdiff_t rows, cols, dst_row, src_row, plane;
  float scale[3], shift[3];
  bool reverse;
};

// THOLE_KERNELS(X) calls X(name, argument struct) for each kernel.
#define THOLE_KERNELS(X)                    \
  X(pack, thole_pack)                       \
  X(gemm, thole_gemm)                       \
  X(depthwise, thole_depthwise)             \
  X(pool, thole_pool)                       \
  X(winograd_input, thole_winograd_input)   \
  X(winograd_output, thole_winograd_output) \
  X(resample, thole_resample)               \
  X(apply, thole_apply)                     \
  X(binary, thole_binary)                   \
  X(reduce, thole_reduce)                   \
  X(arg, thole_arg)                         \
  X(softmax, thole_softmax)                 \
  X(layer_norm, thole_layer_norm)           \
  X(lstm_cell, thole_lstm_cell)             \
  X(copy, thole_move)                       \
  X(transpose, thole_move)                  \
  X(conjugate, thole_conj)                  \
  X(fill, thole_fill)                       \
  X(inverse_dct, thole_inverse_dct)         \
  X(upsample, thole_upsample)               \
  X(ycbcr, thole_ycbcr)                     \
  X(filter_row, thole_filter_row)           \
  X(blend_rows, thole_blend_rows)           \
  X(remap, thole_remap)                     \
  X(split_pixels, thole_split_pixels)

#define THOLE_KERNEL_FIELD(name, args) void (*name)(const struct args *);

struct thole_backend {
  int lanes, panel_vectors, max_panel_vectors;
  THOLE_KERNELS(THOLE_KERNEL_FIELD)
};

// Each exists only on its architecture, and may be called only on a CPU that has its instructions.
extern const struct thole_backend thole_avx2, thole_avx512, thole_neon;

#endif
