format: 1
id: PATTERN-06
name: async-tile-pipeline
title: Async tile pipeline
summary: "`cp.async` brings tiles from global to shared memory while other work goes on."
meaning: |
  `LDGSTS` starts a copy that passes no register. `LDGDEPBAR` closes a group of copies, and
  `DEPBAR.LE SB0, N` waits until at most N groups are pending. A barrier then shows the tile to the
  other threads. In a loop these steps may come in any rotation.
signatures:
  - variant: to-mma
    about: The whole path, LDGSTS to DEPBAR to LDSM to MMA.
    role: staging
    steps:
      copy: {says: LDGSTS starts a copy, op: LDGSTS}
      commit: &commit {says: LDGDEPBAR commits it, op: LDGDEPBAR, after: copy, nearest: true}
      wait: &wait
        says: DEPBAR.LE SB0 waits for committed copies
        op: DEPBAR.LE
        operands: [{name: SB0}, {const: $pending}]
        after: commit
        nearest: true
      barrier: &barrier
        says: a barrier follows the wait
        op: [block-barrier, WARPSYNC]
        after: wait
        nearest: true
        need: supporting
      load: {says: LDSM reads shared memory after the wait, op: LDSM, after: wait, nearest: true}
      mma:
        says: an MMA takes what it read
        op: [warp-mma, warpgroup-mma]
        reads: load
        operand: [a, b]
        through: {op: [convert, half-math, float-math, LOP3, SHF, IMAD, integer-add, select, MOVM]}
        within: 6
        bind: first
      filler: &filler
        says: never-executed LDS pad the copies
        op: LDS
        is: never-runs
        before: copy
        without: {op: LDGSTS}
        within: 12
        need: optional
    metrics: &metrics {copies: count(copy), bytes_per_thread: bytes(copy), pending_groups: max($pending)}
  - variant: to-shared
    about: The tile is read in some other way.
    role: staging
    steps:
      copy: {says: LDGSTS starts a copy, op: LDGSTS}
      commit: *commit
      wait: *wait
      barrier: *barrier
      load:
        says: shared memory is read after the wait
        op: [LDS, LDSM, warpgroup-mma, tensor-memory-mma]
        after: wait
        nearest: true
        need: supporting
      filler: *filler
    metrics: *metrics
look_alikes:
  - Staging through registers, `LDG` then `STS` (PATTERN-17).
  - The `DEPBAR.LE SB0` that waits for a TMA store.
  - Copies that nothing waits for.
  - Copies that complete on an mbarrier (EXT-32).
limits:
  - The number of buffers and the real overlap are not known.
  - That the loads read the bytes that were copied is not checked.
basis: {level: C2, targets: [sm_80, sm_89, sm_90a, sm_100a, sm_120a]}
credit: First described by the SASS King project.
examples:
  - {file: attention/attention, kernels: _Z9attentionPK6__halfS1_S1_PS_if, variant: to-mma, metrics: {copies: 8}}
  - {file: memory/shared, kernels: async_three_stages, variant: to-shared, metrics: {pending_groups: 2}}
  - {file: memory/shared, kernels: [async_once, async_private], metrics: {pending_groups: 0}}
near_misses:
  - {file: memory/shared, kernels: [reverse, async_never_awaited, async_to_mbarrier]}
  - {file: async/tma, kernels: [tensor_store, bulk_store]}
