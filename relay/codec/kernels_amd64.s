//go:build !purego

#include "textflag.h"

// DI out, CX its length, SI terms, DX their number, R8 weights
// AX offset, BX term number, R9 its slice header, R10 its data
// Y0 Y1 x0, Y2 Y3 sums, Y4 weight
#define EXTRAPOLATE(WIDTH, BROADCAST, SUB, MUL, ADD, CMP, BLEND) \
	XORL      AX, AX              \
	JMP       test                \
step:                             \
	MOVQ      (SI), R10           \
	VMOVUPS   (R10)(AX*1), Y0     \
	VMOVUPS   32(R10)(AX*1), Y1   \
	VXORPS    Y2, Y2, Y2          \
	VXORPS    Y3, Y3, Y3          \
	MOVQ      SI, R9              \
	MOVL      $1, BX              \
term:                             \
	ADDQ      $24, R9             \
	MOVQ      (R9), R10           \
	BROADCAST (R8)(BX*WIDTH), Y4  \
	VMOVUPS   (R10)(AX*1), Y5     \
	VMOVUPS   32(R10)(AX*1), Y6   \
	PREFETCHT0 512(R10)(AX*1)     \
	SUB       Y0, Y5, Y5          \
	SUB       Y1, Y6, Y6          \
	MUL       Y4, Y5, Y5          \
	MUL       Y4, Y6, Y6          \
	ADD       Y5, Y2, Y2          \
	ADD       Y6, Y3, Y3          \
	INCQ      BX                  \
	CMPQ      BX, DX              \
	JLT       term                \
	ADD       Y0, Y2, Y2          \
	ADD       Y1, Y3, Y3          \
	CMP       $3, Y2, Y2, Y5      /* unordered: a NaN */ \
	CMP       $3, Y3, Y3, Y6      \
	BLEND     Y5, Y0, Y2, Y2      \
	BLEND     Y6, Y1, Y3, Y3      \
	VMOVUPS   Y2, (DI)(AX*1)      \
	VMOVUPS   Y3, 32(DI)(AX*1)    \
	ADDQ      $64, AX             \
test:                             \
	CMPQ      AX, CX              \
	JLT       step                \
	VZEROUPPER

TEXT ·extrapolate64AVX2(SB), NOSPLIT, $0-56
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), CX
	MOVQ terms_base+24(FP), SI
	MOVQ terms_len+32(FP), DX
	MOVQ weights+48(FP), R8
	EXTRAPOLATE(8, VBROADCASTSD, VSUBPD, VMULPD, VADDPD, VCMPPD, VBLENDVPD)
	RET

TEXT ·extrapolate32AVX2(SB), NOSPLIT, $0-56
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), CX
	MOVQ terms_base+24(FP), SI
	MOVQ terms_len+32(FP), DX
	MOVQ weights+48(FP), R8
	EXTRAPOLATE(4, VBROADCASTSS, VSUBPS, VMULPS, VADDPS, VCMPPS, VBLENDVPS)
	RET

// DI symbols, CX their number, R8 noise, SI residuals, R9 shift; leaves the noise's length in AX
// AX index, R10 words filled, R11 pending bits, R12 their number
#define SPLIT(WIDTH, LOAD) \
	XORL    AX, AX               \
	XORL    R10, R10             \
	XORL    R11, R11             \
	XORL    R12, R12             \
	JMP     test                 \
next:                            \
	LOAD    (SI)(AX*WIDTH), BX   \
	SARXQ   R9, BX, BX           \
	LEAQ    (BX)(BX*1), DX       \
	SARQ    $63, BX              \
	XORQ    DX, BX               /* zigzag */ \
	MOVQ    BX, DX               \
	ORQ     $1, DX               \
	BSRQ    DX, DX               /* bits of noise */ \
	MOVL    DX, R13              \
	CMPQ    BX, $1               \
	SBBL    $-1, R13             /* one more, unless the residual is 0 */ \
	MOVB    R13, (DI)(AX*1)      \
	BZHIQ   DX, BX, BX           \
	SHLXQ   R12, BX, R13         \
	ORQ     R13, R11             \
	MOVQ    R11, (R8)(R10*8)     \
	ADDL    R12, DX              \
	NEGL    R12                  \
	SHRXQ   R12, BX, BX          /* what did not fit; unused if no bits were pending */ \
	CMPL    DX, $64              \
	CMOVQCC BX, R11              \
	SBBQ    $-1, R10             /* on to the next word if this one is full */ \
	ANDL    $63, DX              \
	MOVL    DX, R12              \
	INCQ    AX                   \
test:                            \
	CMPQ    AX, CX               \
	JLT     next                 \
	MOVQ    R11, (R8)(R10*8)     \
	ADDL    $7, R12              \
	SHRL    $3, R12              \
	LEAQ    (R12)(R10*8), AX

TEXT ·split64BMI2(SB), NOSPLIT, $0-72
	MOVQ symbols_base+0(FP), DI
	MOVQ symbols_len+8(FP), CX
	MOVQ noise+24(FP), R8
	MOVQ residuals_base+32(FP), SI
	MOVQ shift+56(FP), R9
	SPLIT(8, MOVQ)
	MOVQ AX, ret+64(FP)
	RET

TEXT ·split32BMI2(SB), NOSPLIT, $0-72
	MOVQ symbols_base+0(FP), DI
	MOVQ symbols_len+8(FP), CX
	MOVQ noise+24(FP), R8
	MOVQ residuals_base+32(FP), SI
	MOVQ shift+56(FP), R9
	SPLIT(4, MOVLQSX)
	MOVQ AX, ret+64(FP)
	RET

TEXT ·split16BMI2(SB), NOSPLIT, $0-72
	MOVQ symbols_base+0(FP), DI
	MOVQ symbols_len+8(FP), CX
	MOVQ noise+24(FP), R8
	MOVQ residuals_base+32(FP), SI
	MOVQ shift+56(FP), R9
	SPLIT(2, MOVWQSX)
	MOVQ AX, ret+64(FP)
	RET
