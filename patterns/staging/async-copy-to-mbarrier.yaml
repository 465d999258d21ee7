format: 1
id: EXT-32
name: async-copy-to-mbarrier
title: Async copy to an mbarrier
summary: "`cp.async` brings a tile to shared memory, and an mbarrier tells when it is there."
meaning: |
  `ARRIVES.LDGSTSBAR` arrives on an mbarrier once the thread's earlier `LDGSTS` are done. The thread
  that copies need not wait, so producer warps use it for tiles that the TMA cannot address.
signatures:
  - role: staging
    steps:
      copy: {says: LDGSTS starts a copy, op: LDGSTS}
      arrive: {says: ARRIVES.LDGSTSBAR ties it to an mbarrier, op: ARRIVES, after: copy, nearest: true}
      filler:
        says: never-executed LDS pad the copies
        op: LDS
        is: never-runs
        before: copy
        without: {op: LDGSTS}
        within: 12
        need: optional
    metrics: {copies: count(copy), bytes_per_thread: bytes(copy)}
look_alikes:
  - Copies in commit groups (PATTERN-06), and copies that nothing waits for.
limits:
  - That a thread waits for that mbarrier is not checked.
basis: {level: C2, targets: [sm_80, sm_89, sm_90a, sm_100a, sm_120a]}
examples:
  - {file: memory/shared, kernels: async_to_mbarrier, metrics: {copies: 1, bytes_per_thread: 16}}
near_misses:
  - {file: memory/shared, kernels: [async_once, async_private, async_never_awaited]}
