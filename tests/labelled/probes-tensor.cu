// Model-labelled minimal probes of tensor, async-copy and cluster constructs, in twins that differ in one thing.
//
// targets: sm_80 sm_89 sm_90a sm_100a sm_120a
#include "../../corpus/common.cuh"

// Each of these keeps its argument on the named targets and drops it elsewhere.
#if __CUDA_ARCH__ >= 890
#define FROM_89(...) __VA_ARGS__
#else
#define FROM_89(...)
#endif
#if __CUDA_ARCH__ >= 900
#define FROM_90(...) __VA_ARGS__
#else
#define FROM_90(...)
#endif
#if __CUDA_ARCH__ == 900
#define ONLY_90(...) __VA_ARGS__
#else
#define ONLY_90(...)
#endif
#if __CUDA_ARCH__ == 1000
#define ONLY_100(...) __VA_ARGS__
#else
#define ONLY_100(...)
#endif
#if __CUDA_ARCH__ == 1200
#define ONLY_120(...) __VA_ARGS__
#else
#define ONLY_120(...)
#endif

extern __shared__ uint4 tile[];
INLINE u32 slot(u32 i) { return shared_address(tile + i); }
INLINE void put(float4* p, float4 d) { p[TID] = d; }

// %0-%3 are the accumulator, %4-%7 A, %8-%11 B and %12 a scale or metadata word.
#define MMA(name, opcode, tail) \
    INLINE float4 name(uint4 a, uint4 b, float4 d = {}, u32 extra = 0) { \
        asm volatile(opcode " {%0,%1,%2,%3}, {%4,%5,%6,%7}, " tail ";" : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) \
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y), "r"(b.z), "r"(b.w), "r"(extra)); \
        return d; \
    }
#define DENSE "{%8,%9}, {%0,%1,%2,%3}"
#define SPARSE "{%8,%9,%10,%11}, {%0,%1,%2,%3}, %12, 0"
#define SCALES ", %12, {0,0}, %12, {0,0}"
MMA(f16, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", DENSE)
MMA(bf16, "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", DENSE)
MMA(f16_sparse, "mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32", SPARSE)
MMA(fp8, "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32", DENSE)
MMA(fp8_sparse, "mma.sp::ordered_metadata.sync.aligned.m16n8k64.row.col.f32.e4m3.e5m2.f32", SPARSE)
MMA(fp6, "mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e3m2.e2m1.f32", DENSE)
MMA(fp8_scaled, "mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.e4m3.e4m3.f32.ue8m0", DENSE SCALES)
MMA(fp4, "mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.scale_vec::2X.f32.e2m1.e2m1.f32.ue8m0", DENSE SCALES)
MMA(fp4_sparse, "mma.sp::ordered_metadata.sync.aligned.m16n8k128.row.col.kind::mxf4.block_scale.scale_vec::2X.f32.e2m1.e2m1.f32.ue8m0", SPARSE SCALES)
#define ONCE(mma) put(p, mma(q[TID], q[TID + 32], {}, q[TID + 64].x))
#define TWICE(mma) uint4 a = q[TID], b = q[TID + 32]; u32 e = q[TID + 64].x; put(p, mma(b, a, mma(a, b, {}, e), e))

// Register-operand MMAs.

//: +PATTERN-02 -PATTERN-03 -PATTERN-10 -PATTERN-05 -EXT-11 -EXT-19 -PATTERN-21
KERNEL probe_bf16_chain(float4* p, uint4* q) { TWICE(bf16); }
//: -PATTERN-02 -PATTERN-13
KERNEL probe_bf16_apart(float4* p, uint4* q) { uint4 a = q[TID], b = q[TID + 32]; put(p, bf16(a, b)); put(p + 32, bf16(b, a)); }
//: +PATTERN-02 +PATTERN-14
KERNEL probe_f16_carried(float4* p, uint4* q, int n) { float4 d = {}; ROLLED do d = f16(q[n * 32 + TID], q[TID], d); while (--n); put(p, d); }
//: -PATTERN-02 +PATTERN-14
KERNEL probe_f16_not_carried(float4* p, uint4* q, int n) { ROLLED do put(p + n * 32, f16(q[n * 32 + TID], q[TID])); while (--n); }
//: +PATTERN-10 -PATTERN-21
KERNEL probe_f16_sparse(float4* p, uint4* q) { ONCE(f16_sparse); }
//: -PATTERN-10 -PATTERN-02 -PATTERN-13
KERNEL probe_f16_stray_metadata(float4* p, uint4* q) { put(p, f16(q[TID], make_uint4(0xaaaaaaaa, 0xaaaaaaaa, 0, 0))); }
//: sm_89 sm_120a +PATTERN-03 -PATTERN-02 -EXT-19 -PATTERN-21
//: sm_90a sm_100a +EXT-19 -PATTERN-03
KERNEL probe_fp8_chain(float4* p, uint4* q) { FROM_89(TWICE(fp8)); }
//: sm_89 sm_120a -PATTERN-03 -EXT-19
//: sm_90a sm_100a +EXT-19
KERNEL probe_fp8_single(float4* p, uint4* q) { FROM_89(ONCE(fp8)); }
//: sm_89 sm_120a +PATTERN-10 +PATTERN-21 -PATTERN-03
KERNEL probe_fp8_sparse_chain(float4* p, uint4* q) {
#if __CUDA_ARCH__ == 890 || __CUDA_ARCH__ == 1200
    TWICE(fp8_sparse);
#endif
}
//: sm_120a +PATTERN-03 +PATTERN-21 -PATTERN-04
KERNEL probe_fp6_chain(float4* p, uint4* q) { ONLY_120(TWICE(fp6)); }
//: sm_120a +PATTERN-21 -PATTERN-03 -PATTERN-04 -PATTERN-10
KERNEL probe_fp8_scaled_chain(float4* p, uint4* q) { ONLY_120(TWICE(fp8_scaled)); }
//: sm_120a +PATTERN-04 +PATTERN-21 -PATTERN-03 -PATTERN-10
KERNEL probe_fp4_chain(float4* p, uint4* q) { ONLY_120(TWICE(fp4)); }
//: sm_120a +PATTERN-21 -PATTERN-04
KERNEL probe_fp4_single(float4* p, uint4* q) { ONLY_120(ONCE(fp4)); }
//: sm_120a +PATTERN-10 +PATTERN-21 -PATTERN-04
KERNEL probe_fp4_sparse_chain(float4* p, uint4* q) { ONLY_120(TWICE(fp4_sparse)); }
//: +EXT-11 -PATTERN-02
KERNEL probe_imma_chain(int4* p, uint4* q) {
    uint4 a = q[TID];
    int4 d = {};
    UNROLL for (int i = 0; i < 2; i++)
        asm volatile("mma.sync.aligned.m16n8k16.row.col.s32.u8.s8.s32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                     : "+r"(d.x), "+r"(d.y), "+r"(d.z), "+r"(d.w) : "r"(a.x), "r"(a.y), "r"(i ? a.z : a.w));
    p[TID] = d;
}
//: +EXT-11 -PATTERN-02 -EXT-13
KERNEL probe_dmma_carried(double2* p, double* q, int n) {
    double2 d = {};
    ROLLED do asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                           : "+d"(d.x), "+d"(d.y) : "d"(q[n * 32 + TID]), "d"(q[TID]));
    while (--n);
    p[TID] = d;
}

// Fragment loads and stores, and cp.async.

INLINE uint4 ldsm(u32 at) {
    uint4 r;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(at) : "memory");
    return r;
}
INLINE void stsm(u32 at, u32 a, u32 b) { asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1,%2};" :: "r"(at), "r"(a), "r"(b) : "memory"); }
INLINE u32 pack(float lo, float hi) { u32 r; asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(r) : "f"(hi), "f"(lo)); return r; }
INLINE void copy_async(u32 to, const void* from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.commit_group;" :: "r"(to), "l"(from) : "memory");
}
template <int pending> INLINE void wait_async() { asm volatile("cp.async.wait_group %0;" :: "n"(pending) : "memory"); }

//: +PATTERN-05 -PATTERN-17 -PATTERN-02
KERNEL probe_ldsm_to_mma(float4* p, uint4* q) { tile[TID] = q[TID]; __syncthreads(); put(p, f16(q[TID + 32], ldsm(slot(TID ^ 1)))); }
//: -PATTERN-05 +PATTERN-17 -PATTERN-07
KERNEL probe_lds_to_mma(float4* p, uint4* q) { tile[TID] = q[TID]; __syncthreads(); put(p, f16(q[TID + 32], tile[TID ^ 1])); }
//: -PATTERN-05 -PATTERN-17
KERNEL probe_ldsm_to_store(uint4* q) { tile[TID] = q[TID]; __syncthreads(); q[TID] = ldsm(slot(TID ^ 1)); }
//: -PATTERN-05
KERNEL probe_ldsm_to_accumulator(float4* p, uint4* q) { uint4 c = ldsm(slot(TID)); put(p, f16(q[TID], q[TID + 32], *(float4*)&c)); }
//: sm_90a sm_100a sm_120a +PATTERN-07 -PATTERN-17
KERNEL probe_mma_to_stsm(uint4* q) {
    FROM_90(float4 d = f16(q[TID], q[TID + 32]); stsm(slot(TID), pack(d.x, d.y), pack(d.z, d.w)); __syncthreads(); q[TID] = tile[TID ^ 1]);
}
//: -PATTERN-07 +PATTERN-17
KERNEL probe_mma_to_sts(uint4* q) { put((float4*)tile, f16(q[TID], q[TID + 32])); __syncthreads(); q[TID] = tile[TID ^ 1]; }
//: +PATTERN-06 -PATTERN-17 -PATTERN-13 -EXT-03
KERNEL probe_async_copy(uint4* q) { copy_async(slot(TID), q + TID); wait_async<0>(); __syncthreads(); q[TID] = tile[TID ^ 1]; }
//: +PATTERN-06 +PATTERN-05 +PATTERN-02 +PATTERN-13 -PATTERN-17
KERNEL probe_async_gemm(float4* p, uint4* q, int n) {
    float4 d = {};
    copy_async(slot(TID), q + TID);
    copy_async(slot(64 + TID), q + 64 + TID);
    ROLLED for (int k = 0; k < n; k++) {
        wait_async<1>();
        __syncthreads();
        copy_async(slot((k + 2 & 3) * 64 + TID), q + (k + 2) * 64 + TID);
        u32 at = slot((k & 3) * 64 + TID % 32);
        d = f16(ldsm(at), ldsm(at + 512), d);
    }
    put(p, d);
}

// Bulk copies, mbarriers, clusters and register budgets.

INLINE void barrier_init() { if (TID == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(slot(0)) : "memory"); __syncthreads(); }
INLINE u32 barrier_try() {
    u32 done;
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p;}" : "=r"(done) : "r"(slot(0)) : "memory");
    return done;
}
INLINE void barrier_wait() { while (!barrier_try()) {} }

//: sm_90a sm_100a sm_120a +EXT-03 +EXT-04 -PATTERN-06 -EXT-05 -EXT-06
KERNEL probe_bulk_load(uint4* q) {
    FROM_90(barrier_init();
            if (TID == 0) asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 512;"
                                       "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%1], [%2], 512, [%0];"
                                       :: "r"(slot(0)), "r"(slot(8)), "l"(q) : "memory");
            barrier_wait(); q[TID] = tile[8 + TID]);
}
//: sm_90a sm_100a sm_120a +EXT-04 -EXT-03
KERNEL probe_barrier_only(uint4* q) {
    FROM_90(barrier_init();
            if (TID == 0) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(slot(0)) : "memory");
            barrier_wait(); q[TID] = tile[8 + TID]);
}
//: sm_90a sm_100a sm_120a -EXT-04 -EXT-03
KERNEL probe_barrier_polled_once(u32* q) { FROM_90(barrier_init(); q[TID] = barrier_try()); }
//: sm_90a sm_100a sm_120a +EXT-03 -PATTERN-06 -EXT-04
KERNEL probe_tensor_store(uint4* q, const void* map) {
    FROM_90(tile[TID] = q[TID]; asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); __syncthreads();
            if (TID == 0) asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {0}], [%1];"
                                       "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" :: "l"(map), "r"(slot(0)) : "memory"));
}
//: sm_90a sm_100a sm_120a +EXT-06 -EXT-15
KERNEL probe_cluster_read(uint4* q) {
    FROM_90(tile[TID] = q[TID]; __cluster_barrier_arrive(); __cluster_barrier_wait();
            q[TID] = *(uint4*)__cluster_map_shared_rank(tile + TID, 1));
}

template <bool budgets> INLINE void roles(u32* q) {
    if (TID < 128) {
        if (budgets) asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
        tile[TID].x = q[TID];
        asm volatile("bar.arrive 1, 256;" ::: "memory");
    } else {
        if (budgets) asm volatile("setmaxnreg.inc.sync.aligned.u32 200;");
        asm volatile("bar.sync 1, 256;" ::: "memory");
        q[TID] = tile[TID - 128].x;
    }
}
extern "C" __global__ void __maxnreg__(128) probe_role_budgets(u32* q);
//: sm_90a sm_100a sm_120a +EXT-05
KERNEL probe_role_budgets(u32* q) { FROM_90(roles<true>(q)); }
//: -EXT-05
KERNEL probe_index_branch(u32* q) { if (TID < 128) atomicAdd(q + TID, 1); else q[TID] = q[TID + 512] * 3; }

// Warpgroup MMAs and tcgen05.

INLINE void arrive() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void gmma(float4& d, u64 a, u64 b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;"
                 : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) : "l"(a), "l"(b) : "memory");
}
INLINE void drain(float4& d) {
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) :: "memory");
}
template <int size> INLINE void batch(float4& d, u64 a, u64 b) {
    arrive();
    UNROLL for (int i = 0; i < size; i++) gmma(d, a + 2 * i, b + 2 * i);
    drain(d);
}
//: sm_90a +EXT-01 -EXT-02 -PATTERN-02 -EXT-07
KERNEL probe_gmma_batched(float4* p, u64 a, u64 b) { ONLY_90(float4 d = p[TID]; batch<2>(d, a, b); put(p, d)); }
//: sm_90a +EXT-02/every-mma -EXT-02/split-batch
KERNEL probe_gmma_each_awaited(float4* p, u64 a, u64 b) { ONLY_90(float4 d = p[TID]; batch<1>(d, a, b); batch<1>(d, a + 2, b + 2); put(p, d)); }
//: sm_90a +EXT-02/split-batch -EXT-02/every-mma
KERNEL probe_gmma_split(float4* p, u64 a, u64 b, int n) {
    ONLY_90(float4 d = p[TID]; ROLLED do { batch<2>(d, a, b); batch<2>(d, a + 4, b + 4); a += 8; } while (--n); put(p, d));
}
//: sm_90a +EXT-01 -EXT-02
KERNEL probe_gmma_two_accumulators(float4* p, u64 a, u64 b, int n) {
    ONLY_90(float4 d = p[TID], e = p[TID + 128]; ROLLED do { batch<2>(d, a, b); batch<2>(e, a + 4, b + 4); a += 8; } while (--n);
            put(p, d); put(p + 128, e));
}
//: sm_100a +EXT-07 +EXT-04 -EXT-01 -PATTERN-02 -EXT-17
KERNEL probe_tcgen05(u32* q, u64 a, u64 b, u32 shape) {
    ONLY_100(asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;" :: "r"(slot(1)) : "memory");
             barrier_init();
             u32 at = tile[1].x, r;
             if (TID == 0) asm volatile("{.reg .pred p; setp.ne.b32 p, 0, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, p;}"
                                        "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%4];"
                                        :: "r"(at), "l"(a), "l"(b), "r"(shape), "r"(slot(0)) : "memory");
             barrier_wait();
             asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;" : "=r"(r) : "r"(at) : "memory");
             q[TID] = r;
             asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 32;" :: "r"(at) : "memory"));
}
