format: 1
id: PATTERN-14
name: loop
title: Loop
summary: A branch leads back to code that every path to it has passed.
meaning: |
  Only the closing branch is bound: being inside a loop explains nothing about the body. One loop of
  the source can become several, or none.
signatures:
  - variant: spin
    about: It only waits, or gives each lane its turn.
    steps:
      branch: {says: it closes a loop that does no work, op: BRA, is: [closes-loop, in-spin]}
      inner: {says: it is not the way back to the loop round the wait, op: BRA, is: [closes-loop, in-spin], is_not: guarded, after: branch, within: 2, without: {is_not: closes-loop}, need: absent}
  - variant: cascade
    about: Unrolled, and followed by loops with fewer copies for the remainder.
    steps:
      branch: &branch {says: it closes a loop, op: [BRA, BRX, CALL], is: closes-loop}
    per: instruction
    where: [remainders(branch) > 0, copies(branch) > 1]
    metrics: {copies: copies(branch), remainder_loops: remainders(branch), loop_depth: loop_depth}
  - variant: unrolled
    about: The body holds k copies of its work, and a counter steps by k or by k strides.
    steps:
      branch: *branch
    per: instruction
    where: copies(branch) > 1
    metrics: {copies: copies(branch), loop_depth: loop_depth}
  - variant: rolled
    about: No sign of unrolling was found.
    steps:
      branch: *branch
    per: instruction
    metrics: {loop_depth: loop_depth}
look_alikes:
  - The branch to itself that ends every kernel.
  - The jump back from out-of-line code, such as the copy behind `BRA.DIV`.
limits:
  - Neither the trip count nor the number of loops in the source is known.
  - A loop that was unrolled but whose counters and offsets do not show its number of copies is listed as rolled.
basis: {level: C2, targets: [sm_75, sm_80, sm_89, sm_90a, sm_100a, sm_120a]}
credit: First described by the SASS King project.
examples:
  - {file: loops/loops, kernels: sum_rolled, variant: rolled}
  - {file: loops/loops, kernels: sum_nested, variant: rolled, metrics: {loop_depth: 2}}
  - {file: loops/loops, kernels: sum_unrolled_by_4, variant: unrolled, metrics: {copies: 4}}
  - {file: loops/loops, kernels: sum_cascade, variant: cascade}
  - {file: loops/loops, kernels: spin_on_flag, variant: spin}
near_misses:
  - {file: loops/loops, kernels: sum_flat}
  - {file: scalar/basics, kernels: [empty, branch_if_else]}
  - {file: loops/loops, kernels: sum_rolled, variant: unrolled}
