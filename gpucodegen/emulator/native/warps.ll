; Machine code runs a warp at a time, since its lanes share registers and a place in the program.
; Its step is `void (ptr frame, i64 lanes)`: the frames of the warp's lanes as one, and those that may go on.

@first_slot = internal global i64 0     ; of the warp that is running
@first_thread = internal global i64 0

define internal void @step_warp(ptr %step, ptr %flags, i64 %first_slot, i64 %first_thread) {
entry:
  %warp_size = load i64, ptr @emu_warp_size
  %own_flags = getelementptr i8, ptr %flags, i64 %first_slot
  br label %gather
gather:
  %above = phi i64 [ %warp_size, %entry ], [ %lane, %gather ]
  %higher = phi i64 [ 0, %entry ], [ %lanes, %gather ]
  %lane = sub i64 %above, 1
  %flag = getelementptr i8, ptr %own_flags, i64 %lane
  %byte = load i8, ptr %flag
  %bit = zext i8 %byte to i64
  %shifted = shl i64 %higher, 1
  %lanes = or i64 %shifted, %bit
  %more = icmp ne i64 %lane, 0
  br i1 %more, label %gather, label %gathered
gathered:
  %idle = icmp eq i64 %lanes, 0
  br i1 %idle, label %done, label %run
run:
  store i64 %first_slot, ptr @first_slot
  store i64 %first_thread, ptr @first_thread
  call void @emu_enter_lane(i64 0)
  %frame = call ptr @row_at(ptr @emu_frames, ptr @emu_frame_stride, i64 %first_slot)
  call void %step(ptr %frame, i64 %lanes)
  br label %done
done:
  ret void
}

; Make later accesses and faults those of this lane. Returns its mailbox.
define ptr @emu_enter_lane(i64 %lane) {
  %first_slot = load i64, ptr @first_slot
  %slot = add i64 %first_slot, %lane
  call void @enter_lane(i64 %slot, i64 %lane)
  %mailbox = call ptr @row_at(ptr @emu_mailboxes, ptr @emu_mailbox_stride, i64 %slot)
  ret ptr %mailbox
}

; x, y, z and lane. Only for a lane that exists.
define <4 x i32> @emu_lane_id(i64 %lane) {
  %first_thread = load i64, ptr @first_thread
  %thread = add i64 %first_thread, %lane
  %id = call <4 x i32> @id_at(ptr @emu_thread_ids, i64 %thread)
  ret <4 x i32> %id
}

; Say where these lanes have stopped: 0 if they have exited, or a site with no operation if they wait for
; their warp. A lane keeps its site until this is called again.
define void @emu_stop(i64 %lanes, i32 %site) {
entry:
  %sites = load ptr, ptr @emu_sites
  %first_slot = load i64, ptr @first_slot
  %own_sites = getelementptr i32, ptr %sites, i64 %first_slot
  br label %loop
loop:
  %left = phi i64 [ %lanes, %entry ], [ %rest, %record ]
  %none = icmp eq i64 %left, 0
  br i1 %none, label %done, label %record
record:
  %lane = call i64 @llvm.cttz.i64(i64 %left, i1 true)
  %place = getelementptr i32, ptr %own_sites, i64 %lane
  store i32 %site, ptr %place
  %below = sub i64 %left, 1
  %rest = and i64 %left, %below
  br label %loop
done:
  ret void
}

; Order what the warp's lanes have done before what they will do, as Ordering.release does.
define void @emu_release() {
  %first_slot = load i64, ptr @first_slot
  %warp_size = load i64, ptr @emu_warp_size
  %warp = udiv i64 %first_slot, %warp_size
  call i64 @enter_warp(i64 %warp)
  %known = load ptr, ptr @known
  %agent = load i64, ptr @agent
  %own = getelementptr i32, ptr %known, i64 %agent
  %clock = load i32, ptr %own
  %next = add i32 %clock, 1
  store i32 %next, ptr %own
  call i64 @enter_warp(i64 %warp)
  ret void
}
