// An MMA loop that waits for two loads on each trip, and for 16 more when a group of tiles starts.
//
// targets: sm_80

#include "../common.cuh"

KERNEL scaled_by_group(const uint2* a, const unsigned* b, const float* scales, float4* out, int tiles, int mask) {
  float4 sum = {0, 0, 0, 0};
  ROLLED for (int tile = 0; tile < tiles; tile++) {
    if ((tile & mask) == 0) {
#pragma unroll
      for (int i = 0; i < 16; i++) sum.x *= scales[512 * tile + 32 * i + threadIdx.x];
    }
    uint2 left = a[32 * tile + threadIdx.x];
    unsigned right = b[32 * tile + threadIdx.x];
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
                 : "r"(left.x), "r"(left.y), "r"(right));
  }
  out[threadIdx.x] = sum;
}
