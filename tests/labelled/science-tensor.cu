// Tensor-core and asynchronous-copy steps of dense solvers, model-labelled without sight of the signatures.
//
// targets: sm_80 sm_89 sm_90a sm_100a sm_120a
#include <mma.h>
#include "../../corpus/common.cuh"

namespace wmma = nvcuda::wmma;

#define ACC(c) "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
#define QUAD(a) "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w)
#define PAIR(b) "r"(b.x), "r"(b.y)
#define FRAGMENTS " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}"
#define MMA(kind, c, a, b) asm volatile("mma.sync.aligned." kind FRAGMENTS ";" : ACC(c) : QUAD(a), PAIR(b))
#define F16 "m16n8k16.row.col.f32.f16.f16.f32"
#define BF16 "m16n8k16.row.col.f32.bf16.bf16.f32"

INLINE uint4 load_matrices(const void* p) {
    uint4 r;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(shared_address(p)) : "memory");
    return r;
}

INLINE void copy_async(void* to, const void* from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;\ncp.async.commit_group;" ::"r"(shared_address(to)), "l"(from) : "memory");
}

INLINE void barrier_init(u64* bar, int count) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(bar)), "r"(count) : "memory");
}

INLINE void barrier_wait(u64* bar, int phase) {
    u32 done;
    do asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                    : "=r"(done) : "r"(shared_address(bar)), "r"(phase) : "memory");
    while (!done);
}

//: +PATTERN-02 -PATTERN-05 -EXT-11
KERNEL sci_gram_wmma(const __half* a, float* g, int n) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> x;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> y;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
    wmma::fill_fragment(c, 0.0f);
    ROLLED for (int k = 0; k < n; k++) {
        wmma::load_matrix_sync(x, a + k * 512, 16);
        wmma::load_matrix_sync(y, a + k * 512 + 256, 16);
        wmma::mma_sync(c, x, y, c);
    }
    wmma::store_matrix_sync(g, c, 16, wmma::mem_row_major);
}

//: +EXT-11 +EXT-15 -PATTERN-02 -EXT-13
KERNEL sci_schur_double(const double* a, const double* b, double* s, int n) {
    wmma::fragment<wmma::matrix_a, 8, 8, 4, double, wmma::row_major> x;
    wmma::fragment<wmma::matrix_b, 8, 8, 4, double, wmma::col_major> y;
    wmma::fragment<wmma::accumulator, 8, 8, 4, double> c;
    wmma::load_matrix_sync(c, s, 8, wmma::mem_row_major);
    ROLLED for (int k = 0; k < n; k++) {
        wmma::load_matrix_sync(x, a + k * 32, 4);
        wmma::load_matrix_sync(y, b + k * 32, 4);
        wmma::mma_sync(c, x, y, c);
    }
    wmma::store_matrix_sync(s, c, 8, wmma::mem_row_major);
}

// Split precision: the low and high parts of A accumulate in one fragment.
//: +PATTERN-02 +PATTERN-28
KERNEL sci_split_product(const uint4* a, const uint2* b, float* out) {
    float4 c = {};
    uint4 lo = a[TID], hi = a[TID + 32];
    uint2 y = b[TID];
    MMA(BF16, c, lo, y);
    MMA(BF16, c, hi, y);
    atomicAdd(out + TID, c.x), atomicAdd(out + TID + 32, c.y), atomicAdd(out + TID + 64, c.z), atomicAdd(out + TID + 96, c.w);
}

//: -PATTERN-02 -PATTERN-13
KERNEL sci_dft_parts(const uint4* twiddle, const uint2* signal, float4* out) {
    float4 re = {}, im = {};
    uint4 c = twiddle[TID], s = twiddle[TID + 32];
    uint2 x = signal[TID];
    MMA(F16, re, c, x);
    MMA(F16, im, s, x);
    out[TID] = re, out[TID + 32] = im;
}

// The first product is the second's A operand, not its accumulator.
//: -PATTERN-02
KERNEL sci_dct_two_sided(const uint2* block, const u32* basis, uint2* out) {
    uint2 a = block[TID], t, d;
    u32 b = basis[TID];
#define HALF_MMA(d, a) asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%5,%5};" \
                           : "=r"(d.x), "=r"(d.y) : PAIR(a), "r"(b), "r"(0))
    HALF_MMA(t, a);
    HALF_MMA(d, t);
    out[TID] = d;
}

//: -EXT-11
KERNEL sci_block_correlation(const u32* a, const u32* b, int2* out) {
    int2 c = {};
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};" : "+r"(c.x), "+r"(c.y) : "r"(a[TID]), "r"(b[TID]));
    out[TID] = c;
}

//: +PATTERN-02 +PATTERN-05 +PATTERN-06 +PATTERN-13 -PATTERN-17 -EXT-03
KERNEL sci_panel_pipeline(const uint4* panel, float4* out, int n) {
    __shared__ uint4 ring[4][64];
    float4 c = {};
    copy_async(&ring[0][TID], panel + TID);
    copy_async(&ring[1][TID], panel + 64 + TID);
    ROLLED for (int k = 0; k < n; k++) {
        copy_async(&ring[(k + 2) & 3][TID], panel + (k + 2) * 64 + TID);
        asm volatile("cp.async.wait_group 2;" ::: "memory");
        __syncthreads();
        uint4 a = load_matrices(&ring[k & 3][TID % 32]);
        uint2 b;
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
                     : "=r"(b.x), "=r"(b.y) : "r"(shared_address(&ring[k & 3][32 + TID % 16])) : "memory");
        MMA(F16, c, a, b);
    }
    out[TID] = c;
}

//: +PATTERN-17 -PATTERN-02 -PATTERN-05 -PATTERN-06 -PATTERN-07 -PATTERN-13
KERNEL sci_plain_fragments(const uint4* a, const uint2* b, float4* out) {
    __shared__ uint4 tile[32];
    tile[TID] = a[TID];
    __syncthreads();
    float4 c = {};
    uint4 x = tile[TID ^ 3];
    uint2 y = b[TID];
    MMA(F16, c, x, y);
    __syncthreads();
    reinterpret_cast<float4*>(tile)[TID] = c;
    __syncthreads();
    out[TID] = reinterpret_cast<float4*>(tile)[31 - TID];
}

//: -PATTERN-05 -PATTERN-17
KERNEL sci_texel_swizzle(const uint4* texels, uint4* out) {
    __shared__ uint4 tile[32];
    tile[TID] = texels[TID];
    __syncthreads();
    out[TID] = load_matrices(tile + TID);
}

//: sm_90a sm_100a sm_120a +PATTERN-07 -PATTERN-02 -PATTERN-17
KERNEL sci_transposed_result(const uint4* a, const uint2* b, u32* out) {
#if __CUDA_ARCH__ >= 900
    __shared__ uint4 tile[16];
    float4 c = {};
    uint4 x = a[TID];
    uint2 y = b[TID];
    MMA(BF16, c, x, y);
    u32 top, bottom;
    asm("cvt.rn.bf16x2.f32 %0, %3, %2; cvt.rn.bf16x2.f32 %1, %5, %4;" : "=&r"(top), "=r"(bottom) : "f"(c.x), "f"(c.y), "f"(c.z), "f"(c.w));
    asm volatile("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {%1,%2};" ::"r"(shared_address(tile + TID % 16)), "r"(top), "r"(bottom) : "memory");
    __syncthreads();
    out[TID] = reinterpret_cast<u32*>(tile)[TID];
#endif
}

//: +PATTERN-10 -PATTERN-21
KERNEL sci_banded_sparse(const uint2* a, const uint2* b, const u32* pattern, float4* out) {
    float4 c = {};
    uint2 x = a[TID], y = b[TID];
    asm("mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6,%7}, {%0,%1,%2,%3}, %8, 1;"
        : ACC(c) : PAIR(x), PAIR(y), "r"(pattern[TID]));
    out[TID] = c;
}

//: -PATTERN-10
KERNEL sci_dithered_product(const uint4* a, const uint2* b, float4* out) {
    float4 c = {};
    uint4 x = a[TID];
    uint2 y = b[TID];
    y.x &= 0xaaaaaaaa, y.y = 0xaaaaaaaa;
    MMA(F16, c, x, y);
    out[TID] = c;
}

//: sm_89 sm_120a +PATTERN-03 -PATTERN-04 -PATTERN-21 -EXT-19
//: sm_90a sm_100a +EXT-19 -PATTERN-03
KERNEL sci_fp8_preconditioner(const uint4* a, const uint2* b, float4* out, int n) {
#if __CUDA_ARCH__ >= 890
    float4 c = {};
    ROLLED for (int k = 0; k < n; k++) {
        uint4 x = a[k * 32 + TID];
        uint2 y = b[k * 32 + TID];
        MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", c, x, y);
    }
    out[TID] = c;
#endif
}

#define SCALED(kind, types, c, a, b, s)                                                                         \
    asm volatile("mma.sync.aligned." kind ".f32." types FRAGMENTS ", %10, {0,0}, %11, {0,0};" : ACC(c) \
                 : QUAD(a), PAIR(b), "r"(s.x), "r"(s.y))
#define FP4 "m16n8k64.row.col.kind::mxf4.block_scale.scale_vec::2X"

//: sm_120a +PATTERN-04 +PATTERN-21 -PATTERN-03 -PATTERN-10
KERNEL sci_fp4_sketch(const uint4* a, const uint2* b, float4* out, int n) {
#if __CUDA_ARCH__ == 1200
    float4 c = {};
    ROLLED for (int k = 0; k < n; k++) {
        uint4 x = a[k * 32 + TID];
        uint2 y = b[k * 64 + TID], s = b[k * 64 + 32 + TID];
        SCALED(FP4, "e2m1.e2m1.f32.ue8m0", c, x, y, s);
    }
    out[TID] = c;
#endif
}

// One FP4 product, then a chain of block-scaled FP8 products on an accumulator of its own.
//: sm_120a +PATTERN-21 -PATTERN-03 -PATTERN-04
KERNEL sci_scaled_mixture(const uint4* a, const uint2* b, float4* out) {
#if __CUDA_ARCH__ == 1200
    float4 c = {}, d = {};
    uint4 x = a[TID];
    uint2 y = b[TID], s = b[32 + TID];
    SCALED(FP4, "e2m1.e2m1.f32.ue8m0", d, x, y, s);
    UNROLL for (int k = 0; k < 2; k++)
        SCALED("m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X", "e4m3.e4m3.f32.ue8m0", c, x, y, s);
    out[TID] = c, out[TID + 32] = d;
#endif
}

#define WGMMA(c, a, b) \
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;" : ACC(c) : "l"(a), "l"(b))
#define WG_FENCE asm volatile("wgmma.fence.sync.aligned;" ::: "memory")
#define WG_DRAIN(c) asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : ACC(c)::"memory")

//: sm_90a +EXT-01 -EXT-02
KERNEL sci_trailing_update(float4* out, u64 a, u64 b, int n) {
#if __CUDA_ARCH__ == 900
    float4 c = out[TID];
    ROLLED for (int k = 0; k < n; k++, a += 6, b += 6) {
        WG_FENCE;
        UNROLL for (int j = 0; j < 3; j++) WGMMA(c, a + 2 * j, b + 2 * j);
        WG_DRAIN(c);
    }
    out[TID] = c;
#endif
}

//: sm_90a +EXT-02/every-mma
KERNEL sci_stepwise_update(float4* out, u64 a, u64 b) {
#if __CUDA_ARCH__ == 900
    float4 c = out[TID];
    UNROLL for (int j = 0; j < 3; j++) {
        WG_FENCE;
        WGMMA(c, a + 2 * j, b + 2 * j);
        WG_DRAIN(c);
    }
    out[TID] = c;
#endif
}

//: sm_90a sm_100a sm_120a +EXT-03 +EXT-04 -PATTERN-06
KERNEL sci_bulk_plane(const float* field, float* out) {
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) float plane[256];
    __shared__ u64 bar;
    if (TID == 0) barrier_init(&bar, 1);
    __syncthreads();
    if (TID == 0)
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%2], 1024;\n"
                     "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], 1024, [%2];"
                     ::"r"(shared_address(plane)), "l"(field), "r"(shared_address(&bar)) : "memory");
    barrier_wait(&bar, 0);
    out[TID] = plane[TID + 16] - plane[TID];
#endif
}

//: sm_90a sm_100a sm_120a +EXT-03 -PATTERN-06 -EXT-04
KERNEL sci_tile_writeback(const void* map, int z) {
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) float tile[128];
    tile[TID] = TID;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (TID == 0)
        asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2,%2,%3}], [%1];\n"
                     "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"
                     ::"l"(map), "r"(shared_address(tile)), "r"(0), "r"(z) : "memory");
#endif
}

//: sm_90a sm_100a sm_120a +EXT-04 -EXT-03 -EXT-06
KERNEL sci_split_barrier(float* u) {
#if __CUDA_ARCH__ >= 900
    __shared__ float line[128];
    __shared__ u64 bar;
    if (TID == 0) barrier_init(&bar, 128);
    __syncthreads();
    line[TID] = u[TID];
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(&bar)) : "memory");
    barrier_wait(&bar, 0);
    u[TID] = line[127 - TID];
#endif
}

// A spin on a global flag, then roles by warp: neither an mbarrier nor register budgets.
//: -EXT-04 -EXT-05
KERNEL sci_wavefront_roles(const volatile int* ready, float* u) {
    while (!ready[blockIdx.x]) {}
    if (TID < 128) u[TID] *= 2;
    else u[TID + 512] = 0;
}

extern "C" __global__ void __launch_bounds__(256, 2) sci_budgeted_roles(float*, int);
//: sm_90a sm_100a sm_120a +EXT-05
KERNEL sci_budgeted_roles(float* u, int n) {
#if __CUDA_ARCH__ >= 900
    if (TID >= 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 32;");
        u[TID] = 0;
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 192;");
        ROLLED for (int k = 0; k < n; k++) u[k * 256 + TID] *= 0.5f;
    }
#endif
}

//: sm_90a sm_100a sm_120a +EXT-06 -EXT-15
KERNEL sci_cluster_halo(float* u) {
#if __CUDA_ARCH__ >= 900
    __shared__ float edge[64];
    edge[TID] = u[global_index()];
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    u[global_index()] += static_cast<float*>(__cluster_map_shared_rank(edge, __clusterRelativeBlockRank() ^ 1))[TID];
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
#endif
}

//: sm_100a +EXT-07 +EXT-04 -EXT-01 -EXT-03
KERNEL sci_tensor_memory_update(uint2* out, u64 a, u64 b, u32 shape) {
#if __CUDA_ARCH__ == 1000
    __shared__ u32 slot;
    __shared__ u64 bar;
    asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;" ::"r"(shared_address(&slot)) : "memory");
    if (TID == 0) barrier_init(&bar, 1);
    __syncthreads();
    u32 t = slot;
    if (TID == 0)
        asm volatile("tcgen05.mma.cta_group::1.kind::tf32 [%0], %1, %2, %3, 0;\n"
                     "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%4];"
                     ::"r"(t), "l"(a), "l"(b), "r"(shape), "r"(shared_address(&bar)) : "memory");
    barrier_wait(&bar, 0);
    uint2 d;
    asm volatile("tcgen05.ld.sync.aligned.32x32b.x2.b32 {%0,%1}, [%2]; tcgen05.wait::ld.sync.aligned;" : "=r"(d.x), "=r"(d.y) : "r"(t));
    out[TID] = d;
    asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 32;" ::"r"(t));
#endif
}
