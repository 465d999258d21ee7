// LLM inference without tensor cores: norms, softmax, sampling, dequantisation and the KV cache.
//
// targets: sm_80 sm_89 sm_90a sm_100a sm_120a
#include "../../corpus/common.cuh"
#include <cassert>
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

INLINE float ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
INLINE float rcp(float x) { asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
template <class T> INLINE T across(T x, int mask) { return __shfl_xor_sync(ALL_LANES, x, mask); }
template <int LANES> INLINE float sum_of(float x) {
    UNROLL for (int m = LANES / 2; m; m /= 2) x += across(x, m);
    return x;
}
template <int LANES> INLINE float max_of(float x) {
    UNROLL for (int m = 1; m < LANES; m *= 2) x = fmaxf(x, across(x, m));
    return x;
}
INLINE half2 as_half2(u32 x) { return reinterpret_cast<half2&>(x); }
INLINE u32 mask_or(u32 x, u32 mask, u32 bits) {
    asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(x) : "r"(mask), "r"(bits));
    return x;
}

//: +PATTERN-01 +PATTERN-17 +PATTERN-27 -PATTERN-25 -PATTERN-11
KERNEL inf_rms_norm(const half* __restrict__ x, half* __restrict__ y) {
    __shared__ float partial[4];
    float v = x[global_index()];
    partial[TID / 32] = sum_of<32>(v * v);
    __syncthreads();
    y[global_index()] = v * rsqrtf(sum_of<4>(partial[TID % 4]) / 128 + 1e-6f);
}

//: +PATTERN-01 +PATTERN-11 +PATTERN-12 -EXT-08
KERNEL inf_layer_norm_moments(const float2* x, float2* stats) {
    float2 v = x[TID];
    float sum = v.x + v.y, squares = v.x * v.x + v.y * v.y;
    UNROLL for (int d = 4; d; d /= 2) {
        sum += __shfl_down_sync(ALL_LANES, sum, d);
        squares += __shfl_down_sync(ALL_LANES, squares, d);
    }
    stats[TID] = {sum / 16, sqrtf(squares / 16 - sum * sum / 256)};
}

//: +PATTERN-01 -EXT-08 +PATTERN-12 +PATTERN-26 -EXT-12
KERNEL inf_token_quantise(const float* x, signed char* q) {
    float v = x[TID];
    q[TID] = __float2int_rn(127 * v / max_of<16>(fabsf(v)));
}

//: +PATTERN-01 -PATTERN-28
KERNEL inf_longest_sequence(const int* lengths, int* longest) {
    longest[blockIdx.x] = __reduce_max_sync(ALL_LANES, lengths[global_index()]);
}

//: -PATTERN-01 +PATTERN-25
KERNEL inf_top_p_prefix(float* p) {
    float v = p[TID];
    UNROLL for (int d = 1; d < 32; d *= 2) {
        float below = __shfl_up_sync(ALL_LANES, v, d);
        if (TID % 32 >= d) v += below;
    }
    p[TID] = v;
}

//: -PATTERN-01 +PATTERN-25
KERNEL inf_fragment_exchange(u32* p) {
    u32 v = p[TID];
    v = __byte_perm(v, across(v, 1), TID & 1 ? 0x3715 : 0x6240);
    p[TID] = __byte_perm(v, across(v, 2), TID & 2 ? 0x3276 : 0x5410);
}

//: -PATTERN-01 +PATTERN-25
KERNEL inf_expert_rank(const int* expert, int* rank) {
    int e = expert[TID];
    rank[TID] = __popc(__match_any_sync(ALL_LANES, e) & __ballot_sync(ALL_LANES, e >= 0) & ((1u << TID) - 1));
}

//: +EXT-08/plain -EXT-08/online +PATTERN-01 -PATTERN-14
KERNEL inf_router_softmax(float2* logits) {
    float2 v = logits[TID];
    float top = max_of<8>(fmaxf(v.x, v.y));
    v = {__expf(v.x - top), __expf(v.y - top)};
    float r = rcp(sum_of<8>(v.x + v.y));
    logits[TID] = {v.x * r, v.y * r};
}

//: +EXT-08/online +PATTERN-01 +PATTERN-14 -EXT-09
KERNEL inf_flash_decode(const float2* scores, const float2* values, float* out, int blocks, float scale) {
    float top = -INFINITY, total = 0, o = 0;
    ROLLED for (int b = 0; b < blocks; b++) {
        float2 s = scores[b * 128 + TID], v = values[b * 128 + TID];
        float next = max_of<4>(fmaxf(top, fmaxf(s.x, s.y)));
        float shrink = ex2((top - next) * scale), bias = next * scale;
        float p = ex2(s.x * scale - bias), q = ex2(s.y * scale - bias);
        total = total * shrink + (p + q);
        o = o * shrink + p * v.x + q * v.y;
        top = next;
    }
    out[TID] = o * rcp(total);
}

// Every row starts afresh: nothing but the index goes round the loop.
//: +EXT-08/plain -EXT-08/online +PATTERN-14 -EXT-16
KERNEL inf_row_logsumexp(const float* logits, float* lse, int rows) {
    ROLLED for (int r = 0; r < rows; r++) {
        float v = logits[r * 32 + TID] * 1.44269504f, top = max_of<8>(v);
        lse[r * 32 + TID] = top + __log2f(sum_of<8>(ex2(v - top)));
    }
}

//: -EXT-08 +PATTERN-16 -PATTERN-29
KERNEL inf_clamped_swiglu(const float2* x, float* y, int n, float limit) {
    int i = global_index();
    if (i >= n) return;
    float2 v = x[i];
    float gate = fminf(v.x, limit), up = fmaxf(fminf(v.y, limit), -limit);
    y[i] = (up + 1) * gate * rcp(1 + __expf(-1.702f * gate));
}

// The maximum scales the activation; it is never subtracted.
//: -EXT-08 +PATTERN-01
KERNEL inf_silu_block_scale(float* x) {
    float v = x[TID];
    v *= rcp(1 + ex2(-1.44269504f * v));
    x[TID] = v * rcp(max_of<8>(fabsf(v)));
}

//: -PATTERN-12 -PATTERN-27 -PATTERN-14
KERNEL inf_logit_softcap(float* x, float cap, float inverse) {
    float v = x[global_index()] * inverse;
    asm("tanh.approx.f32 %0, %0;" : "+f"(v));
    x[global_index()] = cap * v;
}

//: -EXT-13
KERNEL inf_rope_table(const float* frequency, float* table, float position) {
    table[TID] = cosf(position * frequency[TID]);
}

//: +PATTERN-12 -EXT-08
KERNEL inf_mamba_decay(const float* a, float* state, float dt) { state[TID] *= expf(dt * a[TID]); }

//: +EXT-10 +PATTERN-11 +PATTERN-27
KERNEL inf_awq_dequantise(const u32* __restrict__ packed, const half2* __restrict__ scales, uint4* out) {
    u32 q = packed[TID];
    half2 s = scales[TID / 16];
    __align__(16) half2 w[4];
    UNROLL for (int i = 0; i < 2; i++, q >>= 8) {
        w[2 * i] = s * (as_half2(mask_or(q, 0x000f000f, 0x64006400)) - as_half2(0x64086408));
        w[2 * i + 1] = s * __hfma2(as_half2(mask_or(q, 0x00f000f0, 0x64006400)), as_half2(0x2c002c00), as_half2(0xd480d480));
    }
    out[TID] = *reinterpret_cast<uint4*>(w);
}

//: +EXT-10 +PATTERN-14 -EXT-16 -EXT-09
KERNEL inf_w8a16_gemv(const u32* w, const uint2* x, half2* y, int k) {
    half2 sum = as_half2(0);
    ROLLED for (int i = 0; i < k; i++) {
        u32 q = w[i * 256 + TID];
        uint2 a = x[i];
        sum = __hfma2(as_half2(__byte_perm(q, 0x64646464, 0x5250)) - as_half2(0x64806480), as_half2(a.x), sum);
        sum = __hfma2(as_half2(__byte_perm(q, 0x64646464, 0x5351)) - as_half2(0x64806480), as_half2(a.y), sum);
    }
    y[TID] = sum;
}

//: +EXT-10
KERNEL inf_int2_bf16(const u32* packed, nv_bfloat162* out) {
    u32 q = packed[TID], bias = 0x43024302;
    UNROLL for (int i = 0; i < 2; i++) {
        u32 bits = mask_or(q >> 2 * i, 0x00030003, 0x43004300);
        out[TID + 256 * i] = reinterpret_cast<nv_bfloat162&>(bits) - reinterpret_cast<nv_bfloat162&>(bias);
    }
}

//: -EXT-10
KERNEL inf_binary_weights(const u32* signs, half2* x) {
    x[TID] = __hfma2(as_half2(mask_or(signs[TID], 0x80008000, 0x3c003c00)), x[TID], as_half2(0xb800b800));
}

//: -EXT-10 +EXT-16/narrow -EXT-16/adjacent -PATTERN-11
KERNEL inf_int4_by_conversion(const u8* packed, half* out, int n, float scale) {
    ROLLED for (int i = TID; i < n; i += 128) out[i] = scale * ((packed[i] & 15) - 8);
}

//: +EXT-11 -PATTERN-02 -EXT-10
KERNEL inf_q4_q8_dot(const u32* w, const int2* x, float* y, float scale) {
    u32 q = w[TID];
    int2 a = x[TID];
    y[TID] = scale * __dp4a(int(q >> 4 & 0x0f0f0f0f), a.y, __dp4a(int(q & 0x0f0f0f0f), a.x, 0));
}

//: -EXT-11
KERNEL inf_zero_point_sums(const int2* w, int2* sums) {
    int2 q = w[TID];
    sums[TID] = {__dp4a(q.x, 0x01010101, 0), __dp4a(q.y, 0x01010101, 0)};
}

//: +EXT-12 +PATTERN-11 -EXT-15
KERNEL inf_paged_gather(const int* table, uint4* const* pages, uint4* out, int page_size) {
    int token = global_index();
    out[token] = pages[table[token / page_size]][token % page_size];
}

//: -EXT-12 -PATTERN-12
KERNEL inf_grouped_query_heads(const float* kv, float* out) {
    u32 i = global_index();
    out[i] = kv[i / 96 / 7 * 96 + i % 96];
}

//: -EXT-12
KERNEL inf_mean_pool(float* sums, const u32* lengths) { sums[TID] *= rcp(float(lengths[blockIdx.x])); }

//: +EXT-13/roundtrip -EXT-13/accumulator
KERNEL inf_gelu_argument(float* x) {
    float v = x[TID];
    x[TID] = 0.7978845608 * (v + 0.044715 * v * v * v);
}

//: +EXT-13/accumulator -EXT-16
KERNEL inf_perplexity(const float* logprobs, float* out, int n) {
    double sum = 0;
    ROLLED for (int i = TID; i < n; i += 64) sum -= logprobs[i];
    out[TID] = sum;
}

//: -EXT-13 +PATTERN-01
KERNEL inf_calibration_moments(double* x) {
    double v = x[TID] * x[TID];
    v += across(v, 2);
    x[TID] = v + across(v, 1);
}

//: +EXT-14 -PATTERN-28
KERNEL inf_tensor_absmax(const float* x, int* top) {
    float v = fabsf(x[TID]);
    int seen = *top, expected;
    do {
        expected = seen;
        seen = atomicCAS(top, expected, __float_as_int(fmaxf(v, __int_as_float(expected))));
    } while (seen != expected);
}

//: -EXT-14 -PATTERN-28 +PATTERN-14
KERNEL inf_claim_pages(int* owners, int* previous, int n) {
    ROLLED for (int i = TID; i < n; i += 32) previous[i] = atomicCAS(owners + i, -1, blockIdx.x);
}

//: +EXT-14 +PATTERN-17 -EXT-15
KERNEL inf_expert_load(const int* expert, float* weight) {
    __shared__ float load[64];
    load[TID] = 0;
    __syncthreads();
    atomicAdd(load + expert[TID], weight[TID]);
    __syncthreads();
    weight[TID] = load[TID];
}

//: +PATTERN-28 -EXT-14
KERNEL inf_ban_tokens(const int* tokens, u32* mask) {
    int token = *tokens;
    if (token >= 0) atomicOr(mask + token / 32, 1u << token % 32);
}

//: -PATTERN-28 -EXT-14 +PATTERN-16
KERNEL inf_moe_sort(const int* expert, int* cursor, int* sorted, u32 n) {
    if (TID < n) sorted[atomicAdd(cursor + expert[TID], 1)] = TID;
}

//: +EXT-15 -EXT-06
KERNEL inf_logits_either_space(float* workspace, float* out, int fits) {
    extern __shared__ float on_chip[];
    float* logits = fits ? on_chip : workspace;
    logits[TID] = out[TID];
    __syncthreads();
    out[TID] = logits[TID ^ 32];
}

//: +EXT-16/adjacent -EXT-16/narrow -PATTERN-11 -EXT-09
KERNEL inf_sum_of_squares(const float* x, float* out, int n) {
    float sum = 0;
    ROLLED for (int i = TID * 4; i < n; i += 512) {
        const float* p = x + i;
        sum += p[1] * p[1] + p[3] * p[3] + p[0] * p[0] + p[2] * p[2];
    }
    out[TID] = sum;
}

//: -EXT-16 -PATTERN-11 +PATTERN-14 -PATTERN-08
KERNEL inf_merge_splits(const float* parts, float* out, int n) {
    ROLLED for (int i = TID; i < n; i += 1024) {
        const float* p = parts + i;
        out[i] = p[0] + p[256] + p[512] + p[768];
    }
}

//: -EXT-16 -PATTERN-27
KERNEL inf_nf4_lookup(const u8* codes, half* out) {
    static __constant__ float levels[16] = {-1, -.696f, -.525f, -.395f, -.284f, -.185f, -.091f, 0, .08f, .161f, .246f, .338f, .441f, .563f, .723f, 1};
    out[TID] = levels[codes[TID] & 15];
}

//: +EXT-09 +PATTERN-14
KERNEL inf_lora_expand(const float4* a, const float4* b, float4* c, int rank) {
    float4 sum[4] = {};
    ROLLED for (int k = 0; k < rank; k++) {
        float4 p = a[k * 16 + threadIdx.y], q = b[k * 16 + TID];
        float row[4] = {p.x, p.y, p.z, p.w};
        UNROLL for (int i = 0; i < 4; i++)
            sum[i] = {fmaf(row[i], q.x, sum[i].x), fmaf(row[i], q.y, sum[i].y), fmaf(row[i], q.z, sum[i].z), fmaf(row[i], q.w, sum[i].w)};
    }
    UNROLL for (int i = 0; i < 4; i++) c[TID * 4 + i] = sum[i];
}

//: -EXT-09 +PATTERN-11 -PATTERN-13
KERNEL inf_weighted_values(const float* p, const float4* values, float4* out, int tokens) {
    float4 sum[4] = {};
    ROLLED for (int t = 0; t < tokens; t++) {
        float w = p[t];
        UNROLL for (int i = 0; i < 4; i++) {
            float4 v = values[t * 128 + TID + i * 32];
            sum[i] = {fmaf(w, v.x, sum[i].x), fmaf(w, v.y, sum[i].y), fmaf(w, v.z, sum[i].z), fmaf(w, v.w, sum[i].w)};
        }
    }
    UNROLL for (int i = 0; i < 4; i++) out[TID * 4 + i] = sum[i];
}

//: +PATTERN-09/object -PATTERN-09/spill
KERNEL inf_draft_tree_depths(const int4* parents, const int* node, int* out) {
    int4 a = parents[TID], b = parents[TID + 32], c = parents[TID + 64];
    int parent[12] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, c.x, c.y, c.z, c.w};
    int depth = 0;
    ROLLED for (int at = node[TID]; at >= 0; at = parent[at]) depth++;
    out[TID] = depth;
}

extern "C" __global__ void __maxnreg__(24) inf_capped_state(volatile float* state, int steps);

//: +PATTERN-09/spill -PATTERN-09/object -EXT-09
KERNEL inf_capped_state(volatile float* state, int steps) {
    float s[24];
    UNROLL for (int i = 0; i < 24; i++) s[i] = state[i * 32];
    ROLLED for (int t = 0; t < steps; t++) {
        UNROLL for (int i = 0; i < 24; i++) s[i] = s[i] * 0.9f + s[(i + 5) % 24];
    }
    UNROLL for (int i = 0; i < 24; i++) state[i * 32] = s[i];
}

__device__ __noinline__ float inf_penalty(float logit, float factor) { return logit > 0 ? logit * rcp(factor) : logit * factor; }

//: +PATTERN-26 -PATTERN-09 -EXT-17
KERNEL inf_repetition_penalty(float* logits, float factor) { logits[TID] = inf_penalty(logits[TID], factor); }

//: +PATTERN-08 +PATTERN-14 -EXT-14
KERNEL inf_find_sequence(const int* starts, int* out) {
    int token = global_index(), sequence = 0;
    ROLLED while (starts[sequence + 1] <= token) sequence++;
    out[token] = __shfl_sync(ALL_LANES, sequence, 0) + sequence;
}

//: +PATTERN-29 -EXT-17 -PATTERN-16
KERNEL inf_embedding_trap(const u32* tokens, const float* table, float* out, u32 vocabulary) {
    u32 token = tokens[blockIdx.x];
    if (token >= vocabulary) __trap();
    out[global_index()] = table[token * 128 + TID];
}

//: +EXT-17/assert -EXT-17/printf -PATTERN-29
KERNEL inf_slot_assert(const int* slots, float* cache) {
    int slot = slots[TID];
    assert(slot >= 0);
    cache[slot] = 0;
}

//: +EXT-17/printf -EXT-17/assert +PATTERN-09/args -PATTERN-09/spill
KERNEL inf_report_nan(const float* logits) {
    if (isnan(logits[TID])) printf("row %u, token %u\n", blockIdx.x, TID);
}
