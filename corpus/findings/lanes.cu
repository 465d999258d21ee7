// Accesses that would be slow if all 32 lanes ran them, or ran them alike. Only `bounded_stride`
// and `dynamic_stride` raise anything.
//
// targets: sm_80 sm_90a sm_120a

#include "../common.cuh"

KERNEL bounded_stride(float* y, int n) {
  if (global_index() < n) y[global_index() * 64] = 1;
}
KERNEL bounded_stride_clean(float* y) {
  if (global_index() < 2) y[global_index() * 64] = 1;
}

KERNEL two_ends_clean(float* y, const float* x, const int* length) {
  int i = global_index();
  if (i == 0 || i == *length - 1) y[i * 64] = x[i * 64];
}

// Lanes past the fourth would read beyond the array.
KERNEL first_lanes_clean(float* y, const float* x) {
  __shared__ float parts[4][8];
  if (TID % 32 < 8) parts[TID / 32][TID % 32] = x[TID];
  __syncthreads();
  if (TID < blockDim.x / 32) y[TID] = parts[TID][0];
}

template <int STRIDE> INLINE void beside_static(float* y, int n) {
  __shared__ float scale;
  extern __shared__ float launched[];
  if (TID == 0) scale = y[0];
  if (global_index() < n) launched[TID * STRIDE] = y[TID];
  __syncthreads();
  y[TID] = launched[TID] * scale;
}
KERNEL dynamic_stride(float* y, int n) { beside_static<32>(y, n); }
KERNEL dynamic_stride_clean(float* y, int n) { beside_static<33>(y, n); }

// Each lane leaves the loop with its own number.
KERNEL search_clean(float* y, const float* x) {
  __shared__ float tile[1024];
  tile[TID] = x[TID];
  __syncthreads();
  u32 root = 0;
  ROLLED while (root * root < TID * TID) ++root;
  y[TID] = tile[TID * 32 + root];
}
