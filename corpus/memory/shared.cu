// Staging through shared memory, by plain stores and by cp.async.
//
// targets: sm_75 sm_80 sm_89 sm_90a sm_100a sm_120a

#include "../common.cuh"

KERNEL reverse(float* y, const float* x) {
  __shared__ float tile[256];
  tile[TID] = x[TID];
  __syncthreads();
  y[TID] = tile[255 - TID];
}
KERNEL reverse_computed(float* y) {
  __shared__ float tile[256];
  tile[TID] = TID * 0.5f;
  __syncthreads();
  y[TID] = tile[255 - TID];
}
KERNEL reverse_without_barrier(float* y, const float* x) {
  __shared__ volatile float tile[256];
  tile[TID] = x[TID];
  y[TID] = tile[TID ^ 1];
}
KERNEL load_barrier_store(float* y, const float* x) {
  extern __shared__ float dynamic[];
  y[TID] = dynamic[255 - TID];
  __syncthreads();
  dynamic[TID] = x[TID];
}
// The store comes last in the text, and reaches the load round the back edge.
KERNEL rotated_loop(float* y, const float* x, int n) {
  extern __shared__ float dynamic[];
  float s = 0;
  ROLLED for (int i = 0; i < n; ++i) {
    __syncthreads();
    s += dynamic[i % 2 * 256 + 255 - TID];
    dynamic[(i + 1) % 2 * 256 + TID] = x[i * 256 + TID];
  }
  y[TID] = s;
}
KERNEL vector_shared_only(float* y, const float* x) {
  __shared__ float4 tile[64];
  reinterpret_cast<float*>(tile)[TID] = x[TID];
  __syncthreads();
  float4 v = tile[TID % 64];
  y[TID] = v.x * v.y + v.z * v.w;
}

#if __CUDA_ARCH__ >= 800
INLINE void copy_16(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
}
INLINE void commit() { asm volatile("cp.async.commit_group;"); }
template <int PENDING> INLINE void wait() { asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory"); }

KERNEL async_once(float* y, const float* x) {
  __shared__ float tile[256];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared_address(tile + TID)), "l"(x + TID));
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  y[TID] = tile[255 - TID];
}
KERNEL async_three_stages(float* y, const float4* x, int n) {
  __shared__ float4 tiles[4][128];
  UNROLL for (int i = 0; i < 3; ++i) copy_16(&tiles[i][TID], x + i * 128 + TID), commit();
  float s = 0;
  ROLLED for (int i = 0; i < n; ++i) {
    wait<2>();
    __syncthreads();
    s += tiles[i % 4][127 - TID].y;
    copy_16(&tiles[(i + 3) % 4][TID], x + (i + 3) * 128 + TID), commit();
  }
  y[TID] = s;
}
KERNEL async_private(float* y, const float4* x) {
  __shared__ float4 tile[128];
  copy_16(tile + TID, x + TID), commit(), wait<0>();
  y[TID] = tile[TID].z;
}
KERNEL async_to_mbarrier(float* y, const float4* x) {
  __shared__ float4 tile[128];
  __shared__ u64 done;
  u32 barrier = shared_address(&done), ready = 0;
  if (TID == 0) asm volatile("mbarrier.init.shared.b64 [%0], 128;" ::"r"(barrier) : "memory");
  __syncthreads();
  copy_16(tile + TID, x + TID);
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(barrier) : "memory");
  while (!ready)
    asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p;}"
                 : "=r"(ready) : "r"(barrier) : "memory");
  y[TID] = tile[127 - TID].z;
}
KERNEL async_never_awaited(float* y, const float4* x) {
  __shared__ float4 tile[128];
  copy_16(tile + TID, x + TID), commit();
  __syncthreads();
  y[TID] = tile[127 - TID].z;
}
#endif
