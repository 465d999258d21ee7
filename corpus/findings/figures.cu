// Kernels whose figures are easy to get wrong. None raises anything.
//
// targets: sm_80 sm_90a sm_120a

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../common.cuh"

#define EACH ROLLED for (int i = TID; i < n; i += 256)

KERNEL three_additions_clean(__half2* y, const __half2* x, int n) {
  EACH y[i] = __hadd2(__hadd2(__hadd2(x[i], y[i]), x[i + 4096]), x[i + 8192]);
}
KERNEL one_addition_clean(__nv_bfloat162* y, const __nv_bfloat162* x, int n) {
  EACH y[i] = __hadd2(x[i], y[i]);
}
KERNEL scalar_fma_clean(__half* y, int n) {
  __half x = y[TID];
  EACH x = __hfma(x, x, x);
  y[TID] = x;
}

template <bool DYNAMIC> INLINE void two_tiles(float* y) {
  __shared__ float first[256], second[DYNAMIC ? 1 : 256];
  extern __shared__ float launched[];
  float* other = DYNAMIC ? launched : second;
  first[TID] = y[TID], other[TID] = y[TID + 256];
  __syncthreads();
  y[TID] = first[TID ^ 1] * other[TID ^ 1];
}
KERNEL static_tiles_clean(float* y) { two_tiles<false>(y); }
KERNEL dynamic_tile_clean(float* y) { two_tiles<true>(y); }

KERNEL double_kept_clean(float* y, double* wide) {
  double scaled = y[TID] * 0.3;
  wide[TID] = scaled, y[TID] = scaled;
}
KERNEL double_shuffled_clean(float* y, const double* x) {
  y[TID] *= __shfl_xor_sync(ALL_LANES, x[TID], 1);
}
