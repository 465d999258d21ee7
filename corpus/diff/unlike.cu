// Two builds whose instructions look alike, though every kernel but `same_text` behaves differently.
//
// targets: sm_80 sm_120
// twin new: -DNEW

#include <cstdio>

#include "../common.cuh"
#include "either.cuh"

KERNEL reload(int* p, int* q, int* y) {
  int a = *p;
  *q = 7;
  int b = *p;
  *y = EITHER(b - a, a - b);
}

KERNEL tickets(unsigned* counters, unsigned* y) {
  unsigned a = atomicAdd(counters + TID, 1), b = atomicAdd(counters + TID, 1);
  y[0] = EITHER(a, b);
  y[1] = EITHER(b, a);
}

KERNEL clocks(unsigned* y) {
  unsigned a = clock();
  y[5] = 1;
  unsigned b = clock();
  y[0] = EITHER(a, b);
  y[1] = EITHER(b, a);
}

KERNEL race(float* y) {
  __shared__ float tile[256];
  tile[TID] = y[TID];
  EITHER(__syncthreads(), );
  float other = tile[TID ^ 32];
  EITHER(, __syncthreads());
  y[TID] = other;
}

KERNEL format(int n) { printf(EITHER("x=%d\n", "y=%x\n"), n); }

KERNEL same_text(int n) { printf("n=%d\n", n); }

KERNEL lookup(int* y) {
  static const int table[8] = {1, 2, 3, 4, 5, 6, 7, EITHER(8, 9)};
  y[TID] = table[y[TID] & 7];
}

__device__ int first[64], second[64];
__constant__ int* chosen = EITHER(first, second);
KERNEL pointer(int* y) { *y = *chosen + first[*y] + second[*y]; }

KERNEL __launch_bounds__(EITHER(1024, 32)) bounds(int* y) { y[TID] = 1; }

KERNEL EITHER(, __launch_bounds__(32)) bounded(int* y) { y[TID] = 1; }

struct Arguments {
  int numbers[EITHER(2, 200)];
};
KERNEL parameters(int* y, Arguments arguments) { y[TID] = arguments.numbers[0]; }
