//go:build !cgo && !purego && (linux || darwin || windows) && !android && !ios

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

// The frame is stackBytes, and a cache line for the arguments of runOutsideGo.
TEXT ·call(SB), 0, $24640-16
	NO_LOCAL_POINTERS
	MOVQ code+0(FP), AX
	MOVQ args+8(FP), BX
	LEAQ (const_stackBytes+56)(SP), CX
	MOVQ AX, 0(SP)
	MOVQ BX, 8(SP)
	MOVQ CX, 16(SP)
	CALL ·runOutsideGo(SB)
	RET

// The kernels follow the System V convention on every system. It has them keep R12.
TEXT ·runOnStack(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ code+0(FP), AX
	MOVQ args+8(FP), DI
	MOVQ top+16(FP), CX
	ANDQ $~15, CX
	MOVQ SP, R12
	MOVQ CX, SP
	CALL AX
	MOVQ R12, SP
	RET
