// Hard tensor and asynchronous cases, model-labelled: unusual spellings, and look-alikes that lack one link.
//
// targets: sm_80 sm_89 sm_90a sm_100a sm_120a
#include "../../corpus/common.cuh"
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
namespace wmma = nvcuda::wmma;
namespace ptx = cuda::ptx;

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define HOPPER 1
#endif
#define ACC(c) "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
#define OPERANDS(a, b) "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y)
#define FRAGMENTS " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}"

INLINE float4 mma(uint4 a, uint2 b, float4 c = {}) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32" FRAGMENTS ";" : ACC(c) : OPERANDS(a, b));
  return c;
}
INLINE uint2 mma_half(uint2 a, u32 b, uint2 c = {}) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%0,%1};"
               : "+r"(c.x), "+r"(c.y) : "r"(a.x), "r"(a.y), "r"(b));
  return c;
}
INLINE float4 mma_fp8(uint4 a, uint2 b, float4 c = {}) {
#if __CUDA_ARCH__ >= 890
  asm volatile("mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e4m3.f32" FRAGMENTS ";" : ACC(c) : OPERANDS(a, b));
#endif
  return c;
}
INLINE float4 mma_fp4(uint4 a, uint2 b, u32 scale, float4 c = {}) {
#if __CUDA_ARCH__ == 1200
  asm volatile("mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0" FRAGMENTS
               ", %10, {0,0}, %10, {0,0};" : ACC(c) : OPERANDS(a, b), "r"(scale));
#endif
  return c;
}
INLINE uint2 load_matrix(const void* p) {
  uint2 r;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(r.x), "=r"(r.y) : "r"(shared_address(p)) : "memory");
  return r;
}
INLINE void store_matrix(void* p, u32 v) {
#if __CUDA_ARCH__ >= 900
  asm volatile("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0], {%1};" ::"r"(shared_address(p)), "r"(v) : "memory");
#endif
}
INLINE void copy_async(void* to, const void* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from) : "memory");
}
template <class To, class From> INLINE To bits(From v) { To r; memcpy(&r, &v, sizeof r); return r; }
extern __shared__ uint4 tile[];

//: +PATTERN-02 +PATTERN-14 -PATTERN-05
KERNEL odd_wmma_bf16_tall(const __nv_bfloat16* x, float* out, int n) {
  wmma::fragment<wmma::matrix_a, 32, 8, 16, __nv_bfloat16, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 32, 8, 16, __nv_bfloat16, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 32, 8, 16, float> c;
  wmma::fill_fragment(c, 0);
  ROLLED for (int k = 0; k < n; k++, x += 1024) {
    wmma::load_matrix_sync(a, x, 16);
    wmma::load_matrix_sync(b, x + 512, 16);
    wmma::mma_sync(c, a, b, c);
  }
  wmma::store_matrix_sync(out, c, 8, wmma::mem_row_major);
}

// Two accumulators trade places in every iteration.
//: +PATTERN-02
KERNEL odd_accumulators_rotate(uint2* p, const u32* b, int n) {
  uint2 a = p[TID], even = {}, odd = {};
  ROLLED for (int k = 0; k < n; k++) {
    uint2 next = mma_half(a, b[k], even);
    even = odd, odd = next;
  }
  p[TID] = even, p[TID + 32] = odd;
}

// Each result is the next product's A operand, never its C.
//: -PATTERN-02 +PATTERN-14 -PATTERN-13
KERNEL odd_matrix_power(uint2* p, u32 b, int n) {
  uint2 a = p[TID];
  ROLLED for (int k = 0; k < n; k++) a = mma_half(mma_half(a, b), b);
  p[TID] = a;
}

// The bias in C is loop-invariant and the results meet only in a maximum.
//: -PATTERN-02
KERNEL odd_best_biased_product(const uint4* a, const uint2* b, float4* p, int n) {
  float4 bias = p[TID], best = {};
  ROLLED for (int k = 0; k < n; k++) {
    float4 d = mma(a[TID], b[k], bias);
    best = {fmaxf(best.x, d.x), fmaxf(best.y, d.y), fmaxf(best.z, d.z), fmaxf(best.w, d.w)};
  }
  p[TID] = best;
}

//: sm_89 sm_120a +PATTERN-03 -PATTERN-02 -EXT-19
//: sm_90a sm_100a +EXT-19 -PATTERN-03
KERNEL odd_fp8_optional_second_step(const uint4* a, const uint2* b, float4* p, int more) {
  float4 c = mma_fp8(a[TID], b[TID]);
  if (more) c = mma_fp8(a[TID + 32], b[TID + 32], c);
  p[TID] = c;
}

// An FP8 product seeds an FP16 one: neither kind has two links.
//: sm_89 sm_120a -PATTERN-03 -PATTERN-02 -EXT-19
KERNEL odd_fp8_into_fp16(const uint4* a, const uint2* b, float4* p) {
#if __CUDA_ARCH__ == 890 || __CUDA_ARCH__ == 1200
  p[TID] = mma(a[TID], b[TID], mma_fp8(a[TID + 32], b[TID + 32]));
#endif
}

// FP8 values are unpacked and stored; the product takes other operands.
//: sm_89 sm_90a sm_100a sm_120a -EXT-19 -PATTERN-02
KERNEL odd_fp8_unpacked_aside(const uint4* a, const uint2* b, u32* q, float* p) {
#if __CUDA_ARCH__ >= 890
  u32 wide;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(wide) : "h"(u16(q[TID])));
  p[TID] += mma(a[TID], b[TID]).x;
  q[TID] = wide;
#endif
}

//: sm_120a +PATTERN-04 -PATTERN-03 +PATTERN-21
KERNEL odd_fp4_skips_zero_scales(const uint4* a, const uint2* b, const u32* scales, float4* p, int n) {
#if __CUDA_ARCH__ == 1200
  float4 c = {};
  ROLLED for (int k = 0; k < n; k++)
    if (u32 s = scales[k]) c = mma_fp4(a[k * 32 + TID], b[k * 32 + TID], s, c);
  p[TID] = c;
#endif
}

// The first result supplies the second product's scales.
//: sm_120a -PATTERN-04
KERNEL odd_fp4_result_as_scale(const uint4* a, const uint2* b, float4* p, u32 s) {
#if __CUDA_ARCH__ == 1200
  float4 first = mma_fp4(a[TID], b[TID], s);
  p[TID] = mma_fp4(a[TID], b[TID + 32], __float_as_uint(first.x) >> 23);
#endif
}

// The B fragment holds packed nibbles, loaded an iteration ahead and converted on the way.
//: +PATTERN-05 +EXT-10 +PATTERN-02
KERNEL odd_ldsm_ahead_dequantised(const uint4* a, float4* p, int n) {
  auto widen = [](u32 q) { return bits<u32>(__hsub2(bits<__half2>((q & 0xf000f) | 0x64006400), __float2half2_rn(1032.f))); };
  float4 c = {};
  uint2 q = load_matrix(tile + TID);
  ROLLED for (int k = 1; k < n; k++) {
    uint2 b = {widen(q.x), widen(q.y)};
    q = load_matrix(tile + k * 32 + TID);
    c = mma(a[k * 32 + TID], b, c);
  }
  p[TID] = c;
}

//: -PATTERN-05 -PATTERN-02 -PATTERN-13
KERNEL odd_ldsm_is_the_bias(uint2* p, u32 b) { p[TID] = mma_half(p[TID], b, load_matrix(tile + TID)); }

// The loaded matrix holds indices, which only address the operand.
//: -PATTERN-05
KERNEL odd_ldsm_gives_indices(uint2* p, const u32* b) {
  uint2 at = load_matrix(tile + TID);
  p[TID] = mma_half(p[at.x], b[at.y]);
}

//: +PATTERN-06 +PATTERN-05 +PATTERN-02 +PATTERN-13 +PATTERN-28 -PATTERN-17
KERNEL odd_pipeline_object_gemm(const uint4* x, float* out, int n) {
  auto pipe = cuda::make_pipeline();
  auto fetch = [&](int k) {
    pipe.producer_acquire();
    cuda::memcpy_async(tile + (k & 3) * 32 + TID, x + k * 32 + TID, cuda::aligned_size_t<16>(16), pipe);
    pipe.producer_commit();
  };
  float4 c = {};
  fetch(0), fetch(1);
  ROLLED for (int k = 0; k < n; k++) {
    cuda::pipeline_consumer_wait_prior<1>(pipe);
    __syncthreads();
    uint2 u = load_matrix(tile + (k & 3) * 32 + TID), v = load_matrix(tile + (k & 3) * 32 + (TID ^ 16));
    c = mma({u.x, u.y, v.x, v.y}, v, c);
    pipe.consumer_release();
    fetch(k + 2);
  }
  atomicAdd(out + TID, c.x + c.y), atomicAdd(out + TID + 32, c.z + c.w);
}

// The copies sit in a loop; the commit and the wait follow it.
//: +PATTERN-06 -PATTERN-13 -PATTERN-17
KERNEL odd_gather_then_wait_all(const uint4* x, const int* index, uint4* out, int n) {
  ROLLED for (int i = TID; i < n; i += 32) copy_async(tile + i, x + index[i]);
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[TID] = tile[TID];
}

// The commit and the wait come before the only copy.
//: -PATTERN-06
KERNEL odd_drain_then_copy(uint4* x) {
  asm volatile("cp.async.commit_group; cp.async.wait_group 0;" ::: "memory");
  x[TID] = tile[TID];
  copy_async(tile + TID, x + TID + 64);
}

// The copy completes on an mbarrier, with no commit group.
//: -PATTERN-06
//: sm_90a sm_100a sm_120a +EXT-04 -EXT-03
KERNEL odd_copy_completes_on_barrier(uint4* x, u32 phase) {
  u32 bar = shared_address(tile + 64);
  copy_async(tile + TID, x + TID);
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(bar) : "memory");
#if __CUDA_ARCH__ >= 900
  while (!ptx::mbarrier_try_wait_parity((uint64_t*)(tile + 64), phase)) {}
#endif
  x[TID] = tile[TID ^ 1];
}

// Half-precision sums leave a loop and are stored without a conversion.
//: sm_90a sm_100a sm_120a +PATTERN-07 +PATTERN-02 -PATTERN-17
KERNEL odd_stsm_half_sums(uint2* p, const u32* b, int n) {
#if __CUDA_ARCH__ >= 900
  uint2 c = {};
  ROLLED for (int k = 0; k < n; k++) c = mma_half(p[TID], b[k], c);
  store_matrix(tile + TID, c.x), store_matrix(tile + TID + 32, c.y);
  __syncthreads();
  ((uint4*)p)[TID] = tile[TID];
#endif
}

// The matrix store stages an input; the product leaves through a global store.
//: sm_90a sm_100a sm_120a -PATTERN-07 +PATTERN-05 -PATTERN-17
KERNEL odd_stsm_stages_input(const float2* x, const uint4* a, float4* out) {
#if __CUDA_ARCH__ >= 900
  store_matrix(tile + TID, bits<u32>(__float22half2_rn(x[TID])));
  __syncthreads();
  out[TID] = mma(a[TID], load_matrix(tile + TID));
#endif
}

//: sm_90a sm_100a sm_120a +EXT-04 -EXT-03
KERNEL odd_barrier_object(int* p) {
#if __CUDA_ARCH__ >= 900
  auto& bar = *(cuda::barrier<cuda::thread_scope_block>*)tile;
  auto token = bar.arrive();
  p[TID] = 1;
  bar.wait(std::move(token));
  p[TID + 64] = 2;
#endif
}

// The test's result is counted; only the counter decides the back edge.
//: sm_90a sm_100a sm_120a -EXT-04 +PATTERN-14
KERNEL odd_count_ready_barriers(int* p, int n) {
#if __CUDA_ARCH__ >= 900
  int ready = 0;
  ROLLED for (int i = 0; i < n; i++) ready += ptx::mbarrier_try_wait_parity((uint64_t*)tile + i, 0);
  p[TID] = ready;
#endif
}

//: sm_90a sm_100a sm_120a +EXT-03 -PATTERN-06
KERNEL odd_tensor_store_3d(const void* map, int z) {
#if __CUDA_ARCH__ >= 900
  tile[TID] = {TID, 1, 2, 3};
  ptx::fence_proxy_async(ptx::space_shared);
  __syncthreads();
  if (TID == 0) {
    int at[3] = {0, int(blockIdx.x), z};
    ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, map, at, tile);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
  }
#endif
}

// Bytes are expected and awaited, but this kernel copies nothing.
//: sm_90a sm_100a sm_120a -EXT-03 +EXT-04
KERNEL odd_expect_without_copy(uint4* p) {
#if __CUDA_ARCH__ >= 900
  auto bar = (uint64_t*)(tile + 64);
  ptx::fence_proxy_async(ptx::space_shared);
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, bar, 512);
  while (!ptx::mbarrier_try_wait_parity(bar, 0)) __nanosleep(40);
  p[TID] = tile[TID];
#endif
}

#if HOPPER
INLINE void arrive() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int N> INLINE void await(float4& c) { asm volatile("wgmma.wait_group.sync.aligned %4;" : ACC(c) : "n"(N) : "memory"); }
INLINE void gmma(float4& c, u64 a, u64 b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0,%1,%2,%3}, %4, %5, 1, 1, 1;" : ACC(c) : "l"(a), "l"(b));
}
#endif

// One MMA in each batch, but the loop leaves batches pending.
//: sm_90a +EXT-01 -EXT-02 -PATTERN-02
KERNEL odd_wgmma_single_batches(float4* p, u64 a, u64 b, int n) {
#if HOPPER
  float4 c = p[TID];
  ROLLED do {
    arrive(), gmma(c, a, b), commit();
    arrive(), gmma(c, a + 2, b + 2), commit(), await<1>(c);
    a += 4;
  } while (--n);
  await<0>(c);
  p[TID] = c;
#endif
}

//: sm_90a +EXT-02/every-mma
KERNEL odd_wgmma_clamped_between(float4* p, u64 a, u64 b) {
#if HOPPER
  float4 c = p[TID];
  UNROLL for (int k = 0; k < 3; k++) {
    arrive(), gmma(c, a + k, b), commit(), await<0>(c);
    c.x = fmaxf(c.x, 0);
  }
  p[TID] = c;
#endif
}

//: sm_90a +EXT-02/split-batch -EXT-02/every-mma
KERNEL odd_wgmma_three_then_two(float4* p, u64 a, u64 b, int n) {
#if HOPPER
  float4 c = p[TID];
  ROLLED do {
    arrive(), gmma(c, a, b), gmma(c, a + 2, b), gmma(c, a + 4, b), commit(), await<0>(c);
    arrive(), gmma(c, a + 6, b), gmma(c, a + 8, b), commit(), await<0>(c);
  } while (--n);
  p[TID] = c;
#endif
}

//: sm_90a +EXT-01 -EXT-02
KERNEL odd_wgmma_two_accumulators(float4* p, u64 a, u64 b, int n) {
#if HOPPER
  float4 c = p[TID], d = p[TID + 128];
  ROLLED do {
    arrive(), gmma(c, a, b), gmma(c, a + 2, b), commit(), await<0>(c);
    arrive(), gmma(d, a + 4, b), gmma(d, a + 6, b), commit(), await<0>(d);
  } while (--n);
  p[TID] = c, p[TID + 128] = d;
#endif
}

#if __CUDA_ARCH__ >= 900
template <int N> INLINE void shrink() { asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(N)); }
template <int N> INLINE void grow() { asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(N)); }
#endif

// Too few registers for six accumulators.
#undef KERNEL
#define KERNEL extern "C" __global__ void __maxnreg__(32)

//: +PATTERN-02 +PATTERN-05 +PATTERN-09/spill -PATTERN-09/object
KERNEL odd_chains_under_pressure(float4* p, int n) {
  float4 c[6] = {};
  ROLLED do {
    uint4 a = tile[n];
    UNROLL for (int i = 0; i < 6; i++) c[i] = mma(a, load_matrix(tile + i * 32 + TID), c[i]);
  } while (--n);
  UNROLL for (int i = 0; i < 6; i++) p[i * 32 + TID] = c[i];
}

// The register budgets need a known block size.
#undef KERNEL
#define KERNEL extern "C" __global__ void __launch_bounds__(384, 1)

// The role is the warpgroup's number, broadcast from lane 0.
//: sm_90a sm_100a sm_120a +EXT-05
KERNEL odd_roles_by_broadcast(int* p, int n) {
#if __CUDA_ARCH__ >= 900
  if (__shfl_sync(ALL_LANES, TID / 128, 0) < 2) {
    grow<208>();
    ROLLED for (int i = 0; i < n; i++) p[TID] = p[TID] * 3 + p[i];
  } else {
    shrink<56>();
    ROLLED for (int i = 0; i < n; i++) atomicMax(p + i, n);
  }
#endif
}

// Every thread shrinks and then grows: there are no opposite arms.
//: sm_90a sm_100a sm_120a -EXT-05
KERNEL odd_budgets_in_sequence(int* p) {
#if __CUDA_ARCH__ >= 900
  shrink<56>();
  if (TID < 128) p[TID] = 1;
  __syncthreads();
  grow<168>();
  p[TID + 512] = 2;
#endif
}
