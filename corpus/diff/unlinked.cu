// As unlike.cu, for code that is yet to be linked.
//
// targets: sm_80 sm_120
// flags: -rdc=true
// twin new: -DNEW

#include "../common.cuh"
#include "either.cuh"

extern __device__ float mixed(int, double, double), pair(float, float), three(float, float, float);
extern __device__ float one(float), other(float);

// The doubles are aligned, so R5 holds no argument.
KERNEL gap(float* y, double* x) {
  double a = x[0], b = x[1];
  *y = EITHER(mixed(1, a, b), mixed(1, b, a));
}

// The first argument is already in its register.
KERNEL nested(float* y, float a, float b, float c) {
  *y = three(pair(a, a), EITHER(b, c), EITHER(c, b));
}

KERNEL callee(float* y) { *y = EITHER(one, other)(*y); }

// Its array lies in no kernel's section until it is linked.
template <int N> __global__ void reverse(float* y) {
  __shared__ float tile[N];
  tile[TID] = y[TID];
  __syncthreads();
  y[TID] = tile[EITHER(N - 1, N - 2) - TID];
}
template __global__ void reverse<512>(float*);

extern "C" __device__ __noinline__ float function(float a, float b) {
  return a * b + EITHER(a, b);
}
