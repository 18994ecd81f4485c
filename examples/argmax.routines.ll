; The routine that argmax.mlir names, for both vendors. Each warp takes rows of the tile in turn.
; The first of equal elements wins, and NaN never does.

declare i32 @gcg.warp_size()
declare i32 @gcg.shuffle_xor(i32, i32)

define void @argmax(i32 %thread, i32 %threads,
                    ptr addrspace(1) %x, i64 %row_stride, ptr addrspace(1) %values, ptr addrspace(1) %positions,
                    i64 %first_row, i64 %first_column, i64 %rows, i64 %columns) {
entry:
  %lanes = call i32 @gcg.warp_size()
  %lane = urem i32 %thread, %lanes
  %warp.32 = udiv i32 %thread, %lanes
  %warps.32 = udiv i32 %threads, %lanes
  %warp = zext i32 %warp.32 to i64
  %warps = zext i32 %warps.32 to i64
  br label %next_row

next_row:
  %row = phi i64 [%warp, %entry], [%later_row, %take_row]
  %has_row = icmp ult i64 %row, %rows
  br i1 %has_row, label %take_row, label %done

take_row:
  %offset = mul i64 %row, %row_stride
  %elements = getelementptr float, ptr addrspace(1) %x, i64 %offset
  %value = getelementptr float, ptr addrspace(1) %values, i64 %row
  %position = getelementptr i64, ptr addrspace(1) %positions, i64 %row
  call void @one_row(i32 %lane, i32 %lanes, ptr addrspace(1) %elements, i64 %columns,
                     ptr addrspace(1) %value, ptr addrspace(1) %position)
  %later_row = add i64 %row, %warps
  br label %next_row

done:
  ret void
}

define internal void @one_row(i32 %lane, i32 %lanes, ptr addrspace(1) %elements, i64 %columns,
                              ptr addrspace(1) %value_out, ptr addrspace(1) %position_out) {
entry:
  %own_first = zext i32 %lane to i64
  %step = zext i32 %lanes to i64
  br label %scan

; Each lane finds the best of its own columns.
scan:
  %column = phi i64 [%own_first, %entry], [%later_column, %compare]
  %own = phi float [0xFFF0000000000000, %entry], [%new_own, %compare]
  %own_at = phi i64 [0, %entry], [%new_own_at, %compare]
  %has_column = icmp ult i64 %column, %columns
  br i1 %has_column, label %compare, label %combine

compare:
  %address = getelementptr float, ptr addrspace(1) %elements, i64 %column
  %element = load float, ptr addrspace(1) %address, align 4
  %wins = fcmp ogt float %element, %own
  %new_own = select i1 %wins, float %element, float %own
  %new_own_at = select i1 %wins, i64 %column, i64 %own_at
  %later_column = add i64 %column, %step
  br label %scan

; Lanes 1, 2, 4... apart swap what they have, until all have the row's best.
combine:
  %distance = phi i32 [1, %scan], [%farther, %combine]
  %mine = phi float [%own, %scan], [%best, %combine]
  %mine_at = phi i64 [%own_at, %scan], [%best_at, %combine]
  %mine_bits = bitcast float %mine to i32
  %their_bits = call i32 @gcg.shuffle_xor(i32 %mine_bits, i32 %distance)
  %theirs = bitcast i32 %their_bits to float
  %theirs_at = call i64 @shuffle_i64(i64 %mine_at, i32 %distance)
  %is_larger = fcmp ogt float %theirs, %mine
  %is_equal = fcmp oeq float %theirs, %mine
  %is_earlier = icmp ult i64 %theirs_at, %mine_at
  %wins_tie = and i1 %is_equal, %is_earlier
  %they_win = or i1 %is_larger, %wins_tie
  %best = select i1 %they_win, float %theirs, float %mine
  %best_at = select i1 %they_win, i64 %theirs_at, i64 %mine_at
  %farther = shl i32 %distance, 1
  %has_more = icmp ult i32 %farther, %lanes
  br i1 %has_more, label %combine, label %elect

elect:
  %is_first = icmp eq i32 %lane, 0
  br i1 %is_first, label %against_start, label %done

; The outputs hold the op's start values.
against_start:
  %start = load float, ptr addrspace(1) %value_out, align 4
  %beats_start = fcmp ogt float %best, %start
  br i1 %beats_start, label %store, label %done

store:
  store float %best, ptr addrspace(1) %value_out, align 4
  store i64 %best_at, ptr addrspace(1) %position_out, align 8
  br label %done

done:
  ret void
}

define internal i64 @shuffle_i64(i64 %value, i32 %distance) {
  %words = bitcast i64 %value to <2 x i32>
  %low = extractelement <2 x i32> %words, i32 0
  %high = extractelement <2 x i32> %words, i32 1
  %their_low = call i32 @gcg.shuffle_xor(i32 %low, i32 %distance)
  %their_high = call i32 @gcg.shuffle_xor(i32 %high, i32 %distance)
  %half = insertelement <2 x i32> poison, i32 %their_low, i32 0
  %both = insertelement <2 x i32> %half, i32 %their_high, i32 1
  %theirs = bitcast <2 x i32> %both to i64
  ret i64 %theirs
}
