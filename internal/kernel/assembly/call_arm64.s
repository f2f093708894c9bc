//go:build !cgo && !purego && (linux || darwin || windows) && !android && !ios

#include "go_asm.h"
#include "funcdata.h"
#include "textflag.h"

// The frame is stackBytes, and a cache line for the arguments of runOutsideGo.
TEXT ·call(SB), 0, $24640-16
	NO_LOCAL_POINTERS
	MOVD code+0(FP), R0
	MOVD args+8(FP), R1
	MOVD RSP, R2
	ADD  $(const_stackBytes+56), R2
	STP  (R0, R1), 8(RSP)
	MOVD R2, 24(RSP)
	CALL ·runOutsideGo(SB)
	RET

// The kernels keep R19 and R20, and never touch R18 or the goroutine's register.
TEXT ·runOnStack(SB), NOSPLIT|NOFRAME, $0-24
	MOVD code+0(FP), R1
	MOVD args+8(FP), R0
	MOVD top+16(FP), R2
	AND  $~15, R2
	MOVD RSP, R19
	MOVD R30, R20
	MOVD R2, RSP
	CALL (R1)
	MOVD R19, RSP
	MOVD R20, R30
	RET
