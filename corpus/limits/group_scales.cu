// targets: sm_80
// An MMA loop that waits for its loads, and fetches new scales only when a group starts.

extern "C" __global__ void scaled_by_group(const uint2* a, const unsigned* b, const float4* scales,
                                           float4* out, int tiles, int group) {
    __shared__ float4 staged[32];
    float4 sum = {0, 0, 0, 0};
#pragma unroll 1
    for (int tile = 0; tile < tiles; tile++) {
        if (tile % group == 0) {
            staged[threadIdx.x] = scales[32 * tile + threadIdx.x];
            __syncthreads();
            sum.x *= staged[31 - threadIdx.x].x;
            __syncthreads();
        }
        uint2 left = a[32 * tile + threadIdx.x];
        unsigned right = b[32 * tile + threadIdx.x];
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                     : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
                     : "r"(left.x), "r"(left.y), "r"(right));
    }
    out[threadIdx.x] = sum;
}
