; The loop that runs threads. The files of this folder are joined into one module, and machine.py reads
; and writes the variables whose names start with emu_.

; Set for a launch.
@emu_arguments = global ptr null
@emu_block = global <4 x i32> zeroinitializer
@emu_grid = global <4 x i32> zeroinitializer
@emu_warps = global i64 0               ; in a workgroup
@emu_cluster = global i64 0             ; workgroups in one
@emu_warp_size = global i64 0
@emu_by_warp = global i64 0             ; whether a step runs a whole warp: see warps.ll
@emu_thread_ids = global ptr null       ; x, y, z and lane, for each thread of a workgroup
@emu_workgroup_ids = global ptr null    ; x, y, z and ordinal, for each workgroup of the batch
@emu_clocks = global ptr null           ; a row for each warp of the batch: see ordering.py
@emu_clock_stride = global i64 0
@emu_sites = global ptr null            ; these three have an entry for each lane of the batch
@emu_frames = global ptr null
@emu_mailboxes = global ptr null
@emu_frame_stride = global i64 0
@emu_mailbox_stride = global i64 0
@emu_shared_stride = global i64 0
@emu_private_stride = global i64 0

; The thread that is running.
@emu_slot = global i64 0                ; its index among the lanes of the batch
@emu_thread_id = global <4 x i32> zeroinitializer
@emu_workgroup_id = global <4 x i32> zeroinitializer
@emu_mailbox = global ptr null
@emu_site = global i32 0                ; where it stopped
@frame = internal global ptr null
@agent = internal global i64 0          ; its warp's place in the cluster
@warp_stamp = internal global i64 0

@emu_frame_bytes = global i64 0
@escape = internal global [128 x i64] zeroinitializer, align 16  ; larger than any host's jmp_buf

declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn

; Run each thread whose flag is set until it stops. Returns 0 if one of them faulted.
define i32 @emu_run(ptr %step, ptr %flags, i64 %warps) {
entry:
  store ptr @emu_staged, ptr @staged
  %jumped = call i32 @_setjmp(ptr @escape) returns_twice
  %first_time = icmp eq i32 %jumped, 0
  br i1 %first_time, label %loop, label %faulted
loop:
  %warp = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @run_warp(ptr %step, ptr %flags, i64 %warp)
  %next = add i64 %warp, 1
  %more = icmp ult i64 %next, %warps
  br i1 %more, label %loop, label %finished
finished:
  ret i32 1
faulted:
  ret i32 0
}

define internal void @run_warp(ptr %step, ptr %flags, i64 %warp) noinline {
entry:
  %warp_size = load i64, ptr @emu_warp_size
  %first_slot = mul i64 %warp, %warp_size
  %warp_in_workgroup = call i64 @enter_warp(i64 %warp)
  %first_thread = mul i64 %warp_in_workgroup, %warp_size
  %sites = load ptr, ptr @emu_sites
  %by_warp = load i1, ptr @emu_by_warp
  br i1 %by_warp, label %together, label %loop
together:
  call void @step_warp(ptr %step, ptr %flags, i64 %first_slot, i64 %first_thread)
  ret void
loop:
  %lane = phi i64 [ 0, %entry ], [ %next, %advance ]
  %slot = add i64 %first_slot, %lane
  %flag = getelementptr i8, ptr %flags, i64 %slot
  %runs = load i1, ptr %flag
  br i1 %runs, label %run, label %advance
run:
  call void @enter_lane(i64 %slot, i64 %lane)
  %thread = add i64 %first_thread, %lane
  %thread_id = call <4 x i32> @id_at(ptr @emu_thread_ids, i64 %thread)
  store <4 x i32> %thread_id, ptr @emu_thread_id
  %mailbox = call ptr @row_at(ptr @emu_mailboxes, ptr @emu_mailbox_stride, i64 %slot)
  store ptr %mailbox, ptr @emu_mailbox
  %frame = call ptr @row_at(ptr @emu_frames, ptr @emu_frame_stride, i64 %slot)
  store ptr %frame, ptr @frame

  store i32 0, ptr @emu_site  ; exited, unless it says otherwise
  call void %step(ptr %frame)
  %site = load i32, ptr @emu_site
  %record = getelementptr i32, ptr %sites, i64 %slot
  store i32 %site, ptr %record
  br label %advance
advance:
  %next = add i64 %lane, 1
  %more = icmp ult i64 %next, %warp_size
  br i1 %more, label %loop, label %finished
finished:
  ret void
}

; These two make later accesses those of one thread. The first returns the warp's place in its workgroup.
define internal i64 @enter_warp(i64 %warp) {
  %warps = load i64, ptr @emu_warps
  %workgroup = udiv i64 %warp, %warps
  %place = urem i64 %warp, %warps
  %workgroup_id = call <4 x i32> @id_at(ptr @emu_workgroup_ids, i64 %workgroup)
  store <4 x i32> %workgroup_id, ptr @emu_workgroup_id
  %stride = load i64, ptr @emu_shared_stride
  %origin = mul i64 %workgroup, %stride
  store i64 %origin, ptr getelementptr (%Region, ptr @emu_regions, i64 2, i32 6)

  %known = call ptr @row_at(ptr @emu_clocks, ptr @emu_clock_stride, i64 %warp)
  store ptr %known, ptr @known
  %ordinal = extractelement <4 x i32> %workgroup_id, i32 3
  %cluster_size = load i32, ptr @emu_cluster
  %cluster = udiv i32 %ordinal, %cluster_size
  %rank = urem i32 %ordinal, %cluster_size
  %wide_rank = zext i32 %rank to i64
  %before = mul i64 %wide_rank, %warps
  %agent = add i64 %before, %place
  store i64 %agent, ptr @agent
  %stamp = call i64 @stamp_of_warp(i32 %cluster, i64 %agent, ptr %known)
  store i64 %stamp, ptr @warp_stamp
  ret i64 %place
}

define internal void @enter_lane(i64 %slot, i64 %lane) alwaysinline {
  store i64 %slot, ptr @emu_slot
  %stride = load i64, ptr @emu_private_stride
  %origin = mul i64 %slot, %stride
  store i64 %origin, ptr getelementptr (%Region, ptr @emu_regions, i64 3, i32 6)
  %warp_stamp = load i64, ptr @warp_stamp
  %lane_bits = shl i64 %lane, 34
  %stamp = or i64 %warp_stamp, %lane_bits
  store i64 %stamp, ptr @stamp
  ret void
}

define internal <4 x i32> @id_at(ptr %table_variable, i64 %index) alwaysinline {
  %table = load ptr, ptr %table_variable
  %row = getelementptr <4 x i32>, ptr %table, i64 %index
  %id = load <4 x i32>, ptr %row, align 4
  ret <4 x i32> %id
}

define internal ptr @row_at(ptr %table_variable, ptr %stride_variable, i64 %index) alwaysinline {
  %table = load ptr, ptr %table_variable
  %stride = load i64, ptr %stride_variable
  %offset = mul i64 %index, %stride
  %row = getelementptr i8, ptr %table, i64 %offset
  ret ptr %row
}

; Abandon the launch, by returning 0 to Python, unless the condition holds.
define void @emu_require(i1 zeroext %holds, i32 %site) {
  br i1 %holds, label %fine, label %fault
fine:
  ret void
fault:
  store i32 %site, ptr @emu_site
  call void @_longjmp(ptr @escape, i32 1)
  unreachable
}

; A coroutine's first act. Only LLVM knows the frame's size, so Python learns it by offering too little.
define ptr @emu_claim_frame(i64 %bytes) {
  store i64 %bytes, ptr @emu_frame_bytes
  %offered = load i64, ptr @emu_frame_stride
  %fits = icmp ule i64 %bytes, %offered
  call void @emu_require(i1 %fits, i32 0)
  %frame = load ptr, ptr @frame
  ret ptr %frame
}
