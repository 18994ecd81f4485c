; The race detector. A cell of watched memory keeps the stamps of its last write and of two reads since.
; ordering.py explains stamps and clocks.

%Cell = type { i64, i64, i64 }

@emu_rival = global [2 x i64] zeroinitializer           ; the stamp that an access raced with, and if it wrote
@emu_staged = global [64 x i8] zeroinitializer, align 16  ; what a STAGED store is about to write
@staged = internal global ptr null                      ; that, or the piece that emu_transfer is copying
@stamp = internal global i64 0                          ; of the running thread, without a site
@known = internal global ptr null                       ; its clocks

declare i32 @memcmp(ptr, ptr, i64)

define internal i64 @stamp_of_warp(i32 %cluster, i64 %agent, ptr %known) alwaysinline {
  %own = getelementptr i32, ptr %known, i64 %agent
  %finished = load i32, ptr %own
  %current = add i32 %finished, 1
  %capped = call i32 @llvm.umin.i32(i32 %current, i32 u0x3FFFE)
  %clock = zext i32 %capped to i64
  %wide_cluster = zext i32 %cluster to i64
  %cluster_bits = shl i64 %wide_cluster, 48
  %agent_bits = shl i64 %agent, 40
  %who = or i64 %cluster_bits, %agent_bits
  %stamp = or i64 %who, %clock
  ret i64 %stamp
}

; Whether the access stamped `earlier` cannot race with the one stamped `now`.
define internal i1 @precedes(i64 %earlier, i64 %now, ptr %known) alwaysinline {
  %none = icmp eq i64 %earlier, 0
  br i1 %none, label %yes, label %compare
yes:
  ret i1 true
compare:
  %differences = xor i64 %earlier, %now
  %same_cluster = icmp ult i64 %differences, u0x1000000000000
  %same_thread = icmp ult i64 %differences, u0x400000000
  %common = and i64 %earlier, %now
  %atomic_bit = lshr i64 %common, 33
  %both_atomic = trunc i64 %atomic_bit to i1

  %low = trunc i64 %earlier to i32
  %clock = and i32 %low, u0x3FFFF
  %landed = icmp ne i32 %clock, u0x3FFFF
  %high = lshr i64 %earlier, 40
  %agent = and i64 %high, 255
  %entry = getelementptr i32, ptr %known, i64 %agent
  %seen = load i32, ptr %entry
  %published = icmp ule i32 %clock, %seen

  %synchronised = and i1 %same_cluster, %published
  %sequenced = or i1 %same_thread, %synchronised
  %ordered = and i1 %sequenced, %landed
  %harmless = or i1 %ordered, %both_atomic
  ret i1 %harmless
}

; Check an access to the bytes from `index` on, and record it. Returns false if it races.
define internal i1 @watch(ptr %cells, i64 %shift, i64 %index, i64 %size, ptr %host, i32 %site, i32 %kind) {
entry:
  %known = load ptr, ptr @known
  %who = load i64, ptr @stamp
  %capped_site = call i32 @llvm.umin.i32(i32 %site, i32 u0x7FFF)
  %atomic = and i32 %kind, 2
  %atomic_above_site = shl i32 %atomic, 14
  %what = or i32 %capped_site, %atomic_above_site
  %wide_what = zext i32 %what to i64
  %what_bits = shl i64 %wide_what, 18
  %now = or i64 %who, %what_bits

  %writes = trunc i32 %kind to i1
  %landing_bit = and i32 %kind, 4
  %lands = icmp ne i32 %landing_bit, 0
  %first = lshr i64 %index, %shift
  %end = add i64 %index, %size
  %last_byte = sub i64 %end, 1
  %last = lshr i64 %last_byte, %shift
  br label %loop
loop:
  %i = phi i64 [ %first, %entry ], [ %next, %advance ]
  %cell = getelementptr %Cell, ptr %cells, i64 %i
  %first_reader = getelementptr %Cell, ptr %cell, i64 0, i32 1
  %last_reader = getelementptr %Cell, ptr %cell, i64 0, i32 2
  br i1 %lands, label %record_write, label %check_write
check_write:
  %write = load i64, ptr %cell
  %after_write = call i1 @precedes(i64 %write, i64 %now, ptr %known)
  br i1 %after_write, label %check_first_read, label %excuse
excuse:
  %cells_in = sub i64 %i, %first
  %position = shl i64 %cells_in, %shift
  %repeats = call i1 @repeats_value(i64 %write, ptr %host, i64 %position, i64 %shift, i32 %kind)
  br i1 %repeats, label %check_first_read, label %race
check_first_read:
  %first_read = load i64, ptr %first_reader
  %after_first_read = call i1 @precedes(i64 %first_read, i64 %now, ptr %known)
  br i1 %writes, label %check_reads, label %record_read
record_read:
  ; Whoever is ordered after this read is also after one that precedes it, so that one can go.
  %replaced = select i1 %after_first_read, ptr %first_reader, ptr %last_reader
  store i64 %now, ptr %replaced
  br label %advance
check_reads:
  br i1 %after_first_read, label %check_last_read, label %race
check_last_read:
  %last_read = load i64, ptr %last_reader
  %after_last_read = call i1 @precedes(i64 %last_read, i64 %now, ptr %known)
  br i1 %after_last_read, label %record_write, label %race
record_write:
  %fresh = insertvalue %Cell zeroinitializer, i64 %now, 0
  store %Cell %fresh, ptr %cell
  br label %advance
advance:
  %next = add i64 %i, 1
  %more = icmp ult i64 %i, %last
  br i1 %more, label %loop, label %done
done:
  ret i1 true
race:
  %rival = phi i64 [ %write, %excuse ], [ %first_read, %check_reads ], [ %last_read, %check_last_read ]
  %rival_wrote = phi i64 [ 1, %excuse ], [ 0, %check_reads ], [ 0, %check_last_read ]
  store i64 %rival, ptr @emu_rival
  store i64 %rival_wrote, ptr getelementptr (i64, ptr @emu_rival, i64 1)
  ret i1 false
}

; Threads may store the same value to one place, in any order.
define internal i1 @repeats_value(i64 %write, ptr %host, i64 %position, i64 %shift, i32 %kind) noinline {
  %staged_bit = and i32 %kind, 8
  %is_staged = icmp ne i32 %staged_bit, 0
  %clock = and i64 %write, u0x3FFFF
  %landed = icmp ne i64 %clock, u0x3FFFF
  %comparable = and i1 %is_staged, %landed
  br i1 %comparable, label %compare, label %no
no:
  ret i1 false
compare:
  %old = getelementptr i8, ptr %host, i64 %position
  %value = load ptr, ptr @staged
  %new = getelementptr i8, ptr %value, i64 %position
  %size = shl i64 1, %shift
  %order = call i32 @memcmp(ptr %old, ptr %new, i64 %size)
  %same = icmp eq i32 %order, 0
  ret i1 %same
}
