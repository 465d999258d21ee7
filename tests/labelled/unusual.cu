// Hard scalar cases, model-labelled: idioms in unusual spellings, and look-alikes that lack one link.
//
// targets: sm_80 sm_89 sm_90a sm_100a sm_120a
#include "../../corpus/common.cuh"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
namespace cg = cooperative_groups;

template <class T> INLINE T across(T v, int mask) { return __shfl_xor_sync(ALL_LANES, v, mask); }
template <class To, class From> INLINE To bits(From v) { To r; memcpy(&r, &v, sizeof r); return r; }
INLINE float ex2(float x) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); return x; }
INLINE float quad_max(float v) { v = fmaxf(v, across(v, 1)); return fmaxf(v, across(v, 2)); }
INLINE float quad_sum(float v) { v += across(v, 2); return v + across(v, 1); }

//: +PATTERN-01
KERNEL odd_tile_sum_int64(long long* p) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  p[TID] = cg::reduce(tile, p[TID], cg::plus<long long>());
}

//: +PATTERN-01
KERNEL odd_bf16_pair_max(__nv_bfloat162* p) {
  auto v = p[TID];
  v = __hmax2(v, across(v, 4));
  v = __hmax2(v, across(v, 16));
  p[TID] = __hmax2(v, across(v, 8));
}

//: +PATTERN-01
KERNEL odd_scalar_half_sum(__half* p) {
  __half v = p[TID];
  UNROLL for (int m = 4; m; m /= 2) v = __hadd(v, __shfl_down_sync(ALL_LANES, v, m));
  p[TID] = v;
}

// The minimum is a compare and two selects.
//: +PATTERN-01
KERNEL odd_min_uint64(u64* p) {
  u64 v = p[TID];
  UNROLL for (int m = 1; m < 8; m *= 2) v = min(v, across(v, m));
  p[TID] = v;
}

// Each shuffled value is added to a fresh load, not to the value that was shuffled.
//: -PATTERN-01 +PATTERN-25
KERNEL odd_shuffle_meets_stranger(float* p) {
  float v = p[TID];
  v = across(v, 1) + p[TID + 64];
  v = across(v, 2) + p[TID + 128];
  p[TID] = across(v, 4) + p[TID + 192];
}

// Every shuffle reads the original value, so no stage feeds the next.
//: -PATTERN-01 +PATTERN-25
KERNEL odd_hypercube_neighbours(float* p) {
  float v = p[TID];
  p[TID] = v + across(v, 1) + across(v, 2) + across(v, 4);
}

//: -PATTERN-01 +PATTERN-25
KERNEL odd_min_of_max(int* p) {
  int v = p[TID];
  v = max(v, across(v, 1));
  p[TID] = min(v, across(v, 2));
}

//: -PATTERN-01 +PATTERN-25
KERNEL odd_stride_three_sum(float* p) {
  float v = p[TID];
  UNROLL for (int m = 12; m >= 3; m /= 2) v += __shfl_down_sync(ALL_LANES, v, m);
  p[TID] = v;
}

//: +EXT-08/plain -EXT-08/online +PATTERN-01
KERNEL odd_softmax_bf16_masked(__nv_bfloat16* p, u32 keep, float scale) {
  float a = p[TID], b = p[TID + 64];
  a = keep >> TID & 1 ? a : -1e30f;
  float m = quad_max(fmaxf(a, b)) * scale;
  a = ex2(fmaf(a, scale, -m));
  b = ex2(fmaf(b, scale, -m));
  p[TID] = __fdividef(a, quad_sum(a + b));
}

// A fully masked row gets 0 for its maximum.
//: +EXT-08/online +PATTERN-14
//: sm_80 sm_89 sm_90a sm_120a +PATTERN-01
KERNEL odd_softmax_online_select(const float2* x, float* out, int n) {
  float m = -INFINITY, sum = 0;
  ROLLED for (int i = 0; i < n; i++) {
    float2 s = x[i * 32 + TID];
    float next = fmaxf(m, quad_max(fmaxf(s.x, s.y)));
    float safe = next == -INFINITY ? 0.f : next;
    sum = sum * exp2f(m - safe) + exp2f(s.x - safe) + exp2f(s.y - safe);
    m = next;
  }
  out[TID] = sum;
}

// The sum is loop-carried, but each row has its own maximum.
//: +EXT-08/plain -EXT-08/online +PATTERN-12
KERNEL odd_softmax_row_by_row(const float* x, float* out, int n) {
  float total = 0;
  ROLLED for (int i = 0; i < n; i++) {
    float s = x[i * 32 + TID];
    total += quad_sum(expf(s - quad_max(s)));
  }
  out[TID] = total;
}

//: -EXT-08 +PATTERN-01
KERNEL odd_exp_minus_mean(float* p) {
  float s = p[TID];
  p[TID] = quad_sum(__expf(s - 0.25f * quad_sum(s)));
}

//: -EXT-08 +PATTERN-01
KERNEL odd_max_beside_exp(float* p, float shift) {
  float s = p[TID], m = quad_max(s);
  p[TID] = quad_sum(__expf(s - shift));
  p[TID + 64] = s - m;
}

//: +EXT-09 +PATTERN-14
KERNEL odd_tile_from_bf16(const uint2* a, const uint2* b, float4* out, int n) {
  float c[4][4] = {};
  ROLLED for (int k = 0; k < n; k++) {
    uint2 x = a[k * 32 + TID], y = b[k];
    auto widen = [](uint2 v, int i) { u32 w = i < 2 ? v.x : v.y; return __uint_as_float(i % 2 ? w & 0xffff0000 : w << 16); };
    UNROLL for (int i = 0; i < 16; i++) c[i / 4][i % 4] += widen(x, i / 4) * widen(y, i % 4);
  }
  UNROLL for (int i = 0; i < 4; i++) out[TID * 4 + i] = ((float4*)c)[i];
}

// Operands are loaded one iteration ahead.
//: +EXT-09 +PATTERN-11
KERNEL odd_tile_prefetched_subtract(const float4* a, const float4* b, float4* out, int n) {
  float4 c[4] = {}, x = a[TID], y = b[TID];
  ROLLED for (int k = 1; k < n; k++) {
    float4 nx = a[k * 32 + TID], ny = b[k * 32 + TID];
    float s[4] = {x.x, x.y, x.z, x.w};
    UNROLL for (int i = 0; i < 4; i++)
      c[i] = {fmaf(-s[i], y.x, c[i].x), fmaf(-s[i], y.y, c[i].y), fmaf(-s[i], y.z, c[i].z), fmaf(-s[i], y.w, c[i].w)};
    x = nx, y = ny;
  }
  UNROLL for (int i = 0; i < 4; i++) out[TID * 4 + i] = c[i];
}

// An outer product whose sums are loaded and stored in each iteration, never carried.
//: -EXT-09 +PATTERN-14
KERNEL odd_rank_one_updates(const float4* a, float4* out, int n) {
  ROLLED for (int k = 0; k < n; k++, out += 128) {
    float4 x = a[k], y = a[k + n];
    float s[4] = {x.x, x.y, x.z, x.w};
    UNROLL for (int i = 0; i < 4; i++) {
      float4 c = out[i];
      out[i] = {c.x + s[i] * y.x, c.y + s[i] * y.y, c.z + s[i] * y.z, c.w + s[i] * y.w};
    }
  }
}

//: -EXT-09
KERNEL odd_sixteen_dot_products(const float4* a, float4* out, int n) {
  float4 c[4] = {};
  ROLLED for (int k = 0; k < n; k++, a += 256)
    UNROLL for (int i = 0; i < 4; i++) {
      float4 x = a[i], y = a[i + 64];
      c[i] = {c[i].x + x.x * y.x, c[i].y + x.y * y.y, c[i].z + x.z * y.z, c[i].w + x.w * y.w};
    }
  UNROLL for (int i = 0; i < 4; i++) out[i] = c[i];
}

// The high nibbles, with the bias removed by a fused multiply-add.
//: +EXT-10
KERNEL odd_dequant_high_nibble(const u32* q, __half2* out) {
  u32 r;
  asm("lop3.b32 %0, %1, 0x00f000f0, 0x64006400, 0xea;" : "=r"(r) : "r"(q[TID]));
  out[TID] = __hfma2(bits<__half2>(r), __float2half2_rn(0.0625f), __float2half2_rn(-72.f));
}

//: +EXT-10 +PATTERN-14
KERNEL odd_dequant_two_bit_rolled(const u32* q, __half2* out, __half2 scale, int n) {
  u32 word = q[TID];
  ROLLED for (int i = 0; i < n; i++, word >>= 2)
    out[i * 32 + TID] = __hmul2(__hsub2(bits<__half2>((word & 0x30003) | 0x64006400), __float2half2_rn(1026.f)), scale);
}

// The merged bits are stored; the bias comes off another value.
//: -EXT-10
KERNEL odd_magic_stored_apart(u32* q, __half2* h) {
  u32 word = q[TID];
  __half2 other = h[TID];
  q[TID] = (word & 0xf000f) | 0x64006400;
  h[TID] = __hsub2(other, __float2half2_rn(1032.f));
}

// Quantisation: the bias is added first and the exponent is cleared afterwards.
//: -EXT-10
KERNEL odd_quantise_by_magic(u32* q, const __half2* h) {
  q[TID] = bits<u32>(__hadd2(h[TID], __float2half2_rn(1032.f))) ^ 0x64006400;
}

__device__ __noinline__ int wrap(int v, int period) { return v % period; }

//: +EXT-12 +PATTERN-26
KERNEL odd_remainder_in_callee(int* p) { p[TID] = wrap(p[TID], p[TID + 64]); }

//: +EXT-12 +PATTERN-14
KERNEL odd_euclid(u32* p) {
  u32 a = p[TID], b = p[TID + 64];
  ROLLED while (b) { u32 r = a % b; a = b, b = r; }
  p[TID] = a;
}

//: -EXT-12
KERNEL odd_fixed_point_reciprocal(u32* p) {
  u32 scale = __float2uint_rz(__fdividef(65536.f, float(p[TID])));
  p[TID] = __umulhi(scale, p[TID + 64]);
}

// The rounded-up conversion and the reciprocal never return to an integer.
//: -EXT-12
KERNEL odd_reciprocal_lower_bound(u32* p, float* out) {
  u32 v = p[TID];
  float r;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(__uint2float_ru(v)));
  p[TID] = __umulhi(__float2uint_rz(out[TID]), v) / 7;
  out[TID] = r;
}

//: +EXT-13/roundtrip -EXT-13/accumulator
KERNEL odd_double_through_select(float* p) {
  float x = p[TID];
  double y = x * 0.1;
  y = x > 0 ? y + 0.3 : y * y;
  p[TID] = y * 1.7;
}

//: +EXT-13/accumulator
KERNEL odd_double_sum_of_positives(const __half* x, float* out, int n) {
  double sum = 0;
  ROLLED for (int i = 0; i < n; i++) {
    float v = __half2float(x[i * 32 + TID]) * 3.f;
    if (v > 0) sum += v;
  }
  out[TID] = sum;
}

// One value is widened and stored, another is loaded and narrowed.
//: -EXT-13
KERNEL odd_swap_precisions(float* f, double* d) {
  float a = f[TID];
  double b = d[TID];
  d[TID] = a * 0.1;
  f[TID] = b * 0.3;
}

//: -EXT-13
KERNEL odd_double_with_float_middle(double* d) { d[TID] = double(__expf(float(d[TID] * 0.1))) * 0.3; }

//: +EXT-14 -PATTERN-28
KERNEL odd_atomic_ref_product(double* p, const double* x) {
  cuda::atomic_ref<double, cuda::thread_scope_device> cell(p[TID / 4]);
  double old = cell.load(cuda::memory_order_relaxed), v = x[TID];
  while (!cell.compare_exchange_weak(old, old * v, cuda::memory_order_relaxed)) {}
}

//: +EXT-14
KERNEL odd_linear_probe(u32* table, u32* keys) {
  u32 key = keys[TID], slot = key * 2654435761u >> 22;
  ROLLED for (;; slot = (slot + 1) & 1023) {
    u32 seen = atomicCAS(table + slot, 0, key);
    if (seen == 0 || seen == key) break;
  }
  keys[TID] = slot;
}

// The compare decides a count, and the counter decides the back edge.
//: -EXT-14 +PATTERN-14 -PATTERN-28
KERNEL odd_count_claims(int* owner, int* out, int n) {
  int won = 0;
  ROLLED for (int i = 0; i < n; i++) won += atomicCAS(owner + i, -1, TID) == -1;
  out[TID] = won;
}

//: -EXT-14
KERNEL odd_claim_then_poll(int* state) {
  if (atomicCAS(state, 0, 1) == 0) return;
  while (atomicExch(state + 64, 1) != 0) {}
}

//: +PATTERN-28 -EXT-14
KERNEL odd_red_int64_min_and_or(long long* p, const long long* x) {
  long long v = x[TID];
  if (v < 0) atomicMin(p + (v & 7), v);
  else atomicOr((u64*)p + 8, v);
}

//: -PATTERN-28 +PATTERN-01
KERNEL odd_redux_then_ticket(u32* counter, u32* p) { p[TID] = atomicAdd(counter + TID, __reduce_or_sync(ALL_LANES, p[TID])); }

//: +EXT-16/adjacent -EXT-16/narrow +PATTERN-14
KERNEL odd_linked_records(const int* pool, int* out) {
  int sum = 0;
  ROLLED for (int at = TID; at >= 0;) {
    const int* r = pool + at;
    sum += r[3] * r[1] - r[0];
    at = r[2];
  }
  out[TID] = sum;
}

// A store that may alias lies between the neighbouring loads.
//: -EXT-16
KERNEL odd_neighbours_split_by_store(const float* x, float* y, int n) {
  x += TID * 2, y += TID;
  ROLLED for (int i = 0; i < n; i++, x += 512, y += 1024) {
    y[0] = x[0] * 2;
    y[512] = x[1] * 3;
  }
}

//: -EXT-16
KERNEL odd_neighbour_offsets_two_bases(const float* x, const float* y, float* out, int n) {
  float sum = 0;
  ROLLED for (int i = 0; i < n; i++) sum += x[i * 64ll + TID] * y[i * 64ll + TID + 1];
  out[TID] = sum;
}

__device__ __noinline__ int length(const signed char* s) {
  int n = 0;
  ROLLED while (__ldg(s + n) > 0) n++;
  return n;
}

//: +EXT-16/narrow -EXT-16/adjacent +PATTERN-26 +PATTERN-14 +PATTERN-27
KERNEL odd_string_length_in_callee(const signed char* s, int* out) { out[TID] = length(s + TID * 80); }

//: +PATTERN-16
KERNEL odd_guard_grid_rank_int64(float* p, u64 n) {
  u64 i = cg::this_grid().thread_rank();
  if (i >= n) return;
  p[i] = 1;
}

// The thread index forms addresses and a select; the exit tests a loaded flag.
//: -PATTERN-16
KERNEL odd_exit_on_loaded_flag(const int* flag, int* p, int n) {
  p[TID] = TID < n ? 5 : 9;
  if (flag[TID] > 3) return;
  p[TID + 64] = 2;
}

//: -PATTERN-16 +PATTERN-29
KERNEL odd_index_checked_by_trap(int* p, int n) {
  if (TID >= n) __trap();
  p[TID] = n;
}

__device__ __noinline__ void give_up(int* log, int code) { *log = code; __threadfence_system(); }

//: +PATTERN-29
KERNEL odd_watchdog(volatile int* flag, int* log) {
  ROLLED for (int tries = 0; *flag == 0; tries++)
    if (tries > 9999) { give_up(log, tries); __trap(); }
}

// The loads of an iteration read what the previous iteration stored.
//: +PATTERN-17 +PATTERN-14 -PATTERN-06
KERNEL odd_ping_pong_doubles(const double* x, double* out, int n) {
  __shared__ double tile[2][64];
  double sum = 0;
  ROLLED for (int i = 0; i < n; i++) {
    cg::this_thread_block().sync();
    if (i) sum += tile[i & 1][63 - TID];
    tile[~i & 1][TID] = x[i * 64 + TID];
  }
  out[TID] = sum;
}

//: -PATTERN-17
KERNEL odd_barrier_after_exchange(int* p) {
  __shared__ int tile[64];
  tile[TID] = p[TID];
  __syncwarp();
  int v = tile[TID ^ 1];
  __syncthreads();
  p[TID] = v;
}
