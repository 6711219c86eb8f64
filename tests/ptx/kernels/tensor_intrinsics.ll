; The matrix and asynchronous intrinsics, so that the simulator is known to read them as LLVM spells them.
; The kernels are only loaded. Each is compiled alone, for the target in its name.
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [1024 x i8] poison, align 1024
@barrier = internal addrspace(3) global i64 poison, align 8

define ptx_kernel void @sm_89(ptr addrspace(1) %global, i32 %r, <2 x half> %h, double %x) {
  call void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3) @tile, ptr addrspace(1) %global, i32 %r)
  call void @llvm.nvvm.cp.async.commit.group()
  call void @llvm.nvvm.cp.async.wait.group(i32 1)
  call void @llvm.nvvm.cp.async.mbarrier.arrive.noinc.shared(ptr addrspace(3) @barrier)
  %a = call {i32, i32} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x2.trans.b16.p3(ptr addrspace(3) @tile)
  store volatile {i32, i32} %a, ptr addrspace(1) %global
  %f16 = call {float, float, float, float} @llvm.nvvm.mma.m16n8k8.row.col.f32.f32(
      <2 x half> %h, <2 x half> %h, <2 x half> %h, float 0.0, float 0.0, float 0.0, float 0.0)
  store volatile {float, float, float, float} %f16, ptr addrspace(1) %global
  %fp8 = call {float, float, float, float} @llvm.nvvm.mma.m16n8k32.row.col.f32.e4m3.e5m2.f32(
      i32 %r, i32 %r, i32 0, i32 0, i32 %r, i32 %r, float 0.0, float 0.0, float 0.0, float 0.0)
  store volatile {float, float, float, float} %fp8, ptr addrspace(1) %global
  %f64 = call {double, double} @llvm.nvvm.mma.m8n8k4.row.col.f64(double %x, double %x, double 0.0, double 0.0)
  store volatile {double, double} %f64, ptr addrspace(1) %global
  %int = call {i32, i32} @llvm.nvvm.mma.m8n8k32.row.col.satfinite.s4.u4(i32 %r, i32 %r, i32 0, i32 0)
  store volatile {i32, i32} %int, ptr addrspace(1) %global
  %bits = call {i32, i32} @llvm.nvvm.mma.and.popc.m8n8k128.row.col.b1(i32 %r, i32 %r, i32 0, i32 0)
  store volatile {i32, i32} %bits, ptr addrspace(1) %global
  ret void
}

define ptx_kernel void @sm_90a(ptr addrspace(1) %global, ptr %map, i32 %r) {
  %leader = call {i32, i1} @llvm.nvvm.elect.sync(i32 -1)
  store volatile {i32, i1} %leader, ptr addrspace(1) %global
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  call void @llvm.nvvm.mbarrier.init.shared(ptr addrspace(3) @barrier, i32 1)
  %state = call i64 @llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta(ptr addrspace(3) @barrier, i32 %r)
  %more = call i64 @llvm.nvvm.mbarrier.arrive.scope.cta.space.cta(ptr addrspace(3) @barrier, i32 1)
  %to = addrspacecast ptr addrspace(3) @tile to ptr addrspace(7)
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cluster(
      ptr addrspace(7) %to, ptr addrspace(3) @barrier, ptr addrspace(1) %global, i32 %r, i16 0, i64 0, i1 0, i1 1)
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.2d(
      ptr addrspace(3) @tile, ptr addrspace(3) @barrier, ptr %map, i32 %r, i32 0, i64 0, i1 1)
  %done = call i1 @llvm.nvvm.mbarrier.try.wait.parity.scope.cta.space.cta(ptr addrspace(3) @barrier, i32 %r)
  store volatile i1 %done, ptr addrspace(1) %global
  call void @llvm.nvvm.wgmma.fence.sync.aligned()
  call void @llvm.nvvm.wgmma.commit_group.sync.aligned()
  call void @llvm.nvvm.wgmma.wait_group.sync.aligned(i64 0)
  call void @llvm.nvvm.stmatrix.sync.aligned.m8n8.x1.b16.p3(ptr addrspace(3) @tile, i32 %r)
  call void @llvm.nvvm.fence.proxy.async.shared_cta()
  call void @llvm.nvvm.cp.async.bulk.shared.cta.to.global(
      ptr addrspace(1) %global, ptr addrspace(3) @tile, i32 %r, i64 0, i1 1)
  call void @llvm.nvvm.cp.async.bulk.commit.group()
  call void @llvm.nvvm.cp.async.bulk.wait.group.read(i32 0)
  ret void
}

define ptx_kernel void @sm_100a(ptr addrspace(1) %global, i32 %r, i64 %matrix) {
  %at = inttoptr i32 %r to ptr addrspace(6)
  call void @llvm.nvvm.tcgen05.alloc.shared.cg1(ptr addrspace(3) @tile, i32 32)
  call void @llvm.nvvm.tcgen05.relinq.alloc.permit.cg1()
  call void @llvm.nvvm.tcgen05.cp.32x128b_warpx4.cg1(ptr addrspace(6) %at, i64 %matrix)
  call void @llvm.nvvm.tcgen05.mma.shared(ptr addrspace(6) %at, i64 %matrix, i64 %matrix, i32 %r, i1 1, i32 0, i32 1, i32 0)
  call void @llvm.nvvm.tcgen05.mma.shared.mxf4nvf4.block_scale.block16(
      ptr addrspace(6) %at, i64 %matrix, i64 %matrix, i32 %r, i1 0, ptr addrspace(6) %at, ptr addrspace(6) %at, i32 1, i32 0)
  call void @llvm.nvvm.tcgen05.commit.shared.cg1(ptr addrspace(3) @barrier)
  call void @llvm.nvvm.tcgen05.fence.after.thread.sync()
  %sums = call <2 x i32> @llvm.nvvm.tcgen05.ld.32x32b.x2(ptr addrspace(6) %at, i1 0)
  call void @llvm.nvvm.tcgen05.wait.ld()
  call void @llvm.nvvm.tcgen05.st.16x32bx2.x2(ptr addrspace(6) %at, i64 2, <2 x i32> %sums, i1 0)
  call void @llvm.nvvm.tcgen05.dealloc.cg1(ptr addrspace(6) %at, i32 32)
  ret void
}

define ptx_kernel void @sm_120a(ptr addrspace(1) %global, i32 %r) {
  %plain = call {float, float, float, float} @llvm.nvvm.mma.m16n8k32.row.col.kind.f8f6f4.f32.e2m1.e3m2.f32(
      i32 %r, i32 %r, i32 %r, i32 %r, i32 %r, i32 %r, float 0.0, float 0.0, float 0.0, float 0.0)
  store volatile {float, float, float, float} %plain, ptr addrspace(1) %global
  %scaled = call {float, float, float, float}
      @llvm.nvvm.mma.block.scale.m16n8k64.row.col.mxf4nvf4.scale.4x.f32.e2m1.e2m1.f32.ue4m3(
      i32 %r, i32 %r, i32 %r, i32 %r, i32 %r, i32 %r, float 0.0, float 0.0, float 0.0, float 0.0,
      i32 %r, i16 0, i16 0, i32 %r, i16 0, i16 0)
  store volatile {float, float, float, float} %scaled, ptr addrspace(1) %global
  ret void
}
