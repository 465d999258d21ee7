// Two builds of one file, for `diff`. Each kernel is named after what differs in the `new` twin.
//
// targets: sm_80 sm_120
// twin new: -DNEW

#include "../common.cuh"
#include "../findings/recurrence.cuh"
#include "either.cuh"

KERNEL nothing(float* y) { y[TID] *= 3; }

// The scheduler puts the loads back in one order, but the registers are dealt in the source's.
KERNEL registers(float* y, const float* __restrict__ x) {
#ifdef NEW
  float c = x[TID + 64], a = x[TID], b = x[TID + 32];
#else
  float a = x[TID], b = x[TID + 32], c = x[TID + 64];
#endif
  y[TID] = (a - b) * c;
}

KERNEL order(float* y, const float* __restrict__ x) {
  float v = x[TID];
  y[TID + EITHER(0, 32)] = v;
  y[TID + EITHER(32, 0)] = v;
}

KERNEL immediate(float* y) { y[TID] *= EITHER(3, 5); }

__constant__ float weights[4] = {1, 2, 3, EITHER(4, 5)};
KERNEL table(float* y) { y[TID] *= weights[TID % 4]; }

KERNEL operands(float* y) { y[TID] = EITHER(y[TID + 32] - y[TID + 64], y[TID + 64] - y[TID + 32]); }

KERNEL __maxnreg__(EITHER(64, 32)) cap(float* y, int n) { recurrence<36>(y, n); }

KERNEL EITHER(only_old, only_new)(float* y) { y[TID] = 0; }
