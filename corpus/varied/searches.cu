// Searches, sorts and their kin, which look like reductions, waits or retries.
//
// targets: sm_80 sm_89 sm_90a sm_100a sm_120a

#include "../common.cuh"

// The last stage keeps only the index.
//: +PATTERN-01/ranked,lanes=32
KERNEL argmax_index_only(const float* x, int* y) {
  float best = x[TID];
  int index = TID;
  UNROLL for (int distance = 16; distance; distance /= 2) {
    float other = __shfl_xor_sync(ALL_LANES, best, distance);
    int other_index = __shfl_xor_sync(ALL_LANES, index, distance);
    if (other > best || (other == best && other_index < index)) best = other, index = other_index;
  }
  y[TID] = index;
}

//: -PATTERN-01
KERNEL sort_pairs_in_loop(float* keys, int* ids, int n) {
  int lane = TID & 31;
  ROLLED for (int row = TID; row < n; row += 32) {
    float key = keys[row];
    int id = ids[row];
    UNROLL for (int size = 1; size < 32; size *= 2)
      UNROLL for (int distance = size; distance; distance /= 2) {
        float other = __shfl_xor_sync(ALL_LANES, key, distance);
        int other_id = __shfl_xor_sync(ALL_LANES, id, distance);
        bool flip = ((lane / (2 * size)) ^ (lane / distance)) & 1;
        if ((key > other || (key == other && id < other_id)) != flip) key = other, id = other_id;
      }
    keys[row] = key, ids[row] = id;
  }
}

//: +EXT-12/routine,divisions=1 -EXT-12/inline
KERNEL one_wide_division(long* x, long divisor, int n) {
  ROLLED for (int i = TID; i < n; i += blockDim.x) x[i] /= divisor;
}

//: -EXT-14
KERNEL insert_by_probing(int* table, const int* keys, u32 size) {
  int key = keys[TID];
  u32 slot = key & (size - 1);
  while (atomicCAS(&table[slot], -1, key) != -1) slot = (slot + 1) & (size - 1);
}

//: +PATTERN-14/rolled -PATTERN-14/spin
KERNEL search_offsets(const int* offsets, int* y, int n) {
  int part = 0;
  ROLLED for (; part < n; ++part)
    if (TID >= __ldca(offsets + part) && TID < __ldca(offsets + part + 1)) break;
  y[TID] = part;
}

// Two loads of different widths are no two copies of one.
//: +PATTERN-14/rolled -PATTERN-14/unrolled
KERNEL two_widths(const float4* x, const float* scales, float* y, int n) {
  float sum = 0;
  ROLLED for (int i = TID; i < n; i += 2) {
    float4 four = x[i];
    sum += four.x * four.y;
    sum += four.z * four.w;
    sum += scales[i] * sum;
    sum += four.x * sum;
  }
  y[TID] = sum;
}
