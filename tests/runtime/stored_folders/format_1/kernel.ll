; ModuleID = '<string>'
source_filename = "LLVMDialectModule"
target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

; Function Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite)
define ptx_kernel void @main_0_elementwise(ptr addrspace(1) noalias noundef readonly align 16 captures(none) %0, ptr addrspace(1) noalias noundef readonly align 16 captures(none) %1, ptr addrspace(1) noalias noundef writeonly align 16 captures(none) %2, i64 noundef range(i64 0, 9223372036854775807) %3) local_unnamed_addr #0 {
  %5 = tail call range(i32 0, 256) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %6 = tail call range(i32 0, 2147483647) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %7 = zext nneg i32 %6 to i64
  %8 = shl nuw nsw i32 %5, 2
  %9 = zext nneg i32 %8 to i64
  %10 = shl nuw nsw i64 %7, 10
  %11 = or disjoint i64 %10, %9
  %12 = add nuw nsw i64 %11, 4
  %.not = icmp samesign ult i64 %3, %12
  %13 = or disjoint i64 %11, 1
  %.not1.not = icmp samesign ugt i64 %3, %11
  %14 = or disjoint i64 %11, 2
  %.not2 = icmp samesign ult i64 %3, %14
  %15 = or disjoint i64 %11, 3
  %.not3 = icmp samesign ult i64 %3, %15
  br i1 %.not, label %19, label %16

16:                                               ; preds = %4
  %17 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %11
  %18 = load <4 x float>, ptr addrspace(1) %17, align 16
  br label %38

19:                                               ; preds = %4
  br i1 %.not1.not, label %20, label %23

20:                                               ; preds = %19
  %21 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %11
  %22 = load float, ptr addrspace(1) %21, align 16
  br label %23

23:                                               ; preds = %20, %19
  %24 = phi float [ %22, %20 ], [ 0.000000e+00, %19 ]
  br i1 %.not2, label %28, label %25

25:                                               ; preds = %23
  %26 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %13
  %27 = load float, ptr addrspace(1) %26, align 4
  br label %28

28:                                               ; preds = %25, %23
  %29 = phi float [ %27, %25 ], [ 0.000000e+00, %23 ]
  br i1 %.not3, label %33, label %30

30:                                               ; preds = %28
  %31 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %14
  %32 = load float, ptr addrspace(1) %31, align 8
  br label %33

33:                                               ; preds = %28, %30
  %34 = phi float [ %32, %30 ], [ 0.000000e+00, %28 ]
  %35 = insertelement <4 x float> <float poison, float poison, float poison, float 0.000000e+00>, float %24, i64 0
  %36 = insertelement <4 x float> %35, float %29, i64 1
  %37 = insertelement <4 x float> %36, float %34, i64 2
  br label %38

38:                                               ; preds = %16, %33
  %39 = phi <4 x float> [ %37, %33 ], [ %18, %16 ]
  br i1 %.not, label %43, label %40

40:                                               ; preds = %38
  %41 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %11
  %42 = load <4 x float>, ptr addrspace(1) %41, align 16
  br label %62

43:                                               ; preds = %38
  br i1 %.not1.not, label %44, label %47

44:                                               ; preds = %43
  %45 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %11
  %46 = load float, ptr addrspace(1) %45, align 16
  br label %47

47:                                               ; preds = %44, %43
  %48 = phi float [ %46, %44 ], [ 0.000000e+00, %43 ]
  br i1 %.not2, label %52, label %49

49:                                               ; preds = %47
  %50 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %13
  %51 = load float, ptr addrspace(1) %50, align 4
  br label %52

52:                                               ; preds = %49, %47
  %53 = phi float [ %51, %49 ], [ 0.000000e+00, %47 ]
  br i1 %.not3, label %57, label %54

54:                                               ; preds = %52
  %55 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %14
  %56 = load float, ptr addrspace(1) %55, align 8
  br label %57

57:                                               ; preds = %52, %54
  %58 = phi float [ %56, %54 ], [ 0.000000e+00, %52 ]
  %59 = insertelement <4 x float> <float poison, float poison, float poison, float 0.000000e+00>, float %48, i64 0
  %60 = insertelement <4 x float> %59, float %53, i64 1
  %61 = insertelement <4 x float> %60, float %58, i64 2
  br label %62

62:                                               ; preds = %40, %57
  %63 = phi <4 x float> [ %61, %57 ], [ %42, %40 ]
  %64 = fadd contract <4 x float> %39, %63
  br i1 %.not, label %67, label %65

65:                                               ; preds = %62
  %66 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %11
  store <4 x float> %64, ptr addrspace(1) %66, align 16
  br label %67

67:                                               ; preds = %65, %62
  %68 = add nsw i64 %3, -3
  %.not4 = icmp slt i64 %11, %68
  br i1 %.not4, label %81, label %69

69:                                               ; preds = %67
  br i1 %.not1.not, label %70, label %73

70:                                               ; preds = %69
  %71 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %11
  %72 = extractelement <4 x float> %64, i64 0
  store float %72, ptr addrspace(1) %71, align 16
  br label %73

73:                                               ; preds = %70, %69
  br i1 %.not2, label %77, label %74

74:                                               ; preds = %73
  %75 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %13
  %76 = extractelement <4 x float> %64, i64 1
  store float %76, ptr addrspace(1) %75, align 4
  br label %77

77:                                               ; preds = %74, %73
  br i1 %.not3, label %81, label %78

78:                                               ; preds = %77
  %79 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %14
  %80 = extractelement <4 x float> %64, i64 2
  store float %80, ptr addrspace(1) %79, align 8
  br label %81

81:                                               ; preds = %77, %78, %67
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 2147483647) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #1

attributes #0 = { mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: readwrite) "nvvm.reqntid"="256,1,1" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0}

!0 = !{i32 2, !"Debug Info Version", i32 3}
