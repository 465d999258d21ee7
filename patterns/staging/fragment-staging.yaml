format: 1
id: EXT-20
name: fragment-staging
title: Tile staging for LDSM
summary: Tiles pass through registers into shared memory, where `ldmatrix` or a warpgroup MMA reads them.
meaning: |
  `LDG`, `STS`, a barrier, then `LDSM`. This is the only way to feed the tensor cores on Turing. On
  later targets it appears where data is converted on its way in, or is not aligned for `cp.async`.
signatures:
  - role: staging
    steps:
      barrier: {says: a barrier of the block, op: block-barrier}
      load: {says: LDSM or a warpgroup MMA comes after it and before the next, op: [LDSM, warpgroup-mma], after: barrier, without: {op: block-barrier}, bind: first, within: 4096}
      store: {says: STS of whole words comes before it, op: STS, bytes: [4, 8, 16], not: {local: spill-shared}, before: barrier, without: {op: block-barrier}}
      fetch:
        says: its data comes from global memory
        op: [LDG, LD]
        feeds: store
        through: {op: [convert, select, half-math, float-math, LOP3]}
      sums:
        says: its data is no result of an MMA
        op: [warp-mma, warpgroup-mma, LDTM]
        feeds: store
        through: {op: [convert, select, half-math, float-math]}
        need: absent
    metrics: {stores: count(store), bytes_per_thread: bytes(store)}
    where: bytes(store) >= 8
advice: From sm_80 on, `cp.async` or TMA stages a tile without using registers, if it is aligned and needs no conversion.
look_alikes:
  - A single word or less for each thread, which is no tile.
  - Staging that plain `LDS` reads (PATTERN-17), and `cp.async` (PATTERN-06).
limits:
  - That the loads read what the stores wrote is not checked, so a few scales or a reduction beside the tile can match too.
basis: {level: C2, targets: [sm_75, sm_80, sm_89, sm_90a, sm_100a, sm_120a]}
examples:
  - {file: tensor/mma, kernels: gemm_through_registers}
near_misses:
  - {file: memory/shared, kernels: reverse}
  - {file: tensor/mma, kernels: ldsm_to_mma}
