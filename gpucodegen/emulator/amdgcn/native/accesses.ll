; Loads and stores, lane by lane, through the emulator's own hooks. Their addresses are the emulator's by now.

@emu_regions = external global [4096 x [7 x i64]]
@emu_staged = external global [16 x i32]
declare ptr @emu_access(i64, i64, i64, i32, i32)
declare ptr @emu_enter_lane(i64)
; A wave's instructions reach memory in order, so only the lanes of one store can race with each other.
declare void @emu_release()

define internal i64 @without_first(i64 %lanes) alwaysinline {
  %below = sub i64 %lanes, 1
  %rest = and i64 %lanes, %below
  ret i64 %rest
}

define internal i64 @region_field(i64 %address, i64 %field) alwaysinline {
  %tag = lshr i64 %address, 48
  %number = call i64 @llvm.umin.i64(i64 %tag, i64 4095)
  %entry = getelementptr [7 x i64], ptr @emu_regions, i64 %number, i64 %field
  %value = load i64, ptr %entry
  ret i64 %value
}

; The hardware asks for no alignment. An access that covers part of a race detector's cell goes as an atomic,
; so that it does not race with one to the rest of that cell.
define internal ptr @access(i64 %address, i64 %size, i32 %site, i32 %kind) alwaysinline {
  %shift = call i64 @region_field(i64 %address, i64 5)
  %ends = or i64 %address, %size
  %zeros = call i64 @llvm.cttz.i64(i64 %ends, i1 true)
  %is_whole = icmp uge i64 %zeros, %shift
  %writes = and i32 %kind, 1
  %atomic = or i32 %writes, 2
  %chosen = select i1 %is_whole, i32 %kind, i32 %atomic
  %host = call ptr @emu_access(i64 %address, i64 %size, i64 1, i32 %site, i32 %chosen)
  ret ptr %host
}

define internal i64 @address_of_lane(ptr %registers, i64 %addresses, i64 %lane) alwaysinline {
  %rows = getelementptr i8, ptr %registers, i64 %addresses
  %low_word = getelementptr [64 x i32], ptr %rows, i64 0, i64 %lane
  %high_word = getelementptr [64 x i32], ptr %rows, i64 1, i64 %lane
  %low = load i32, ptr %low_word
  %high = load i32, ptr %high_word
  %wide_low = zext i32 %low to i64
  %wide_high = zext i32 %high to i64
  %top = shl i64 %wide_high, 32
  %address = or i64 %top, %wide_low
  ret i64 %address
}

define void @amd_load(ptr %registers, i64 %mask, i64 %addresses, i64 %data, i64 %size) {
entry:
  %all = call i64 @pair(ptr %registers, i64 %mask)
  %site = load i32, ptr @site
  %rows = getelementptr i8, ptr %registers, i64 %data
  %words = lshr i64 %size, 2
  br label %loop
loop:
  %lanes = phi i64 [ %all, %entry ], [ %rest, %small ], [ %rest, %whole ]
  %more = icmp ne i64 %lanes, 0
  br i1 %more, label %lane, label %done
lane:
  %i = call i64 @llvm.cttz.i64(i64 %lanes, i1 true)
  %rest = call i64 @without_first(i64 %lanes)
  call ptr @emu_enter_lane(i64 %i)
  %address = call i64 @address_of_lane(ptr %registers, i64 %addresses, i64 %i)
  %host = call ptr @access(i64 %address, i64 %size, i32 %site, i32 0)
  %column = getelementptr i32, ptr %rows, i64 %i
  %is_small = icmp eq i64 %words, 0
  br i1 %is_small, label %small, label %whole
small:
  store i32 0, ptr %column
  call void @copy_small(ptr %column, ptr %host, i64 %size)
  br label %loop
whole:
  call void @copy_words(ptr %column, i64 256, ptr %host, i64 4, i64 %words)
  br label %loop
done:
  ret void
}

define void @amd_store(ptr %registers, i64 %mask, i64 %addresses, i64 %data, i64 %size) {
entry:
  call void @emu_release()
  %all = call i64 @pair(ptr %registers, i64 %mask)
  %site = load i32, ptr @site
  %rows = getelementptr i8, ptr %registers, i64 %data
  %words = lshr i64 %size, 2
  %registers_used = call i64 @llvm.umax.i64(i64 %words, i64 1)
  br label %loop
loop:
  %lanes = phi i64 [ %all, %entry ], [ %rest, %small ], [ %rest, %whole ]
  %more = icmp ne i64 %lanes, 0
  br i1 %more, label %lane, label %done
lane:
  %i = call i64 @llvm.cttz.i64(i64 %lanes, i1 true)
  %rest = call i64 @without_first(i64 %lanes)
  call ptr @emu_enter_lane(i64 %i)
  %column = getelementptr i32, ptr %rows, i64 %i
  call void @copy_words(ptr @emu_staged, i64 4, ptr %column, i64 256, i64 %registers_used)
  %address = call i64 @address_of_lane(ptr %registers, i64 %addresses, i64 %i)
  %host = call ptr @access(i64 %address, i64 %size, i32 %site, i32 9)  ; a staged write
  %is_small = icmp eq i64 %words, 0
  br i1 %is_small, label %small, label %whole
small:
  call void @copy_small(ptr %host, ptr %column, i64 %size)
  br label %loop
whole:
  call void @copy_words(ptr %host, i64 4, ptr %column, i64 256, i64 %words)
  br label %loop
done:
  call void @emu_release()
  ret void
}

; One byte or two.
define internal void @copy_small(ptr %to, ptr %from, i64 %size) alwaysinline {
  %last = sub i64 %size, 1
  %last_from = getelementptr i8, ptr %from, i64 %last
  %last_to = getelementptr i8, ptr %to, i64 %last
  %first_byte = load i8, ptr %from
  %last_byte = load i8, ptr %last_from
  store i8 %first_byte, ptr %to
  store i8 %last_byte, ptr %last_to
  ret void
}

; How many of so many bytes there are, if the unwritten ones at their end are left out.
define internal i64 @written_from(i64 %address, i64 %offset, i64 %size) {
entry:
  %initialised = call i64 @region_field(i64 %address, i64 4)
  %given = call i64 @llvm.usub.sat.i64(i64 %initialised, i64 %offset)
  %origin = call i64 @region_field(i64 %address, i64 6)
  %all_flags = call i64 @region_field(i64 %address, i64 1)
  %first = add i64 %origin, %offset
  %start = add i64 %all_flags, %first
  %flags = inttoptr i64 %start to ptr
  br label %loop
loop:
  %count = phi i64 [ %size, %entry ], [ %last, %look ]
  %more = icmp ugt i64 %count, %given
  br i1 %more, label %look, label %done
look:
  %last = sub i64 %count, 1
  %at = getelementptr i8, ptr %flags, i64 %last
  %flag = load i8, ptr %at
  %is_written = icmp ne i8 %flag, 0
  br i1 %is_written, label %done, label %loop
done:
  ret i64 %count
}

; The back end widens a scalar load up to its alignment, which cannot reach another page. So an aligned one may
; run past its buffer's end, or past what has been written of it, and gets poison there.
define void @amd_load_scalars(ptr %registers, i64 %place, i64 %data, i64 %size) {
  %address = call i64 @pair(ptr %registers, i64 %place)
  %capacity = call i64 @region_field(i64 %address, i64 3)
  %offset = and i64 %address, u0x0000FFFFFFFFFFFF
  %room = call i64 @llvm.usub.sat.i64(i64 %capacity, i64 %offset)
  %low_bits = sub i64 %size, 1
  %excess = and i64 %offset, %low_bits
  %is_aligned = icmp eq i64 %excess, 0
  %starts_inside = icmp ne i64 %room, 0
  %may_overhang = and i1 %is_aligned, %starts_inside
  %inside = call i64 @llvm.umin.i64(i64 %size, i64 %room)
  %written = call i64 @written_from(i64 %address, i64 %offset, i64 %inside)
  %wanted = call i64 @llvm.umax.i64(i64 %written, i64 1)
  %count = select i1 %may_overhang, i64 %wanted, i64 %size
  %site = load i32, ptr @site
  call ptr @emu_enter_lane(i64 0)
  %host = call ptr @emu_access(i64 %address, i64 %count, i64 4, i32 %site, i32 0)
  %scalars = getelementptr i8, ptr %registers, i64 %data
  call void @llvm.memset.p0.i64(ptr %scalars, i8 -1, i64 %size, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %scalars, ptr %host, i64 %count, i1 false)
  ret void
}

; The race detector's cells start each launch empty, and begin with the stamp of their last write.
define void @amd_require_unwritten(ptr %registers, i64 %place, i64 %size) {
entry:
  %address = call i64 @pair(ptr %registers, i64 %place)
  %cells = call i64 @region_field(i64 %address, i64 2)
  %table = inttoptr i64 %cells to ptr
  %capacity = call i64 @region_field(i64 %address, i64 3)
  %shift = call i64 @region_field(i64 %address, i64 5)
  %offset = and i64 %address, u0x0000FFFFFFFFFFFF
  %past = add i64 %offset, %size
  %end = call i64 @llvm.umin.i64(i64 %past, i64 %capacity)
  %unwatched = icmp eq i64 %cells, 0
  br i1 %unwatched, label %done, label %loop
loop:
  %byte = phi i64 [ %offset, %entry ], [ %next, %loop ]
  %index = lshr i64 %byte, %shift
  %cell = getelementptr [3 x i64], ptr %table, i64 %index
  %write = load i64, ptr %cell
  %unwritten = icmp eq i64 %write, 0
  call void @require(i1 %unwritten)
  %next = add i64 %byte, 1
  %more = icmp ult i64 %next, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}

; A register may be spilled by fewer lanes than reload it, so scratch memory counts as written from the start.
define void @amd_poison_scratch(ptr %registers, i64 %size) {
entry:
  br label %loop
loop:
  %lane = phi i64 [ 0, %entry ], [ %next, %loop ]
  call ptr @emu_enter_lane(i64 %lane)
  %host = call ptr @emu_access(i64 u0x0003000000000000, i64 %size, i64 1, i32 0, i32 1)
  call void @llvm.memset.p0.i64(ptr %host, i8 -1, i64 %size, i1 false)
  %next = add i64 %lane, 1
  %more = icmp ult i64 %next, 64
  br i1 %more, label %loop, label %done
done:
  ret void
}
