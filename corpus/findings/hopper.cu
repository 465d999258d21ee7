// Twins for the rules about Hopper's pipelines. Each `*_clean` kernel differs from the kernel
// before it in one thing, and raises nothing.
//
// targets: sm_90a

#include "../async/async.cuh"

INLINE void multiply(float (&d)[4], u64 a, u64 b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a), "l"(b));
}

// Touching an accumulator in the middle of a batch makes ptxas wait for the MMAs before it.
template <bool MIDWAY> INLINE void batches(float* y, u64 a, u64 b, int n) {
  float d[4] = {};
  ROLLED for (int i = 0; i < n; ++i) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    multiply(d, a + i * 8, b), multiply(d, a + i * 8 + 2, b + 2);
    if (MIDWAY) y[512 + TID] = d[0];
    multiply(d, a + i * 8 + 4, b + 4), multiply(d, a + i * 8 + 6, b + 6);
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : : "memory");
    if (!MIDWAY) y[512 + TID] = d[0];
  }
  UNROLL for (int i = 0; i < 4; ++i) y[i * 128 + TID] = d[i];
}
KERNEL injected_waits(float* y, u64 a, u64 b, int n) { batches<true>(y, a, b, n); }
KERNEL injected_waits_clean(float* y, u64 a, u64 b, int n) { batches<false>(y, a, b, n); }

INLINE void multiply_and_wait(float (&d)[4], u64 a, u64 b) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  multiply(d, a, b);
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : : "memory");
}
// In these two, nothing could overlap.
KERNEL either_arm_clean(float* y, u64 a, u64 b, int n) {
  float d[4] = {};
  if (n) multiply_and_wait(d, a, b), y[TID] = d[0] + d[1] + d[2] + d[3];
  else multiply_and_wait(d, a + 7, b), y[TID + 128] = d[0] * d[1] * d[2] * d[3];
}
KERNEL two_products_clean(float* y, u64 a, u64 b) {
  float d[4] = {}, e[4];
  multiply_and_wait(d, a, b);
  UNROLL for (int i = 0; i < 4; ++i) e[i] = __expf(d[i]);
  __syncthreads();
  multiply_and_wait(e, a + 1, b);
  y[TID] = e[0] + e[1] + e[2] + e[3];
}

// One producer and two consumer warpgroups. The consumers need more than the 168 registers that
// each of 384 threads is launched with.
template <bool BUDGETS> INLINE void specialised(float* y, const TensorMap& map, int n) {
  constexpr int SUMS = 44;
  __shared__ alignas(128) u32 tile[2048];
  __shared__ Barrier full, drained;
  if (TID == 0) full.init(1), drained.init(256);
  __syncthreads();
  if (TID < 128) {
    if (BUDGETS) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (TID == 0) ROLLED for (int i = 0; i < n; ++i) drained.wait(~i & 1), full.expect(8192), load_tile(tile, map, 0, i, full);
    return;
  }
  if (BUDGETS) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
  float d[SUMS][4] = {};
  ROLLED for (int i = 0; i < n; ++i) {
    full.wait(i & 1);
    const u32* bits = tile + TID % 32;
    UNROLL for (int j = 0; j < SUMS; ++j)
      asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                   : "+f"(d[j][0]), "+f"(d[j][1]), "+f"(d[j][2]), "+f"(d[j][3])
                   : "r"(bits[0]), "r"(bits[32]), "r"(bits[64 + j * 32]));
    drained.arrive();
  }
  UNROLL for (int j = 0; j < SUMS; ++j)
    reinterpret_cast<float4*>(y)[j * 512 + TID] = make_float4(d[j][0], d[j][1], d[j][2], d[j][3]);
}
KERNEL __launch_bounds__(384, 1) budgets_dropped(float* y, MAP map, int n) { specialised<false>(y, map, n); }
KERNEL __launch_bounds__(384, 1) budgets_dropped_clean(float* y, MAP map, int n) { specialised<true>(y, map, n); }
