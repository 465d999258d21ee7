format: 1
id: EXT-26
name: narrowing-store
title: Narrowed MMA results
summary: MMA results are scaled, converted to a narrower type and stored by plain stores.
meaning: |
  This is the epilogue of a GEMM with FP32 accumulators and a 16-bit or 8-bit output, where
  `stmatrix` (PATTERN-07) is not used or does not exist.
signatures:
  - steps:
      store: {op: [STS, STG]}
      narrow:
        says: its data was narrowed from FP32
        op: [F2FP.PACK_AB, F2FP.PACK_AB_MERGE_C, F2F.F16.F32, F2F.BF16.F32]
        feeds: store
        through: &halves {op: [PRMT, half-math, HMNMX2]}
        within: 3
      sums: {says: that comes from an MMA, op: [warp-mma, warpgroup-mma, LDTM], feeds: narrow, through: {op: float-math}, within: 6, bind: none}
      multiplies: {says: the kernel has an MMA, op: [warp-mma, warpgroup-mma, tensor-memory-mma], bind: none}
      scale: {says: it is scaled first, op: [float-multiply, float-fma], feeds: narrow, need: optional}
      finish: {says: the narrow values are packed or adjusted, op: [PRMT, half-math, HMNMX2], feeds: store, through: *halves, within: 2, need: optional}
    metrics: {stores: count(store), form: ops(store)}
look_alikes:
  - Results that are stored at full width, and narrowed values that no MMA made.
limits:
  - An activation function between the MMA and the conversion hides it.
basis: {level: C2, targets: [sm_75, sm_80, sm_89, sm_90a, sm_100a, sm_120a]}
examples:
  - {file: tensor/results, kernels: store_narrow}
near_misses:
  - {file: tensor/results, kernels: [store_wide, narrow_without_mma]}
