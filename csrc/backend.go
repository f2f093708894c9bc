//go:build cgo && (amd64 || arm64)

package csrc

/*
#cgo CFLAGS: -O2 -std=c11
#include "call.h"
*/
import "C"

import (
	"unsafe"

	"github.com/tholepin/thole/internal/kernel"
)

// backend is an index into the list in call.h, which is in order of preference, the best last.
type backend C.int

func (b backend) register(name string, usable bool) {
	table := C.backend_at(C.int(b))
	kernel.Register(&kernel.Table{
		Name: name, Priority: 1 + int(b), Usable: usable,
		Lanes: int(table.lanes), PanelVectors: int(table.panel_vectors), MaxPanelVectors: int(table.max_panel_vectors),
		Funcs: kernel.Funcs{
			Pack: b.pack, Gemm: b.gemm, Depthwise: b.depthwise, Pool: b.pool,
			WinogradInput: b.winogradInput, WinogradOutput: b.winogradOutput, Resample: b.resample,
			Apply: b.apply, Binary: b.binary, Reduce: b.reduce, Arg: b.arg, Softmax: b.softmax,
			LayerNorm: b.layerNorm, LSTMCell: b.lstmCell,
			Copy: b.copy, Transpose: b.transpose, Conj: b.conj, Fill: b.fill,
			InverseDCT: b.inverseDCT, Upsample: b.upsample, YCbCr: b.yCbCr, FilterRow: b.filterRow,
			BlendRows: b.blendRows, Remap: b.remap, SplitPixels: b.splitPixels,
		},
	})
}

type size = C.ptrdiff_t

// first returns the address of data's first element as a C type, or nil if data is empty.
func first[To, From any](data []From) *To {
	if len(data) == 0 {
		return nil
	}
	return (*To)(unsafe.Pointer(&data[0]))
}

func floats(data []float32) *C.float { return first[C.float](data) }

func bytes(data []byte) *C.uint8_t { return first[C.uint8_t](data) }

func ints(data []int32) *C.int32_t { return first[C.int32_t](data) }

func epilogue(e *kernel.Epilogue) C.struct_thole_epilogue {
	return C.struct_thole_epilogue{
		bias: floats(e.Bias), residual: floats(e.Residual), scale: floats(e.Scale), shift: floats(e.Shift),
		activation: C.int32_t(e.Activation.Kind), alpha: C.float(e.Activation.Alpha), beta: C.float(e.Activation.Beta),
	}
}

func window(w *kernel.Window) C.struct_thole_window {
	return C.struct_thole_window{
		in_h: size(w.InH), in_w: size(w.InW), out_h: size(w.OutH), out_w: size(w.OutW), channels: size(w.Channels),
		kernel_h: size(w.KernelH), kernel_w: size(w.KernelW), stride_h: size(w.StrideH), stride_w: size(w.StrideW),
		dilation_h: size(w.DilationH), dilation_w: size(w.DilationW), pad_top: size(w.PadTop), pad_left: size(w.PadLeft),
	}
}

func lines(l kernel.Lines) C.struct_thole_lines {
	return C.struct_thole_lines{count: size(l.Count), len: size(l.Len), stride: size(l.Stride), columns: C.bool(l.Columns)}
}

func move(m kernel.Copy) C.struct_thole_move {
	return C.struct_thole_move{
		dst: floats(m.Dst), src: floats(m.Src),
		rows: size(m.Rows), cols: size(m.Cols), dst_row: size(m.DstRow), src_row: size(m.SrcRow),
	}
}

func (b backend) pack(p kernel.Pack) {
	C.call_pack(C.int(b), C.struct_thole_pack{
		dst: floats(p.Dst), src: floats(p.Src),
		depth: size(p.Depth), cols: size(p.Cols), src_row: size(p.SrcRow), src_col: size(p.SrcCol),
	})
}

func (b backend) gemm(g kernel.Gemm) {
	C.call_gemm(C.int(b), C.struct_thole_gemm{
		a: floats(g.A), b: floats(g.B), c: floats(g.C), taps: ints(g.Taps), tap_count: size(len(g.Taps)),
		rows: size(g.Rows), cols: size(g.Cols), a_row: size(g.ARow), c_row: size(g.CRow),
		run: size(g.Run), b_depth: size(g.BDepth), b_first: size(g.BFirst), b_ahead: size(g.BAhead),
		batch: size(g.Batch), a_batch: size(g.ABatch), b_batch: size(g.BBatch), c_batch: size(g.CBatch),
		accumulate: C.bool(g.Accumulate), epilogue: epilogue(&g.Epilogue),
	})
}

func (b backend) depthwise(d kernel.Depthwise) {
	C.call_depthwise(C.int(b), C.struct_thole_depthwise{
		dst: floats(d.Dst), src: floats(d.Src), weights: floats(d.Weights),
		window: window(&d.Window), epilogue: epilogue(&d.Epilogue),
	})
}

func (b backend) pool(p kernel.Pool) {
	C.call_pool(C.int(b), C.struct_thole_pool{
		dst: floats(p.Dst), src: floats(p.Src), window: window(&p.Window), average: C.bool(p.Average),
		count_top: size(p.CountTop), count_bottom: size(p.CountBottom),
		count_left: size(p.CountLeft), count_right: size(p.CountRight),
	})
}

func (b backend) winogradInput(w kernel.WinogradInput) {
	C.call_winograd_input(C.int(b), C.struct_thole_winograd_input{
		dst: floats(w.Dst), src: floats(w.Src), in_h: size(w.InH), in_w: size(w.InW), channels: size(w.Channels),
		top: size(w.Top), left: size(w.Left), tiles: size(w.Tiles), dst_point: size(w.DstPoint), dst_tile: size(w.DstTile),
	})
}

func (b backend) winogradOutput(w kernel.WinogradOutput) {
	C.call_winograd_output(C.int(b), C.struct_thole_winograd_output{
		dst: floats(w.Dst), src: floats(w.Src), rows: size(w.Rows), cols: size(w.Cols), channels: size(w.Channels),
		src_point: size(w.SrcPoint), src_tile: size(w.SrcTile), dst_row: size(w.DstRow), dst_pixel: size(w.DstPixel),
		epilogue: epilogue(&w.Epilogue),
	})
}

func (b backend) resample(r kernel.Resample) {
	C.call_resample(C.int(b), C.struct_thole_resample{
		dst: floats(r.Dst), src: floats(r.Src), weights: floats(r.Weights), index: ints(r.Index),
		count: size(len(r.Index) / r.Taps), taps: size(r.Taps), cols: size(r.Cols),
	})
}

func (b backend) apply(a kernel.Apply) {
	C.call_apply(C.int(b), C.struct_thole_apply{
		dst: floats(a.Dst), src: floats(a.Src), rows: size(a.Rows), cols: size(a.Cols),
		dst_row: size(a.DstRow), src_row: size(a.SrcRow), epilogue: epilogue(&a.Epilogue),
	})
}

func (b backend) binary(p kernel.Binary) {
	C.call_binary(C.int(b), C.struct_thole_binary{
		op: C.int32_t(p.Op), dst: floats(p.Dst), a: floats(p.A), b: floats(p.B),
		rows: size(p.Rows), cols: size(p.Cols), dst_row: size(p.DstRow),
		a_row: size(p.ARow), a_col: size(p.ACol), b_row: size(p.BRow), b_col: size(p.BCol),
	})
}

func (b backend) reduce(r kernel.Reduce) {
	C.call_reduce(C.int(b), C.struct_thole_reduce{
		op: C.int32_t(r.Op), dst: floats(r.Dst), src: floats(r.Src), lines: lines(r.Lines), scale: C.float(r.Scale),
	})
}

func (b backend) arg(a kernel.Arg) {
	C.call_arg(C.int(b), C.struct_thole_arg{
		dst32: ints(a.Dst32), dst64: first[C.int64_t](a.Dst64),
		src: floats(a.Src), lines: lines(a.Lines), max: C.bool(a.Max),
	})
}

func (b backend) softmax(s kernel.Softmax) {
	C.call_softmax(C.int(b), C.struct_thole_softmax{dst: floats(s.Dst), src: floats(s.Src), lines: lines(s.Lines)})
}

func (b backend) layerNorm(l kernel.LayerNorm) {
	C.call_layer_norm(C.int(b), C.struct_thole_layer_norm{
		dst: floats(l.Dst), src: floats(l.Src), scale: floats(l.Scale), shift: floats(l.Shift),
		rows: size(l.Rows), cols: size(l.Cols), epsilon: C.float(l.Epsilon),
	})
}

func (b backend) lstmCell(l kernel.LSTMCell) {
	C.call_lstm_cell(C.int(b), C.struct_thole_lstm_cell{
		hidden: floats(l.Hidden), cell: floats(l.Cell), gates: floats(l.Gates),
		rows: size(l.Rows), size: size(l.Size), hidden_row: size(l.HiddenRow),
	})
}

func (b backend) copy(m kernel.Copy) { C.call_copy(C.int(b), move(m)) }

func (b backend) transpose(m kernel.Transpose) { C.call_transpose(C.int(b), move(kernel.Copy(m))) }

func (b backend) conj(c kernel.Conj) {
	C.call_conjugate(C.int(b), C.struct_thole_conj{
		dst: bytes(c.Dst), src: bytes(c.Src), bytes: size(len(c.Src)), size: size(c.Size),
	})
}

func (b backend) fill(f kernel.Fill) {
	C.call_fill(C.int(b), C.struct_thole_fill{
		dst: bytes(f.Dst), bytes: size(len(f.Dst)), pattern: *first[[16]C.uint8_t](f.Pattern[:]),
	})
}

func (b backend) inverseDCT(d kernel.InverseDCT) {
	C.call_inverse_dct(C.int(b), C.struct_thole_inverse_dct{
		dst: bytes(d.Dst), src: first[C.int16_t](d.Src), quant: first[C.int16_t](d.Quant), blocks: size(d.Blocks), dst_row: size(d.DstRow),
	})
}

func (b backend) upsample(u kernel.Upsample) {
	C.call_upsample(C.int(b), C.struct_thole_upsample{
		dst: bytes(u.Dst), near_row: bytes(u.Near), far_row: bytes(u.Far), cols: size(u.Cols), bias: *first[[2]C.uint8_t](u.Bias[:]),
	})
}

func (b backend) yCbCr(p kernel.YCbCr) {
	C.call_ycbcr(C.int(b), C.struct_thole_ycbcr{
		dst: bytes(p.Dst), y: bytes(p.Y), cb: bytes(p.Cb), cr: bytes(p.Cr), cols: size(p.Cols),
	})
}

func (b backend) filterRow(f kernel.FilterRow) {
	C.call_filter_row(C.int(b), C.struct_thole_filter_row{
		dst: ints(f.Dst), src: bytes(f.Src), first: ints(f.First), weights: ints(f.Weights),
		cols: size(f.Cols), src_cols: size(f.SrcCols), taps: size(f.Taps),
		bias: C.uint32_t(f.Bias), shift: C.int32_t(f.Shift), clamp: C.bool(f.Clamp),
	})
}

func (b backend) blendRows(r kernel.BlendRows) {
	C.call_blend_rows(C.int(b), C.struct_thole_blend_rows{
		dst: bytes(r.Dst), src: ints(r.Src), taps: ints(r.Taps), weights: ints(r.Weights),
		cols: size(r.Cols), tap_count: size(len(r.Taps)),
		bias: C.uint32_t(r.Bias), term_shift: C.int32_t(r.TermShift), shift: C.int32_t(r.Shift),
	})
}

func (b backend) remap(r kernel.Remap) {
	C.call_remap(C.int(b), C.struct_thole_remap{
		dst: bytes(r.Dst), src: bytes(r.Src), points: ints(r.Points), weights: first[C.int16_t](r.Weights),
		cols: size(r.Cols), src_rows: size(r.SrcRows), src_cols: size(r.SrcCols), src_row: size(r.SrcRow),
	})
}

func (b backend) splitPixels(s kernel.SplitPixels) {
	C.call_split_pixels(C.int(b), C.struct_thole_split_pixels{
		dst: floats(s.Dst), src: bytes(s.Src), rows: size(s.Rows), cols: size(s.Cols),
		dst_row: size(s.DstRow), src_row: size(s.SrcRow), plane: size(s.Plane),
		scale: *first[[3]C.float](s.Scale[:]), shift: *first[[3]C.float](s.Shift[:]), reverse: C.bool(s.Reverse),
	})
}
