// Stencils, N-body, sparse matrices, histograms and graphics steps, model-labelled without sight of the signatures.
//
// targets: sm_80 sm_89 sm_90a sm_100a sm_120a
#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>
#include "../../corpus/common.cuh"

//: +PATTERN-01 +PATTERN-14 +PATTERN-08 -PATTERN-25 -EXT-13
KERNEL sci_csr_row_dot(const int* row, const int* col, const double* a, const double* x, double* y) {
    double s = 0;
    ROLLED for (int k = row[blockIdx.x] + TID; k < row[blockIdx.x + 1]; k += 8) s += a[k] * x[col[k]];
    UNROLL for (int d = 4; d; d /= 2) s += __shfl_down_sync(ALL_LANES, s, d, 8);
    y[global_index()] = s;
}

//: +PATTERN-01 +PATTERN-27 -EXT-08
KERNEL sci_bounding_interval(const float* __restrict__ x, float2* box) {
    float lo = x[TID], hi = lo;
    UNROLL for (int m = 1; m < 8; m *= 2) {
        lo = fminf(lo, __shfl_xor_sync(ALL_LANES, lo, m));
        hi = fmaxf(hi, __shfl_xor_sync(ALL_LANES, hi, m));
    }
    box[TID] = {lo, hi};
}

//: +PATTERN-25 -PATTERN-01 -PATTERN-14
KERNEL sci_row_offsets(int* count) {
    int v = count[TID];
    UNROLL for (int d = 1; d < 16; d *= 2) {
        int t = __shfl_up_sync(ALL_LANES, v, d);
        if (TID % 32 >= d) v += t;
    }
    count[TID] = v;
}

// Each stage exchanges a value from before the previous combine, so nothing accumulates across stages.
//: +PATTERN-25 -PATTERN-01
KERNEL sci_quad_derivatives(const float* uv, float* lod) {
    float u = uv[TID];
    float dx = __shfl_xor_sync(ALL_LANES, u, 1) - u, dy = __shfl_xor_sync(ALL_LANES, u, 2) - u;
    lod[TID] = dx * dx + dy * dy;
}

//: +PATTERN-01 -PATTERN-28
KERNEL sci_clip_outcodes(const u32* code, u32* any) { any[TID] = __reduce_or_sync(ALL_LANES, code[TID] & 63); }

//: +PATTERN-25 +PATTERN-28 -PATTERN-01 -EXT-16
KERNEL sci_histogram_peers(const u8* pixel, u32* bins) {
    u32 b = pixel[TID], peers = __match_any_sync(ALL_LANES, b);
    if (__ffs(peers) - 1 == TID % 32) atomicAdd(bins + b, __popc(peers));
}

//: +PATTERN-16 -PATTERN-28 -PATTERN-08 -EXT-14 -PATTERN-29
KERNEL sci_cell_slots(const int* cell, int* fill, int* slot, int n) {
    int i = global_index();
    if (i >= n) return;
    slot[i] = atomicAdd(fill + cell[i], 1);
}

//: +EXT-14 +PATTERN-17 -PATTERN-28
KERNEL sci_deposit_shared(const float* charge, const int* cell, float* rho) {
    __shared__ float grid[128];
    grid[TID] = 0;
    __syncthreads();
    atomicAdd(grid + cell[TID], charge[TID]);
    __syncthreads();
    rho[TID] = grid[TID];
}

//: +EXT-14 +PATTERN-11 -PATTERN-28
KERNEL sci_min_timestep(const double* dt, u64* best) {
    double mine = dt[TID];
    u64 seen = *best, expected;
    do {
        expected = seen;
        seen = atomicCAS(best, expected, __double_as_longlong(fmin(mine, __longlong_as_double(expected))));
    } while (seen != expected);
}

//: +PATTERN-14 -EXT-14
KERNEL sci_bfs_claim(const int* edge, int* parent, int* was, int degree) {
    ROLLED for (int k = 0; k < degree; k++) was[k * 128 + TID] = atomicCAS(parent + edge[k * 128 + TID], -1, int(TID));
}

//: +PATTERN-17 +PATTERN-14 -PATTERN-08 -PATTERN-06 -EXT-13
//: sm_90a sm_100a sm_120a -EXT-06
KERNEL sci_heat_steps(double* u, int steps) {
    __shared__ double line[130];
    double v = u[TID];
    ROLLED for (int t = 0; t < steps; t++) {
        line[TID + 1] = v;
        __syncthreads();
        v += 0.25 * (line[TID] - 2 * v + line[TID + 2]);
        __syncthreads();
    }
    u[TID] = v;
}

// A private column of shared memory: no barrier.
//: -PATTERN-17 -PATTERN-09
KERNEL sci_private_bins(const int* key, int* out, int pick) {
    __shared__ int bins[16][64];
    bins[key[TID] & 15][TID] = 1;
    out[TID] = bins[pick][TID];
}

//: +PATTERN-11 +PATTERN-27 +PATTERN-12 -EXT-09
KERNEL sci_nbody_force(const float4* __restrict__ body, float4* force, int n) {
    float4 me = body[TID], f = {};
    ROLLED for (int j = 0; j < n; j++) {
        float4 o = body[j];
        float x = o.x - me.x, y = o.y - me.y, z = o.z - me.z, r = rsqrtf(x * x + y * y + z * z + 1e-4f);
        r = o.w * r * r * r;
        f.x += x * r, f.y += y * r, f.z += z * r;
    }
    force[TID] = f;
}

//: +PATTERN-12 +PATTERN-26 -EXT-12 -PATTERN-09
KERNEL sci_perspective_divide(const float* x, const float* w, float* out) { out[TID] = x[TID] / w[TID]; }

//: +PATTERN-12 -EXT-08
KERNEL sci_fog_blend(float* depth, float density) { depth[TID] = 1 - expf(-density * fminf(depth[TID], 80.0f)); }

//: -PATTERN-12 -EXT-12
KERNEL sci_mean_by_count(const float* sum, const int* count, float* mean) {
    float r;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(float(count[TID])));
    mean[TID] = sum[TID] * r;
}

//: +EXT-12 +PATTERN-16
KERNEL sci_periodic_gather(const float* u, float* out, int shift, int nx, int n) {
    ROLLED for (int i = TID; i < n; i += 128) out[i] = u[(i + shift) % nx];
}

//: -EXT-12 -PATTERN-12 -PATTERN-16
KERNEL sci_lattice_direction(int* out) {
    int i = global_index();
    out[i] = i / 19 * 32 + i % 19;
}

//: +EXT-13/roundtrip -EXT-13/accumulator
KERNEL sci_luma_literals(const float* r, const float* g, float* y) { y[TID] = 0.299 * r[TID] + 0.587 * g[TID]; }

//: +EXT-13/accumulator
KERNEL sci_total_energy(const float* v, float* e, int n) {
    double sum = 0;
    ROLLED for (int k = 0; k < n; k++) sum += v[k * 256 + TID];
    e[TID] = sum;
}

//: +PATTERN-11 -EXT-13
KERNEL sci_refine_solution(const float* correction, double* x, double omega) { x[TID] += omega * correction[TID]; }

//: +EXT-16/narrow -EXT-16/adjacent -EXT-11
KERNEL sci_rgb_to_gray(const u8* rgb, u8* gray, int n) {
    ROLLED for (int i = TID; i < n; i += 64) gray[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

//: +EXT-16/adjacent -EXT-16/narrow -PATTERN-11
KERNEL sci_quaternion_norms(const float* q, float* out, int n) {
    ROLLED for (int i = TID; i < n; i += 64) {
        const float* p = q + 4 * size_t(i);
        out[i] = p[2] * p[2] + p[0] * p[0] + p[3] * p[3] + p[1] * p[1];
    }
}

//: +PATTERN-16 -EXT-16 -PATTERN-11
KERNEL sci_vertical_stencil(const float* u, float* out, int n) {
    ROLLED for (int i = TID; i < n; i += 64) {
        const float* p = u + i;
        out[i] = p[0] - 3 * p[512] + 3 * p[1024] - p[1536];
    }
}

//: +PATTERN-11 +PATTERN-27 -EXT-11
KERNEL sci_fft_radix2(double2* x, const double2* __restrict__ twiddle) {
    double2 a = x[TID], b = x[TID + 64], w = __ldg(twiddle + TID);
    double re = b.x * w.x - b.y * w.y, im = b.x * w.y + b.y * w.x;
    x[TID] = {a.x + re, a.y + im};
    x[TID + 64] = {a.x - re, a.y - im};
}

__constant__ float sci_taps[32];
//: -PATTERN-27
KERNEL sci_constant_taps(float* u, const int* phase) { u[TID] *= sci_taps[phase[TID] & 31] + sci_taps[3]; }

//: +PATTERN-17 -PATTERN-11 -PATTERN-07
KERNEL sci_shared_quads(float* u) {
    __shared__ float4 tile[64];
    float v = u[TID];
    tile[TID] = {v, v * v, v + 1, v * 3};
    __syncthreads();
    float4 t = tile[TID ^ 5];
    u[TID] = t.x * t.y + t.z * t.w;
}

//: +PATTERN-09/object +PATTERN-08 -PATTERN-09/spill
KERNEL sci_bvh_walk(const int* child, int* leaves) {
    int stack[32], top = 1, found = 0;
    stack[0] = TID;
    while (top) {
        int c = child[stack[--top]];
        if (c < 0) found++;
        else stack[top++] = c, stack[top++] = c + 1;
    }
    leaves[TID] = found;
}

//: +PATTERN-08 +PATTERN-14
KERNEL sci_escape_time(const float* c, int* image) {
    float z = 0, k = c[TID];
    int steps = 0;
    ROLLED while (z * z < 4 && steps < 500) z = z * z + k, steps++;
    __syncthreads();
    image[TID] = steps;
}

//: -PATTERN-08
KERNEL sci_upwind_flux(const float* u, const float* wind, float* flux) {
    float a = wind[TID], left = u[TID], right = u[TID + 32];
    flux[TID] = a * (a > 0 ? left : right);
}

// The exit depends on loaded data only, and on no thread index.
//: -PATTERN-16 -PATTERN-29
KERNEL sci_stop_if_converged(const int* converged, int* iteration) {
    if (*converged) return;
    *iteration += 1;
}

//: +PATTERN-29 -EXT-17
KERNEL sci_checked_density(float* rho) {
    float r = rho[TID];
    if (!(r > 0)) __trap();
    rho[TID] = r * 0.5f;
}

//: +EXT-17/assert -EXT-17/printf -PATTERN-29
KERNEL sci_checked_column(const int* col, const float* x, float* y, int n) {
    int c = col[TID];
    assert(c < n);
    y[TID] = x[c];
}

//: +EXT-17/printf +PATTERN-09/args -EXT-17/assert -PATTERN-09/spill
KERNEL sci_report_residual(const int* iteration, const double* r) {
    if (TID == 0) printf("step %d: %g\n", *iteration, *r);
}

static __device__ __noinline__ float lennard_jones(float s) { return 4 * s * s * s * (s * s * s - 1); }
//: +PATTERN-26 -PATTERN-09 -EXT-17
KERNEL sci_pair_potential(float* s) { s[TID] = lennard_jones(s[TID]) - lennard_jones(s[TID + 64]); }

//: +EXT-15
KERNEL sci_halo_or_interior(const float* field, float* out, int edge) {
    __shared__ float tile[128];
    tile[TID] = field[TID];
    __syncthreads();
    const float* from = TID < edge ? tile : field;
    ROLLED for (int k = 0; k < edge; k++) out[k * 128 + TID] = from[TID ^ k];
}

//: -EXT-15
KERNEL sci_multigrid_levels(float* const* level, float* out, int l) { out[TID] = level[l][2 * TID] + level[l + 1][TID]; }

//: +EXT-08/plain +PATTERN-01 -EXT-08/online
KERNEL sci_boltzmann_weights(float* e) {
    float x = e[TID], m = x;
    UNROLL for (int d = 4; d; d /= 2) m = fmaxf(m, __shfl_xor_sync(ALL_LANES, m, d));
    float w = __expf(x - m), z = w;
    UNROLL for (int d = 4; d; d /= 2) z += __shfl_xor_sync(ALL_LANES, z, d);
    e[TID] = __fdividef(w, z);
}

//: +EXT-08/online +PATTERN-01
KERNEL sci_running_partition(const float* e, float2* out, int n) {
    float m = -1e30f, z = 0;
    ROLLED for (int k = 0; k < n; k++) {
        float x = e[k * 32 + TID], top = fmaxf(x, __shfl_xor_sync(ALL_LANES, x, 1));
        top = fmaxf(m, fmaxf(top, __shfl_xor_sync(ALL_LANES, top, 2)));
        z = z * exp2f(m - top) + exp2f(x - top);
        m = top;
    }
    out[TID] = {m, z};
}

// An exponential and a sum, but the subtracted value is a parameter and no maximum.
//: +PATTERN-01 +PATTERN-12 -EXT-08
KERNEL sci_gaussian_density(float* x, float centre) {
    float d = x[TID] - centre, w = __expf(-d * d);
    UNROLL for (int m = 1; m < 8; m *= 2) w += __shfl_xor_sync(ALL_LANES, w, m);
    x[TID] = w;
}

//: +EXT-09
KERNEL sci_covariance_tile(const float4* a, const float2* b, float* out, int n) {
    float c[8][2] = {};
    ROLLED for (int k = 0; k < n; k++) {
        float4 p = a[k * 64 + TID], q = a[k * 64 + TID + 32];
        float2 r = b[k];
        float x[8] = {p.x, p.y, p.z, p.w, q.x, q.y, q.z, q.w};
        UNROLL for (int i = 0; i < 8; i++) c[i][0] += x[i] * r.x, c[i][1] += x[i] * r.y;
    }
    UNROLL for (int i = 0; i < 16; i++) out[i * 32 + TID] = c[i / 2][i % 2];
}

//: +PATTERN-11 -EXT-09 -EXT-16
KERNEL sci_basis_combination(const float4* basis, const float* weight, float4* out, int n) {
    float4 c[4] = {};
    ROLLED for (int k = 0; k < n; k++) {
        float w = weight[k];
        UNROLL for (int i = 0; i < 4; i++) {
            float4 v = basis[k * 128 + i * 32 + TID];
            c[i].x += w * v.x, c[i].y += w * v.y, c[i].z += w * v.z, c[i].w += w * v.w;
        }
    }
    UNROLL for (int i = 0; i < 4; i++) out[i * 32 + TID] = c[i];
}

INLINE __half2 as_halves(u32 bits) { return *reinterpret_cast<__half2*>(&bits); }

//: +EXT-10
KERNEL sci_voxel_bytes(const u32* voxels, __half2* out, __half2 scale) {
    u32 v = voxels[TID];
    __half2 bias = as_halves(0x64006400);
    out[TID] = __hmul2(__hsub2(as_halves(__byte_perm(v, 0x64646464, 0x4140)), bias), scale);
    out[TID + 64] = __hmul2(__hsub2(as_halves(__byte_perm(v, 0x64646464, 0x4342)), bias), scale);
}

//: -EXT-10
KERNEL sci_reflect_normals(const u32* normal, const u32* side, __half2* out) {
    out[TID] = __hadd2(as_halves((normal[TID] & 0x7fff7fff) | (side[TID] & 0x80008000)), as_halves(0xb800b800));
}

//: +EXT-11
KERNEL sci_sobel_bytes(const int* rows, int* out) {
    int g = __dp4a(rows[TID], 0x000100ff, 0);
    g = __dp4a(rows[TID + 64], 0x000200fe, g);
    out[TID] = __dp4a(rows[TID + 128], 0x000100ff, g);
}

// More live state than the register cap allows.
extern "C" __global__ void __maxnreg__(24) sci_oscillator_ring(float4*, int);
//: +PATTERN-09/spill -PATTERN-09/object -PATTERN-26
KERNEL sci_oscillator_ring(float4* state, int steps) {
    float4 x[6];
    UNROLL for (int i = 0; i < 6; i++) x[i] = state[i * 32 + TID];
    ROLLED for (int t = 0; t < steps; t++) UNROLL for (int i = 0; i < 6; i++) {
        float4 o = x[(i + 1) % 6];
        x[i].x += o.y * o.z, x[i].y += o.z * o.w, x[i].z += o.w * o.x, x[i].w += o.x * o.y;
    }
    UNROLL for (int i = 0; i < 6; i++) state[i * 32 + TID] = x[i];
}
