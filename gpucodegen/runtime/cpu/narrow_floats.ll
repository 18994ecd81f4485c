; The f16 and bf16 conversions that LLVM's host back ends call when the CPU has no instruction for
; them. They belong to the compiler's runtime library, which a JIT does not have. All round to nearest even.

; x86 also calls this merely to move a bfloat, so it must keep the payload of a NaN that fits.
define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %top = lshr i32 %bits, 16
  %odd = and i32 %top, 1
  %nearly_half = add i32 %odd, u0x7FFF
  %biased = add i32 %bits, %nearly_half
  %rounded = lshr i32 %biased, 16
  %dropped = and i32 %bits, u0xFFFF
  %exact = icmp eq i32 %dropped, 0
  %quiet = or i32 %top, 64
  %nan = select i1 %exact, i32 %top, i32 %quiet
  %is_nan = fcmp uno float %x, 0.0
  %wide = select i1 %is_nan, i32 %nan, i32 %rounded
  %narrow = trunc i32 %wide to i16
  %result = bitcast i16 %narrow to bfloat
  ret bfloat %result
}

define half @__truncsfhf2(float %x) {
  %bits = bitcast float %x to i32
  %magnitude = and i32 %bits, u0x7FFFFFFF
  %top = lshr i32 %bits, 16
  %sign = and i32 %top, u0x8000

  ; A normal result: move the exponent's bias from 127 to 15, and round 13 bits away.
  %rebiased = sub i32 %magnitude, u0x38000000
  %kept = lshr i32 %rebiased, 13
  %odd = and i32 %kept, 1
  %nearly_half = add i32 %odd, u0xFFF
  %biased = add i32 %rebiased, %nearly_half
  %rounded = lshr i32 %biased, 13
  %normal = call i32 @llvm.umin.i32(i32 %rounded, i32 u0x7C00)

  ; A subnormal one counts in steps of 2^-24, as do the floats just above 0.5.
  %absolute = bitcast i32 %magnitude to float
  %shifted = fadd float %absolute, 0.5
  %shifted_bits = bitcast float %shifted to i32
  %subnormal = sub i32 %shifted_bits, u0x3F000000

  %is_small = icmp ult i32 %magnitude, u0x38800000
  %number = select i1 %is_small, i32 %subnormal, i32 %normal
  %is_nan = fcmp uno float %x, 0.0
  %unsigned = select i1 %is_nan, i32 u0x7E00, i32 %number
  %wide = or i32 %unsigned, %sign
  %narrow = trunc i32 %wide to i16
  %result = bitcast i16 %narrow to half
  ret half %result
}

define float @__extendhfsf2(half %x) {
  %narrow = bitcast half %x to i16
  %bits = sext i16 %narrow to i32
  %sign = and i32 %bits, u0x80000000
  %magnitude = and i32 %bits, u0x7FFF
  %moved = shl i32 %magnitude, 13
  %too_small = bitcast i32 %moved to float
  %scaled = fmul float %too_small, 0x46F0000000000000  ; 2^(127 - 15), which normalises subnormals too
  %finite = bitcast float %scaled to i32
  %special = or i32 %moved, u0x7F800000
  %is_finite = icmp ult i32 %magnitude, u0x7C00
  %unsigned = select i1 %is_finite, i32 %finite, i32 %special
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}

define bfloat @__truncdfbf2(double %x) {
  %single = call float @round_to_odd(double %x)
  %result = call bfloat @__truncsfbf2(float %single)
  ret bfloat %result
}

define half @__truncdfhf2(double %x) {
  %single = call float @round_to_odd(double %x)
  %result = call half @__truncsfhf2(float %single)
  ret half %result
}

; Rounding to nearest twice can invent a tie. An inexact value that is made odd is never mistaken for one.
define internal float @round_to_odd(double %x) {
  %nearest = fptrunc double %x to float
  %back = fpext float %nearest to double
  %inexact = fcmp one double %back, %x
  %back_size = call double @llvm.fabs.f64(double %back)
  %size = call double @llvm.fabs.f64(double %x)
  %overshot = fcmp ogt double %back_size, %size
  %bits = bitcast float %nearest to i32
  %step_back = zext i1 %overshot to i32
  %truncated = sub i32 %bits, %step_back
  %sticky = zext i1 %inexact to i32
  %odd = or i32 %truncated, %sticky
  %result = bitcast i32 %odd to float
  ret float %result
}
