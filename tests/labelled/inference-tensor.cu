// LLM inference on tensor cores: mma.sync, cp.async, TMA, wgmma, tcgen05, clusters and warp roles.
//
// targets: sm_80 sm_89 sm_90a sm_100a sm_120a
#include "../../corpus/common.cuh"
#include <cuda_fp16.h>

#define ARCH __CUDA_ARCH__
#define QUAD(d) "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w)
#define WORDS(a) "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w)
#define FRAGMENTS " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}"
#define MMA(kind, d, a, b) asm volatile("mma.sync.aligned." kind FRAGMENTS ";" : QUAD(d) : WORDS(a), "r"(b.x), "r"(b.y))
#define SCALED_MMA(kind, d, a, b, s) \
    asm volatile("mma.sync.aligned." kind FRAGMENTS ", %10, {0,0}, %11, {0,0};" : QUAD(d) : WORDS(a), "r"(b.x), "r"(b.y), "r"(s.x), "r"(s.y))
#define F16 "m16n8k16.row.col.f32.f16.f16.f32"
#define BF16 "m16n8k16.row.col.f32.bf16.bf16.f32"
#define FP8 "m16n8k32.row.col.f32.e4m3.e4m3.f32"
#define NVFP4 "m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3"
#define MXFP8 "m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.e4m3.e2m1.f32.ue8m0"
#define PTX(text) asm volatile(text ::: "memory")

extern __shared__ __align__(128) uint4 tiles[];
INLINE u32 tile(u32 bytes = 0) { return shared_address(tiles) + bytes; }
INLINE u32 pack(float low, float high) { half2 h = __floats2half2_rn(low, high); return reinterpret_cast<u32&>(h); }
INLINE uint4 load_a(u32 at) {
    uint4 a;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(a.x), "=r"(a.y), "=r"(a.z), "=r"(a.w) : "r"(at) : "memory");
    return a;
}
INLINE uint2 load_b(u32 at) {
    uint2 b;
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(b.x), "=r"(b.y) : "r"(at) : "memory");
    return b;
}
INLINE void copy_async(u32 to, const void* from) { asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory"); }

#if ARCH >= 900
INLINE void init(u32 barrier) { asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier) : "memory"); }
INLINE void arrive(u32 barrier) { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier) : "memory"); }
INLINE void expect(u32 barrier, u32 bytes) { asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory"); }
INLINE void await(u32 barrier, u32 phase) {
    asm volatile("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }" ::"r"(barrier), "r"(phase) : "memory");
}
INLINE void tma_load(u32 to, const void* map, u32 barrier, int x, int y) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1, {%3,%4,0}], [%2];"
                 ::"r"(to), "l"(map), "r"(barrier), "r"(x), "r"(y) : "memory");
}
#endif

#if ARCH == 900
#define WGMMA(kind, tail, d, a, b) asm volatile("wgmma.mma_async.sync.aligned." kind " {%0,%1,%2,%3}, %4, %5, 1, 1, 1" tail ";" : QUAD(d) : "l"(a), "l"(b))
INLINE void wgmma(float4& d, u64 a, u64 b) { WGMMA("m64n8k16.f32.bf16.bf16", ", 0, 0", d, a, b); }
INLINE void fence() { PTX("wgmma.fence.sync.aligned;"); }
template <int PENDING> INLINE void commit_and_wait(float4& d) {
    PTX("wgmma.commit_group.sync.aligned;");
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
    if (PENDING == 0) asm volatile("" : QUAD(d) :: "memory");
}
#endif

//: +PATTERN-02 +PATTERN-05 +PATTERN-06 +PATTERN-13 -PATTERN-17 -PATTERN-07 -EXT-03
KERNEL inf_multistage_gemm(const uint4* in, float4* out, int steps) {
    float4 d = {};
    in += TID;
    UNROLL for (int s = 0; s < 2; s++) {
        copy_async(tile(s * 2048 + TID * 16), in + s * 128);
        PTX("cp.async.commit_group;");
    }
    ROLLED for (int k = 0; k < steps; k++) {
        PTX("cp.async.wait_group 1;");
        __syncthreads();
        if (k + 2 < steps) copy_async(tile((k + 2) % 4 * 2048 + TID * 16), in + (k + 2) * 128);
        PTX("cp.async.commit_group;");
        u32 at = tile(k % 4 * 2048 + TID % 32 * 16);
        uint4 a = load_a(at);
        uint2 b = load_b(at + 1024);
        MMA(BF16, d, a, b);
    }
    out[TID] = d;
}

//: +PATTERN-02 +PATTERN-17 +PATTERN-13 +PATTERN-28 -PATTERN-05 -PATTERN-06
KERNEL inf_split_k_gemm(const uint4* in, float* out, int steps) {
    float4 d = {};
    ROLLED for (int k = 0; k < steps; k++) {
        tiles[TID] = in[k * 128 + TID];
        __syncthreads();
        uint4 a = tiles[TID % 32];
        uint2 b = reinterpret_cast<uint2*>(tiles + 64)[TID];
        MMA(F16, d, a, b);
        __syncthreads();
    }
    atomicAdd(out + TID, d.x);
    atomicAdd(out + TID + 128, d.z);
}

//: +EXT-10 +PATTERN-02 +PATTERN-05 -EXT-19 -PATTERN-21
KERNEL inf_marlin_step(const u32* weights, float4* out) {
    float4 d = {};
    u32 q = weights[TID];
    UNROLL for (int k = 0; k < 2; k++) {
        u32 w[2];
        UNROLL for (int i = 0; i < 2; i++, q >>= 4)
            asm("{ .reg .b32 t; lop3.b32 t, %1, 0x000f000f, 0x64006400, 0xea; sub.f16x2 %0, t, %2; }" : "=r"(w[i]) : "r"(q), "r"(0x64086408));
        uint4 a = load_a(tile(k * 512 + TID * 16));
        uint2 b = {w[0], w[1]};
        MMA(F16, d, a, b);
    }
    out[TID] = d;
}

// The first product becomes the A operand of the second, never its C.
//: -PATTERN-02 -PATTERN-05 -PATTERN-13
KERNEL inf_lora_back_to_back(const uint4* x, const uint2* w, float4* out) {
    float4 s = {}, o = {};
    uint4 a = x[TID];
    uint2 down = w[TID], up = w[TID + 32];
    MMA(F16, s, a, down);
    a = {pack(s.x, s.y), pack(s.z, s.w), 0, 0};
    MMA(F16, o, a, up);
    out[TID] = o;
}

//: -PATTERN-05 -PATTERN-17 -PATTERN-07 -PATTERN-06 -PATTERN-08
KERNEL inf_transpose_values(const uint4* in, uint2* out) {
    tiles[TID] = in[TID];
    __syncthreads();
    out[TID] = load_b(tile(TID * 16));
}

//: +PATTERN-06 -PATTERN-17 -PATTERN-13 -EXT-03
KERNEL inf_prefetch_keys(const uint4* cache, const int* slots, uint4* out) {
    copy_async(tile(TID * 16), cache + slots[TID]);
    PTX("cp.async.wait_all;");
    __syncthreads();
    out[TID] = tiles[TID ^ 7];
}

//: sm_90a sm_100a sm_120a +PATTERN-07 +PATTERN-05 +EXT-03 -PATTERN-06 -PATTERN-02 -EXT-04
KERNEL inf_matrix_store_epilogue(const void* map, float scale) {
#if ARCH >= 900
    float4 d = {};
    uint4 a = load_a(tile(TID * 16));
    uint2 b = load_b(tile(TID * 16 + 512));
    MMA(F16, d, a, b);
    asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1,%2};" ::"r"(tile(TID * 16)), "r"(pack(d.x, d.y)), "r"(pack(d.z, d.w)) : "memory");
    PTX("fence.proxy.async.shared::cta;");
    __syncthreads();
    if (TID) return;
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2,0}], [%1];" ::"l"(map), "r"(tile()), "r"(blockIdx.x) : "memory");
    PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;");
#endif
}

//: +PATTERN-10 +PATTERN-17 -PATTERN-07 -PATTERN-21
KERNEL inf_sparse_linear(const uint4* in, const u32* metadata, float4* out) {
    float4 d = {};
    uint4 a = in[TID], b = in[TID + 32];
    asm("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9,%10,%11}, {%0,%1,%2,%3}, %12, 1;"
        : QUAD(d) : WORDS(a), WORDS(b), "r"(metadata[TID]));
    reinterpret_cast<float4*>(tiles)[TID] = d;
    __syncthreads();
    out[TID] = reinterpret_cast<float4*>(tiles)[TID ^ 5];
}

//: sm_89 sm_120a +PATTERN-03 -EXT-19 -PATTERN-02 -PATTERN-04 -PATTERN-21
//: sm_90a sm_100a +EXT-19 -PATTERN-03
KERNEL inf_fp8_linear(const uint4* x, const uint2* w, float4* out, int steps) {
#if ARCH >= 890
    float4 d = {};
    ROLLED for (int k = 0; k < steps; k++) {
        uint4 a = x[k * 32 + TID];
        uint2 b = w[k * 32 + TID];
        MMA(FP8, d, a, b);
    }
    out[TID] = d;
#endif
}

// Each product starts from zero and is scaled into the total outside the tensor core.
//: sm_89 sm_120a -PATTERN-03 -EXT-19 -EXT-09
KERNEL inf_fp8_block_scaled(const uint4* x, const uint2* w, const float* scales, float4* out, int steps) {
#if ARCH == 890 || ARCH == 1200
    float4 total = {};
    ROLLED for (int k = 0; k < steps; k++) {
        float4 d = {};
        uint4 a = x[k * 32 + TID];
        uint2 b = w[k * 32 + TID];
        MMA(FP8, d, a, b);
        float s = scales[k];
        total = {total.x + s * d.x, total.y + s * d.y, total.z + s * d.z, total.w + s * d.w};
    }
    out[TID] = total;
#endif
}

//: sm_89 sm_90a sm_100a sm_120a -EXT-19 -EXT-10
KERNEL inf_fp8_cache_read(const u16* cache, half2* out, half2 scale) {
#if ARCH >= 890
    u32 pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(cache[TID]));
    out[TID] = reinterpret_cast<half2&>(pair) * scale;
#endif
}

//: sm_120a +PATTERN-04 +PATTERN-21 +PATTERN-05 -PATTERN-03 -PATTERN-10
KERNEL inf_nvfp4_linear(const uint2* w, const uint2* scales, float4* out, int steps) {
#if ARCH == 1200
    float4 d = {};
    ROLLED for (int k = 0; k < steps; k++) {
        uint4 a = load_a(tile(k * 512 + TID * 16));
        uint2 b = w[k * 32 + TID], s = scales[k * 32 + TID];
        SCALED_MMA(NVFP4, d, a, b, s);
    }
    out[TID] = d;
#endif
}

//: sm_120a +PATTERN-21 -PATTERN-04 -PATTERN-03 -PATTERN-10
KERNEL inf_mxfp4_experts(const uint4* x, const uint2* w, float4* out) {
#if ARCH == 1200
    float4 d = {};
    UNROLL for (int k = 0; k < 2; k++) {
        uint4 a = x[k * 32 + TID];
        uint2 b = w[k * 64 + TID], s = w[k * 64 + 32 + TID];
        SCALED_MMA(MXFP8, d, a, b, s);
    }
    out[TID] = d;
#endif
}

//: +EXT-11 -PATTERN-02 -PATTERN-03 -PATTERN-10
KERNEL inf_w8a8_linear(const uint4* x, const uint2* w, int4* out, int steps) {
    int4 d = {};
    ROLLED for (int k = 0; k < steps; k++) {
        uint4 a = x[k * 32 + TID];
        uint2 b = w[k * 32 + TID];
        asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32" FRAGMENTS ";"
            : "+r"(d.x), "+r"(d.y), "+r"(d.z), "+r"(d.w) : WORDS(a), "r"(b.x & 0xaaaaaaaa), "r"(b.y));
    }
    out[TID] = d;
}

extern "C" __global__ void __launch_bounds__(384, 1) inf_specialised_gemm(const void* map, float4* out, u64 a, u64 b, int steps);

//: sm_90a +EXT-01 +EXT-03 +EXT-04 +EXT-05 +PATTERN-13 -EXT-02 -EXT-06 -PATTERN-06 -PATTERN-02
KERNEL inf_specialised_gemm(const void* map, float4* out, u64 a, u64 b, int steps) {
#if ARCH == 900
    u32 full = tile(8192), empty = full + 16;
    if (TID < 4) init(full + TID * 8);
    __syncthreads();
    if (__shfl_sync(ALL_LANES, TID / 128, 0) == 0) {
        PTX("setmaxnreg.dec.sync.aligned.u32 24;");
        if (TID == 0) ROLLED for (int k = 0; k < steps; k++) {
            await(empty + (k & 1) * 8, ~k >> 1 & 1);
            expect(full + (k & 1) * 8, 4096);
            tma_load(tile((k & 1) * 4096), map, full + (k & 1) * 8, k * 32, blockIdx.x);
        }
    } else {
        PTX("setmaxnreg.inc.sync.aligned.u32 240;");
        float4 d = {};
        ROLLED for (int k = 0; k < steps; k++) {
            await(full + (k & 1) * 8, k >> 1 & 1);
            fence();
            UNROLL for (int i = 0; i < 2; i++) wgmma(d, a + (k & 1) * 256 + 2 * i, b + (k & 1) * 256 + 2 * i);
            commit_and_wait<0>(d);
            if (TID == 128) arrive(empty + (k & 1) * 8);
        }
        out[TID] = d;
    }
#endif
}

//: sm_90a +EXT-01 -EXT-02 -PATTERN-03 -EXT-19 -EXT-07
KERNEL inf_fp8_warpgroup(float4* out, u64 a, u64 b, int steps) {
#if ARCH == 900
    float4 d = {};
    int k = 0;
    ROLLED do {
        fence();
        UNROLL for (int i = 0; i < 3; i++) WGMMA("m64n8k32.f32.e4m3.e5m2", "", d, a + k * 64 + 2 * i, b + k * 64 + 2 * i);
        commit_and_wait<1>(d);
    } while (++k < steps);
    commit_and_wait<0>(d);
    out[TID] = d;
#endif
}

//: sm_90a +EXT-02/every-mma -EXT-02/split-batch
KERNEL inf_eager_waits(float4* out, u64 a, u64 b) {
#if ARCH == 900
    float4 d = {};
    UNROLL for (int i = 0; i < 3; i++) {
        fence();
        wgmma(d, a + 2 * i, b + 2 * i);
        commit_and_wait<0>(d);
    }
    out[TID] = d;
#endif
}

//: sm_90a +EXT-02/split-batch -EXT-02/every-mma
KERNEL inf_halved_batch(float4* out, u64 a, u64 b, int steps) {
#if ARCH == 900
    float4 d = {};
    ROLLED for (int k = 0; k < steps; k++, a += 64, b += 64) {
        UNROLL for (int i = 0; i < 8; i += 4) {
            fence();
            wgmma(d, a + i, b + i);
            wgmma(d, a + i + 2, b + i + 2);
            commit_and_wait<0>(d);
        }
    }
    out[TID] = d;
#endif
}

//: sm_90a +EXT-01 -EXT-02 +EXT-08/online +PATTERN-01
KERNEL inf_warpgroup_attention(float4* out, u64 q, u64 k, u64 v, int blocks) {
#if ARCH == 900
    float4 o = {};
    float top = -1e30f, total = 0;
    ROLLED for (int b = 0; b < blocks; b++, k += 64, v += 64) {
        float4 s = {};
        fence();
        wgmma(s, q, k);
        wgmma(s, q + 2, k + 2);
        commit_and_wait<0>(s);
        float next = fmaxf(fmaxf(s.x, s.y), fmaxf(s.z, s.w));
        UNROLL for (int m = 2; m; m /= 2) next = fmaxf(next, __shfl_xor_sync(ALL_LANES, next, m));
        next = fmaxf(next, top);
        float p[5] = {s.x, s.y, s.z, s.w, top};
        UNROLL for (float& x : p) asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x - next));
        top = next;
        total = total * p[4] + (p[0] + p[1] + p[2] + p[3]);
        o = {o.x * p[4], o.y * p[4], o.z * p[4], o.w * p[4]};
        reinterpret_cast<uint2*>(tiles)[TID] = {pack(p[0], p[1]), pack(p[2], p[3])};
        asm volatile("fence.proxy.async.shared::cta; bar.sync 0;" : QUAD(o) :: "memory");
        fence();
        wgmma(o, q + 256, v);
        wgmma(o, q + 258, v + 2);
        commit_and_wait<0>(o);
    }
    out[TID] = o;
    out[TID + 128].x = total;
#endif
}

//: sm_90a sm_100a sm_120a +EXT-04 -EXT-03 -EXT-06 -EXT-14
KERNEL inf_barrier_handoff(uint4* out) {
#if ARCH >= 900
    if (TID == 0) init(tile(1024));
    __syncthreads();
    if (TID == 32) {
        tiles[0] = out[0];
        arrive(tile(1024));
    }
    await(tile(1024), 0);
    out[TID] = tiles[0];
#endif
}

//: sm_90a sm_100a sm_120a +EXT-03 +EXT-04 -PATTERN-06 -EXT-05 -EXT-06 -PATTERN-17
KERNEL inf_bulk_page_load(const uint4* page, uint4* out, u32 bytes) {
#if ARCH >= 900
    if (TID == 0) {
        init(tile());
        expect(tile(), bytes);
        asm volatile("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     ::"r"(tile(128)), "l"(page), "r"(bytes), "r"(tile()) : "memory");
    }
    __syncthreads();
    await(tile(), 0);
    out[TID] = tiles[8 + TID];
#endif
}

//: sm_90a sm_100a sm_120a +EXT-06 -EXT-15 -EXT-04
KERNEL inf_cluster_norm(u32* squares) {
#if ARCH >= 900
    tiles[TID].x = squares[global_index()];
    PTX("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;");
    const uint4* peer = static_cast<uint4*>(__cluster_map_shared_rank(tiles, __clusterRelativeBlockRank() ^ 1));
    squares[global_index()] = tiles[TID].x + peer[TID].x;
    PTX("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;");
#endif
}

//: sm_100a +EXT-07 +EXT-04 -EXT-01 -PATTERN-02 -EXT-17
KERNEL inf_tensor_memory_gemm(uint4* out, u64 a, u64 b, u32 shape, int steps) {
#if ARCH == 1000
    if (TID < 32) asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 64;" ::"r"(tile()) : "memory");
    if (TID == 0) init(tile(16));
    __syncthreads();
    u32 d = tiles[0].x;
    if (TID == 0) {
        ROLLED for (int k = 0; k < steps; k++)
            asm volatile("{ .reg .pred p; setp.ne.b32 p, %4, 0; tcgen05.mma.cta_group::1.kind::f8f6f4 [%0], %1, %2, %3, p; }"
                         ::"r"(d), "l"(a + 2 * k), "l"(b + 2 * k), "r"(shape), "r"(k) : "memory");
        asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(tile(16)) : "memory");
    }
    await(tile(16), 0);
    uint4 r;
    PTX("tcgen05.fence::after_thread_sync;");
    asm volatile("tcgen05.ld.sync.aligned.32x32b.x4.b32 {%0,%1,%2,%3}, [%4]; tcgen05.wait::ld.sync.aligned;"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(d) : "memory");
    out[TID] = r;
    __syncthreads();
    if (TID < 32) asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 64;" ::"r"(d) : "memory");
#endif
}
