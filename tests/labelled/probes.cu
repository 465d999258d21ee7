// Model-labelled minimal probes of scalar, warp, memory and control constructs, in twins that differ in one thing.
//
// targets: sm_80 sm_89 sm_90a sm_100a sm_120a
#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>
#include "../../corpus/common.cuh"

template <class T> INLINE T bfly(T v, int mask) { return __shfl_xor_sync(ALL_LANES, v, mask); }
template <class T> INLINE T down(T v, int by) { return __shfl_down_sync(ALL_LANES, v, by); }
INLINE float ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
INLINE float quad_max(float v) { v = fmaxf(v, bfly(v, 1)); return fmaxf(v, bfly(v, 2)); }
INLINE float quad_sum(float v) { v += bfly(v, 1); return v + bfly(v, 2); }

// Shuffles and reductions.

//: +PATTERN-01 -PATTERN-25 -EXT-08
KERNEL probe_two_stages(float* p) { p[TID] = quad_sum(p[TID]); }
//: -PATTERN-01 +PATTERN-25
KERNEL probe_one_stage(float* p) { float v = p[TID]; p[TID] = v + bfly(v, 1); }
//: -PATTERN-01 +PATTERN-25
KERNEL probe_repeated_mask(float* p) { float v = p[TID]; v += bfly(v, 2); p[TID] = v + bfly(v, 2); }
//: -PATTERN-01 +PATTERN-25
KERNEL probe_mixed_combines(float* p) { float v = p[TID]; v += bfly(v, 1); p[TID] = fmaxf(v, bfly(v, 2)); }
//: -PATTERN-01 +PATTERN-25
KERNEL probe_no_combine(float* p) { p[TID] = bfly(bfly(p[TID], 1), 2); }
//: +PATTERN-01 -PATTERN-25
KERNEL probe_xor_any_order(u32* p) { u32 v = p[TID]; v ^= bfly(v, 4); v ^= bfly(v, 16); p[TID] = v ^ bfly(v, 1); }
//: +PATTERN-01 +PATTERN-11 -EXT-13
KERNEL probe_down_double(double* p) { double v = p[TID]; v += down(v, 2); p[TID] = v + down(v, 1); }
//: +PATTERN-01
KERNEL probe_interleaved_min_max(int* p) {
    int lo = p[TID], hi = p[TID + 32];
    UNROLL for (int m = 4; m; m /= 2) { lo = min(lo, bfly(lo, m)); hi = max(hi, bfly(hi, m)); }
    p[TID] = hi - lo;
}
//: -PATTERN-01 +PATTERN-25
KERNEL probe_scan_up(int* p) {
    int v = p[TID];
    UNROLL for (int d = 1; d < 8; d *= 2) { int t = __shfl_up_sync(ALL_LANES, v, d); if (TID >= d) v += t; }
    p[TID] = v;
}
//: +PATTERN-01 -PATTERN-28
KERNEL probe_redux_min(int* p) { p[TID] = __reduce_min_sync(ALL_LANES, p[TID]); }
//: -PATTERN-01 +PATTERN-25
KERNEL probe_ballot_count(int* p) { p[TID] = __popc(__ballot_sync(ALL_LANES, p[TID] > 0)); }
//: -PATTERN-01 +PATTERN-25
KERNEL probe_match_any(int* p) { p[TID] = __match_any_sync(ALL_LANES, p[TID]); }
//: sm_100a +PATTERN-01
KERNEL probe_redux_float(float* p) {
#if __CUDA_ARCH__ == 1000
    asm volatile("redux.sync.max.f32 %0, %1, 0xffffffff;" : "=f"(p[TID]) : "f"(p[TID]));
#endif
}
//: +PATTERN-01 -PATTERN-14
KERNEL probe_maybe_diverged(float* p) { float v = p[TID]; if (v > 0) v = quad_sum(v); p[TID] = v; }

// Softmax.

//: +EXT-08/plain -EXT-08/online +PATTERN-01
KERNEL probe_softmax(float* p) { float x = p[TID], e = __expf(x - quad_max(x)); p[TID] = quad_sum(e); }
//: -EXT-08 +PATTERN-01
KERNEL probe_softmax_mean_shift(float* p) { float x = p[TID], e = __expf(x - quad_sum(x)); p[TID] = quad_sum(e); }
//: +EXT-08/online +PATTERN-14
KERNEL probe_softmax_rescaled(float* p, int n) {
    float top = -1e30f, sum = 0;
    ROLLED for (int i = 0; i < n; i++) {
        float x = p[i * 32 + TID], next = fmaxf(top, quad_max(x));
        sum = sum * ex2(top - next) + ex2(x - next);
        top = next;
    }
    p[TID] = quad_sum(sum);
}
//: -EXT-08
KERNEL probe_clamp_silu(float* p) { float x = fminf(fmaxf(p[TID], -9.f), 9.f); p[TID] = __fdividef(x, 1 + __expf(-x)); }

// Control flow.

//: +PATTERN-08 +PATTERN-14
KERNEL probe_lane_loop(u32* p) {
    u32 v = p[TID];
    ROLLED while (v > 9) v = v / 3 + 1;
    __syncthreads();
    p[TID] = v;
}
//: +PATTERN-14 -PATTERN-08
KERNEL probe_uniform_loop(u32* p, int n) { u32 v = p[TID]; ROLLED do v = v * v + 1; while (--n); p[TID] = v; }
//: -PATTERN-14 -PATTERN-29 -PATTERN-09
KERNEL probe_unrolled_away(u32* p) { u32 v = p[TID]; UNROLL for (int i = 0; i < 4; i++) v = v * v + 1; p[TID] = v; }
//: +PATTERN-14
KERNEL probe_unrolled_by_four(u32* p, int n) { u32 v = p[TID]; _Pragma("unroll 4") for (int i = 0; i < n; i++) v = v * v + 1; p[TID] = v; }
//: +PATTERN-16 -PATTERN-08 -PATTERN-29
KERNEL probe_exit_on_index(int* p, int n) { if (global_index() >= n) return; p[global_index()] = 1; }
//: -PATTERN-16 -PATTERN-29
KERNEL probe_exit_on_data(int* p, const int* flag) { if (*flag >= 7) return; p[global_index()] = 1; }
//: -PATTERN-16
KERNEL probe_exit_on_parameter(int* p, int n) { if (n >= 7) return; p[global_index()] = 1; }
//: +PATTERN-16
KERNEL probe_masked_store(int* p, u32 n) { int* at = p + TID; at[0] = 1; if (TID < n) at[64] = 2; at[n] = 3; }
//: +PATTERN-29 -PATTERN-16 -EXT-17
KERNEL probe_trap_on_index(int* p, int n) { if (global_index() >= n) __trap(); p[global_index()] = 1; }
//: +EXT-17/assert -EXT-17/printf -PATTERN-29
KERNEL probe_assert(int* p) { assert(p[TID] != 3); }
//: +EXT-17/printf -EXT-17/assert +PATTERN-09/args -PATTERN-09/spill
KERNEL probe_printf(int* p) { printf("%d\n", p[TID]); }
//: -EXT-17
KERNEL probe_malloc(void** p) { p[TID] = malloc(24); }

static __device__ __noinline__ int outlined(int v) { return v * v + 5; }
static __device__ __noinline__ int recursive(const int* p, int i) { if (i <= 0) return 1; int r = recursive(p, p[i]); return r * r + i; }
//: +PATTERN-26 -PATTERN-09 -EXT-17
KERNEL probe_call(int* p) { p[TID] = outlined(p[TID]); }
//: +PATTERN-26 +PATTERN-09/save -PATTERN-09/spill
KERNEL probe_recursion(int* p) { p[TID] = recursive(p, TID); }

// Local memory.

template <bool dynamic> INLINE void pick(int* p, int k) {
    int a[64];
    UNROLL for (int i = 0; i < 64; i++) a[i] = k;
    a[dynamic ? k & 63 : 2] = p[TID];
    p[TID] = a[dynamic ? TID & 63 : 2] + 1;
}
//: +PATTERN-09/object -PATTERN-09/spill -PATTERN-11
KERNEL probe_array_dynamic(int* p, int k) { pick<true>(p, k); }
//: -PATTERN-09
KERNEL probe_array_constant(int* p, int k) { pick<false>(p, k); }

// Volatile accesses keep their order, so every value is live at once.
INLINE void reverse(volatile int* p) {
    int a[30];
    UNROLL for (int i = 0; i < 30; i++) a[i] = p[i * 64 + TID];
    UNROLL for (int i = 0; i < 30; i++) p[i * 64 + TID] = a[29 - i];
}
extern "C" __global__ void __maxnreg__(24) probe_spill(int* p);
//: +PATTERN-09/spill -PATTERN-09/object -PATTERN-09/spill-shared -PATTERN-26
KERNEL probe_spill(int* p) { reverse(p); }
extern "C" __global__ void __launch_bounds__(1024, 2) probe_spill_shared(int* p);
//: sm_80 sm_90a sm_100a +PATTERN-09/spill-shared -PATTERN-17
KERNEL probe_spill_shared(int* p) { asm volatile(".pragma \"enable_smem_spilling\";"); reverse(p); }

// Access width and address space.

__constant__ int probe_table[64];
//: +PATTERN-11 +PATTERN-27
KERNEL probe_wide_readonly(float4* p, const float4* q) { p[TID] = __ldg(q + TID); }
//: +PATTERN-11 -PATTERN-27
KERNEL probe_widest_plain(ulonglong4_32a* p, const ulonglong4_32a* q) { p[TID] = q[TID]; }
//: +PATTERN-27 -PATTERN-11 -EXT-16
KERNEL probe_byte_readonly(u8* p, const u8* q) { p[TID] = __ldg(q + TID); }
//: -PATTERN-27
KERNEL probe_constant_table(int* p) { p[TID] = probe_table[TID]; }

template <int step, class T> INLINE void sum_fours(int* p, const T* q, int n) {
    int sum = 0;
    ROLLED for (int i = TID; i < n; i += 4096) { const T* r = q + i; sum += r[3 * step] * r[step] + r[0] * r[2 * step]; }
    p[TID] = sum;
}
//: +EXT-16/adjacent -EXT-16/narrow -PATTERN-11
KERNEL probe_words_adjacent(int* p, const int* q, int n) { sum_fours<1>(p, q, n); }
//: -EXT-16 -PATTERN-11
KERNEL probe_words_apart(int* p, const int* q, int n) { sum_fours<256>(p, q, n); }
//: +EXT-16/narrow -EXT-16/adjacent
KERNEL probe_shorts_apart(int* p, const short* q, int n) { sum_fours<512>(p, q, n); }
//: -EXT-16/adjacent
KERNEL probe_words_store_between(int* p, int* q, int n) {
    ROLLED do { int* r = q + n * 64 + TID * 2; p[TID] = r[0]; p[TID + 256] = r[1]; } while (--n);
}
//: +PATTERN-17 -PATTERN-06 -PATTERN-11 -PATTERN-08 -EXT-06 -EXT-15
KERNEL probe_shared_barrier(int* p) {
    __shared__ int4 s[64];
    int v = p[TID];
    s[TID] = make_int4(v, v + 1, v + 2, v + 3);
    __syncthreads();
    int4 w = s[TID ^ 33];
    p[TID] = w.x * w.y + w.z * w.w;
}
//: -PATTERN-17
KERNEL probe_shared_no_barrier(int* p) { __shared__ int s[64]; s[TID] = p[TID]; __syncwarp(); p[TID] = s[TID ^ 1]; }
//: +EXT-15
KERNEL probe_either_space(int* p, int k) { __shared__ int s[64]; s[TID] = k; __syncthreads(); p[TID] = (k ? s : p)[TID ^ 1]; }
//: -EXT-15
KERNEL probe_pointer_table(int* p, int** table) { p[TID] = *table[TID]; }

// Atomics.

//: +PATTERN-28 -EXT-14 -PATTERN-01
KERNEL probe_atomic_unused(int* p, int* q) { atomicMax(q + TID, p[TID]); }
//: -PATTERN-28 -EXT-14
KERNEL probe_atomic_used(int* p, int* q) { p[TID] = atomicMax(q + TID, p[TID]); }
//: +EXT-14 -PATTERN-28
KERNEL probe_cas_retry(u32* p) { u32 seen = p[TID], want; do { want = seen; seen = atomicCAS(p + TID, want, want * 3); } while (seen != want); }
//: -EXT-14 +PATTERN-14
KERNEL probe_cas_counted(u32* p, int n) { u32 seen = p[TID]; ROLLED do seen = atomicCAS(p + TID, seen, seen * 3); while (--n); }
//: +EXT-14 -PATTERN-28
KERNEL probe_shared_float_add(float* p) { __shared__ float s[8]; atomicAdd(s + TID % 8, p[TID]); __syncthreads(); p[TID] = s[0]; }
//: +EXT-14 -EXT-15
KERNEL probe_half_add(__half* p, __half v) { atomicAdd(p + TID, v); }

// Arithmetic.

//: +PATTERN-12 +PATTERN-26 -EXT-12
KERNEL probe_float_over_int(float* p, int n) { p[TID] = p[TID] / float(n); }
//: +PATTERN-12 +PATTERN-26
KERNEL probe_root(float* p) { p[TID] = sqrtf(p[TID]); }
//: +PATTERN-12 -EXT-08
KERNEL probe_exp(float* p) { p[TID] = expf(p[TID]); }
//: +PATTERN-12
KERNEL probe_ex2_rescaled(float* p) { p[TID] = exp2f(p[TID]); }
//: -PATTERN-12
KERNEL probe_ex2_bare(float* p) { p[TID] = ex2(p[TID]); }
//: +PATTERN-12 -EXT-13
KERNEL probe_cosine(float* p) { p[TID] = cosf(p[TID]); }
//: +EXT-12
KERNEL probe_divide_signed(int* p, int n) { p[TID] /= n; }
//: +EXT-12 +PATTERN-26
KERNEL probe_remainder_wide(u64* p, u64 n) { p[TID] %= n; }
//: +EXT-12
KERNEL probe_remainder_short(u16* p, u16 n) { p[TID] %= n; }
//: -EXT-12 -PATTERN-12
KERNEL probe_divide_constant(int* p) { p[TID] /= 23; }
//: +EXT-13/roundtrip -EXT-13/accumulator
KERNEL probe_double_literal(float* p) { p[TID] = p[TID] * 0.3 + 0.7; }
//: -EXT-13
KERNEL probe_double_stored(float* p, double* q) { q[TID] = p[TID] * 0.3 + 0.7; }
//: +EXT-13/accumulator
KERNEL probe_double_sum(float* p, int n) { double s = 0; ROLLED for (int i = 0; i < n; i++) s += p[i * 32 + TID]; p[TID] = s; }

INLINE __half2 as_halves(u32 bits) { return *reinterpret_cast<__half2*>(&bits); }
//: +EXT-10
KERNEL probe_dequantise_nibbles(__half2* p, u32* q) { p[TID] = __hsub2(as_halves(q[TID] >> 4 & 0x000f000f | 0x64006400), as_halves(0x64086408)); }
//: +EXT-10
KERNEL probe_dequantise_bytes(__half2* p, u32* q) { p[TID] = __hsub2(as_halves(__byte_perm(q[TID], 0x64646464, 0x4342)), as_halves(0x64806480)); }
//: -EXT-10
KERNEL probe_sign_mask(__half2* p, u32* q) { p[TID] = __hsub2(as_halves(q[TID] & 0x80008000 | 0x3c003c00), as_halves(0x64086408)); }
//: +EXT-11 -PATTERN-02
KERNEL probe_dp4a_chain(int* p, int a, int b) { p[TID] = __dp4a(p[TID + 32], b, __dp4a(p[TID], a, 0)); }
//: -EXT-11
KERNEL probe_dp4a_apart(int* p, int a, int b) { p[TID] = __dp4a(p[TID], a, 0) ^ __dp4a(p[TID + 32], b, 0); }

// Sixteen loop-carried sums, as a rows x (16 / rows) outer product.
template <int rows> INLINE void products(float* p, const float* q, int n) {
    constexpr int columns = 16 / rows;
    float sum[16] = {};
    ROLLED do {
        UNROLL for (int i = 0; i < 16; i++) sum[i] += q[i / columns * 32 + TID] * q[512 + i % columns * 32 + TID];
        q += 1024;
    } while (--n);
    UNROLL for (int i = 0; i < 16; i++) p[i * 32 + TID] = sum[i];
}
//: +EXT-09
KERNEL probe_outer_product(float* p, const float* q, int n) { products<4>(p, q, n); }
//: -EXT-09 -PATTERN-13
KERNEL probe_vector_times_scalar(float* p, const float* q, int n) { products<1>(p, q, n); }
