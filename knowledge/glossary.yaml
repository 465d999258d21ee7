# What each opcode does. NVIDIA documents only the names, so these are read from compiler output;
# the graphics opcodes, which CUDA never emits, are read from their names. `~` means unknown.
#
#   latency  fixed: stall counts cover it. variable: a scoreboard tracks its result. mixed: either,
#            by target or form. async: a barrier or a commit group tracks it. none: it has no result.
#            A test compares fixed and variable with the control bits of the corpus.
#   ptx      What it usually comes from.
#
# Pipes are in src/analysis/class.rs.

ACQBULK: {latency: none, ptx: "griddepcontrol.wait", meaning: "Waits until the grids that this one depends on have finished and their writes are visible."}
ACQSHMINIT: {latency: ~, ptx: ~, meaning: ~}
AL2P: {latency: ~, ptx: ~, meaning: "Graphics: turns an attribute's logical address into a physical one."}
ALD: {latency: ~, ptx: ~, meaning: "Graphics: loads a vertex attribute."}
ARRIVES: {latency: async, ptx: "cp.async.mbarrier.arrive", meaning: "Arrives at an mbarrier once the thread's earlier LDGSTS copies are done."}
AST: {latency: ~, ptx: ~, meaning: "Graphics: stores a vertex attribute."}
ATOM: {latency: variable, ptx: "atom on a generic address", meaning: "Atomic read-modify-write through a generic address."}
ATOMG: {latency: variable, ptx: "atom.global", meaning: "Atomic read-modify-write of global memory that returns the old value."}
ATOMS: {latency: variable, ptx: "atom.shared, red.shared", meaning: "Atomic read-modify-write of shared memory."}
B2R: {latency: variable, ptx: "bar.red", meaning: "Moves a barrier's state or reduction result to a register."}
BAR: {latency: none, ptx: "bar.sync, bar.arrive, bar.red", meaning: "Barrier among the warps of a block. ARV arrives without waiting."}
BGMMA: {latency: async, ptx: "wgmma.mma_async with b1", meaning: "Warpgroup matrix multiply-accumulate on single bits."}
BMMA: {latency: fixed, ptx: "mma with b1", meaning: "Warp matrix multiply-accumulate on single bits."}
BMOV: {latency: variable, ptx: "none; the compiler saves or clears a barrier", meaning: "Moves a convergence barrier's state to or from a register."}
BMSK: {latency: fixed, ptx: "bmsk", meaning: "Builds a mask from a bit position and a width."}
BPT: {latency: none, ptx: "trap, brkpt", meaning: "Trap or breakpoint."}
BRA: {latency: none, ptx: "bra", meaning: "Relative branch. U is a uniform branch; DIV is taken if the warp has diverged."}
BREAK: {latency: none, ptx: "none; an early exit from a divergent region", meaning: "Takes lanes out of a convergence barrier, so that BSYNC does not wait for them."}
BREV: {latency: variable, ptx: "brev", meaning: "Reverses the bits of a word."}
BRX: {latency: none, ptx: "brx.idx", meaning: "Relative branch by an offset in a register, as for a switch."}
BRXU: {latency: none, ptx: "brx.idx", meaning: "Relative branch by an offset in a uniform register."}
BSSY: {latency: none, ptx: "none; the compiler opens a divergent region", meaning: "Records the active lanes in a convergence barrier."}
BSYNC: {latency: none, ptx: "none; the compiler closes a divergent region", meaning: "Waits for all lanes of a convergence barrier."}
CALL: {latency: none, ptx: "call", meaning: "Calls a function; the return address is in a register. Also serves as a long branch."}
CCTL: {latency: none, ptx: "fence, prefetch, discard, applypriority", meaning: "Cache control: invalidates, prefetches or writes back lines."}
CCTLL: {latency: none, ptx: "prefetch.local", meaning: "Cache control for local memory."}
CCTLT: {latency: none, ptx: ~, meaning: "Cache control for the texture cache."}
CGAERRBAR: {latency: none, ptx: "fence.cluster, barrier.cluster.arrive", meaning: "Waits until errors of earlier cluster accesses have been reported."}
CLMAD: {latency: ~, ptx: "clmad", meaning: "Carry-less multiply-add."}
CREDUX: {latency: fixed, ptx: "redux.sync.min, redux.sync.max", meaning: "Minimum or maximum across the warp, into a uniform register."}
CS2R: {latency: fixed, ptx: "mov of zero or of %clock64", meaning: "Copies a special register to one or two registers; with SRZ it clears them."}
CS2UR: {latency: fixed, ptx: "mov of %clock64", meaning: "Copies a special register to uniform registers."}
CSMTEST: {latency: ~, ptx: ~, meaning: ~}
DADD: {latency: mixed, ptx: "add.f64", meaning: "FP64 add."}
DEPBAR: {latency: none, ptx: "cp.async.wait_group, cp.async.bulk.wait_group", meaning: "Waits until at most N operations on a scoreboard are pending."}
DFMA: {latency: mixed, ptx: "fma.f64", meaning: "FP64 fused multiply-add."}
DMMA: {latency: mixed, ptx: "mma with f64", meaning: "Warp matrix multiply-accumulate in FP64."}
DMUL: {latency: mixed, ptx: "mul.f64", meaning: "FP64 multiply."}
DSETP: {latency: mixed, ptx: "setp.f64, min.f64, max.f64", meaning: "FP64 comparison into predicates."}
ELECT: {latency: fixed, ptx: "elect.sync", meaning: "Sets a predicate in one of the active lanes."}
ENDCOLLECTIVE: {latency: none, ptx: "none; the fallback of a .sync operation", meaning: "Ends the region that WARPSYNC.COLLECTIVE began."}
ERRBAR: {latency: none, ptx: "fence, membar", meaning: "Waits until errors of earlier memory accesses have been reported."}
EXIT: {latency: none, ptx: "exit, ret in a kernel", meaning: "Ends the thread."}
F2F: {latency: variable, ptx: "cvt between floating-point types", meaning: "Converts between floating-point formats; the modifiers name the destination, then the source."}
F2FP: {latency: fixed, ptx: "cvt.f16x2.f32, cvt.bf16x2.f32, cvt with e4m3x2", meaning: "Converts and packs two floats into a narrower format, or unpacks them."}
F2I: {latency: variable, ptx: "cvt from a floating-point type to an integer", meaning: "Converts a floating-point number to an integer."}
F2IP: {latency: fixed, ptx: "cvt.pack after cvt", meaning: "Converts two floats to 8-bit integers and packs them."}
FADD: {latency: fixed, ptx: "add.f32, sub.f32", meaning: "FP32 add."}
FADD2: {latency: fixed, ptx: "add.f32x2", meaning: "Two FP32 adds on register pairs."}
FCHK: {latency: variable, ptx: "div.rn.f32", meaning: "Tests whether a division's operands need the slow path."}
FENCE: {latency: none, ptx: "fence.proxy.async, tcgen05.wait", meaning: "Orders ordinary accesses with those of an asynchronous unit."}
FFMA: {latency: fixed, ptx: "fma.f32", meaning: "FP32 fused multiply-add."}
FFMA2: {latency: fixed, ptx: "fma.f32x2", meaning: "Two FP32 fused multiply-adds on register pairs."}
FHADD: {latency: fixed, ptx: "add.f32.f16, add.f32.bf16", meaning: "Adds a 16-bit float to an FP32 value."}
FHADD2: {latency: ~, ptx: ~, meaning: "Two adds that mix 16-bit floats and FP32. Read from its name and modifiers."}
FHFMA: {latency: fixed, ptx: "fma.f32.f16, fma.f32.bf16", meaning: "Multiplies two 16-bit floats and adds an FP32 value."}
FHFMA2: {latency: ~, ptx: ~, meaning: "Two multiply-adds that mix 16-bit floats and FP32. Read from its name and modifiers."}
FHMUL2: {latency: ~, ptx: ~, meaning: "Two multiplies that mix 16-bit floats and FP32. Read from its name and modifiers."}
FLO: {latency: variable, ptx: "bfind, clz", meaning: "Finds the highest set bit."}
FMNMX: {latency: fixed, ptx: "min.f32, max.f32", meaning: "FP32 minimum if its predicate is true, else maximum."}
FMNMX3: {latency: fixed, ptx: "min.f32 or max.f32 of three values", meaning: "FP32 minimum or maximum of three values."}
FMUL: {latency: fixed, ptx: "mul.f32", meaning: "FP32 multiply."}
FMUL2: {latency: fixed, ptx: "mul.f32x2", meaning: "Two FP32 multiplies on register pairs."}
FOOTPRINT: {latency: ~, ptx: ~, meaning: "Graphics: reports which texels a texture lookup would touch."}
FRND: {latency: variable, ptx: "cvt.rni, cvt.rzi, cvt.rmi or cvt.rpi within one type", meaning: "Rounds a floating-point number to a whole one."}
FSEL: {latency: fixed, ptx: "selp.f32", meaning: "Selects one of two FP32 values by a predicate."}
FSET: {latency: fixed, ptx: "set.f32", meaning: "FP32 comparison into a register."}
FSETP: {latency: fixed, ptx: "setp.f32", meaning: "FP32 comparison into predicates."}
FSWZADD: {latency: ~, ptx: ~, meaning: "Graphics: adds values from neighbouring lanes of a quad, for derivatives."}
GETLMEMBASE: {latency: ~, ptx: ~, meaning: "Reads the base address of the thread's local memory."}
HADD2: {latency: fixed, ptx: "add.f16x2, cvt.f32.f16", meaning: "Adds pairs of 16-bit floats. With F32 it widens one to FP32."}
HFMA2: {latency: fixed, ptx: "fma.f16x2, fma.bf16x2", meaning: "Fused multiply-add on pairs of 16-bit floats. With -RZ, RZ it only builds a constant."}
HGMMA: {latency: async, ptx: "wgmma.mma_async with f16, bf16 or tf32", meaning: "Warpgroup matrix multiply-accumulate on FP16, BF16 or TF32."}
HMMA: {latency: mixed, ptx: "mma with f16, bf16 or tf32; wmma.mma", meaning: "Warp matrix multiply-accumulate on FP16, BF16 or TF32."}
HMNMX2: {latency: fixed, ptx: "min.f16x2, max.f16x2", meaning: "Minimum or maximum on pairs of 16-bit floats."}
HMUL2: {latency: fixed, ptx: "mul.f16x2", meaning: "Multiplies pairs of 16-bit floats."}
HSET2: {latency: fixed, ptx: "set.f16x2", meaning: "Compares pairs of 16-bit floats into a register."}
HSETP2: {latency: fixed, ptx: "setp.f16x2", meaning: "Compares pairs of 16-bit floats into predicates."}
I2F: {latency: variable, ptx: "cvt from an integer to a floating-point type", meaning: "Converts an integer to floating point. With RP it usually starts an integer division."}
I2FP: {latency: fixed, ptx: "cvt.f32.s32, cvt.f32.u32", meaning: "Converts a 32-bit integer to FP32."}
I2I: {latency: fixed, ptx: "cvt.sat between integer types", meaning: "Narrows an integer with saturation."}
I2IP: {latency: fixed, ptx: "cvt.pack.sat", meaning: "Narrows two integers with saturation and packs them."}
IABS: {latency: fixed, ptx: "abs.s32", meaning: "Integer absolute value."}
IADD: {latency: fixed, ptx: "add.s32, add.s64", meaning: "Adds two integers of 32 or 64 bits."}
IADD3: {latency: fixed, ptx: "add, sub, addc", meaning: "Adds three integers. X adds carries too."}
IDP: {latency: fixed, ptx: "dp4a, dp2a", meaning: "Dot product of packed small integers, added to an accumulator, within one thread."}
IGMMA: {latency: async, ptx: "wgmma.mma_async with s8 or u8", meaning: "Warpgroup matrix multiply-accumulate on 8-bit integers."}
IMAD: {latency: fixed, ptx: "mad, mul", meaning: "Integer multiply-add. WIDE gives 64 bits; MOV, IADD and SHL use it as a move, an add or a shift."}
IMMA: {latency: mixed, ptx: "mma with s8, u8, s4 or u4", meaning: "Warp matrix multiply-accumulate on small integers."}
IMNMX: {latency: fixed, ptx: "min, max", meaning: "Integer minimum if its predicate is true, else maximum."}
IMUL: {latency: fixed, ptx: "mul", meaning: "Integer multiply."}
IPA: {latency: ~, ptx: ~, meaning: "Graphics: interpolates an attribute."}
ISBERD: {latency: ~, ptx: ~, meaning: "Graphics: reads the buffer between shader stages."}
ISBEWR: {latency: ~, ptx: ~, meaning: "Graphics: writes the buffer between shader stages."}
ISETP: {latency: fixed, ptx: "setp", meaning: "Integer comparison into predicates. EX continues a 64-bit comparison."}
JMP: {latency: none, ptx: "bra", meaning: "Absolute jump."}
JMX: {latency: none, ptx: "brx.idx", meaning: "Absolute jump to an address in a register."}
JMXU: {latency: none, ptx: "brx.idx", meaning: "Absolute jump to an address in a uniform register."}
KILL: {latency: none, ptx: ~, meaning: "Graphics: discards the fragment."}
LD: {latency: variable, ptx: "ld on a generic address", meaning: "Loads through a generic address."}
LDC: {latency: variable, ptx: "ld.const, ld.param", meaning: "Loads from a constant bank into registers."}
LDCU: {latency: variable, ptx: "ld.const, ld.param", meaning: "Loads from a constant bank into uniform registers."}
LDG: {latency: variable, ptx: "ld.global", meaning: "Loads from global memory. CONSTANT marks data that the kernel never writes."}
LDGDEPBAR: {latency: async, ptx: "cp.async.commit_group", meaning: "Closes a group of LDGSTS copies, which a scoreboard then counts."}
LDGMC: {latency: variable, ptx: "multimem.ld_reduce", meaning: "Loads from a multicast address and reduces the copies."}
LDGSTS: {latency: async, ptx: "cp.async", meaning: "Copies from global to shared memory without passing through registers."}
LDL: {latency: variable, ptx: "ld.local; refills of spills", meaning: "Loads from the thread's local memory. LU marks the last use."}
LDS: {latency: variable, ptx: "ld.shared", meaning: "Loads from shared memory."}
LDSM: {latency: variable, ptx: "ldmatrix", meaning: "Loads 8 x 8 matrices from shared memory in the layout that MMAs take."}
LDTM: {latency: variable, ptx: "tcgen05.ld", meaning: "Loads from tensor memory into registers."}
LDTRAM: {latency: ~, ptx: ~, meaning: "Graphics: loads a triangle's attribute data."}
LEA: {latency: fixed, ptx: "shl then add", meaning: "Shifts an integer left and adds another, as for an address. HI gives the upper word."}
LEPC: {latency: fixed, ptx: "none; part of a call", meaning: "Puts the program counter, plus an offset, in a register pair."}
LOP3: {latency: fixed, ptx: "and, or, xor, not, lop3", meaning: "Any bitwise function of three inputs, given as a truth table."}
MATCH: {latency: variable, ptx: "match.sync", meaning: "Finds the lanes that hold the same value."}
MEMBAR: {latency: variable, ptx: "membar, fence", meaning: "Orders the thread's memory accesses within a scope."}
MOV: {latency: fixed, ptx: "mov", meaning: "Copies a register or a constant."}
MOV64IUR: {latency: ~, ptx: ~, meaning: ~}
MOVM: {latency: variable, ptx: "movmatrix", meaning: "Transposes an 8 x 8 matrix across the warp."}
MUFU: {latency: variable, ptx: "rcp.approx, rsqrt.approx, ex2, lg2, sin, cos, tanh", meaning: "Approximates a reciprocal, a root or a transcendental function."}
NANOSLEEP: {latency: none, ptx: "nanosleep", meaning: "Suspends the warp for about the given time."}
NOP: {latency: none, ptx: "none; padding and scheduling", meaning: "Does nothing."}
OMMA: {latency: fixed, ptx: "mma with kind::mxf4 or kind::mxf4nvf4", meaning: "Warp matrix multiply-accumulate on block-scaled FP4."}
OUT: {latency: ~, ptx: ~, meaning: "Graphics: emits a vertex or ends a primitive."}
P2R: {latency: fixed, ptx: "none; the compiler parks predicates", meaning: "Packs predicates into a register."}
PIXLD: {latency: ~, ptx: ~, meaning: "Graphics: loads information about the pixel."}
PLOP3: {latency: fixed, ptx: "and.pred, or.pred, xor.pred", meaning: "Any function of three predicates, given as a truth table."}
PMTRIG: {latency: none, ptx: "pmevent", meaning: "Signals an event to the performance monitor."}
POPC: {latency: variable, ptx: "popc", meaning: "Counts the set bits."}
PREEXIT: {latency: none, ptx: "griddepcontrol.launch_dependents", meaning: "Lets grids that depend on this one start."}
PRMT: {latency: fixed, ptx: "prmt", meaning: "Picks four bytes out of two registers."}
QADD4: {latency: ~, ptx: ~, meaning: ~}
QFMA4: {latency: ~, ptx: ~, meaning: ~}
QGMMA: {latency: async, ptx: "wgmma.mma_async with e4m3 or e5m2", meaning: "Warpgroup matrix multiply-accumulate on FP8."}
QMMA: {latency: fixed, ptx: "mma with e4m3, e5m2 or kind::f8f6f4", meaning: "Warp matrix multiply-accumulate on FP8, FP6 or FP4."}
QMUL4: {latency: ~, ptx: ~, meaning: ~}
QSPC: {latency: variable, ptx: "isspacep", meaning: "Tests which address space a generic address is in."}
R2B: {latency: ~, ptx: ~, meaning: "Moves a register into a barrier's state. Read from its name."}
R2P: {latency: fixed, ptx: "none; tests of several bits", meaning: "Unpacks bits of a register into predicates."}
R2UR: {latency: mixed, ptx: "none; the compiler needs a uniform operand", meaning: "Copies one lane's register to a uniform register."}
RED: {latency: none, ptx: "red, atom with an unused result", meaning: "Atomic update of global memory that returns nothing."}
REDAS: {latency: async, ptx: "red.async", meaning: "Atomic update of another block's shared memory that reports to an mbarrier."}
REDG: {latency: none, ptx: "red.global, atom.global with an unused result", meaning: "Atomic update of global memory that returns nothing."}
REDUX: {latency: variable, ptx: "redux.sync", meaning: "Integer reduction across the warp, into a uniform register."}
RET: {latency: none, ptx: "ret", meaning: "Returns to the address in a register."}
RPCMOV: {latency: ~, ptx: "none; the fallback of a .sync operation", meaning: "Moves the saved return address to or from a register. ptxas also parks other values there."}
RTT: {latency: ~, ptx: ~, meaning: ~}
S2R: {latency: variable, ptx: "mov of %tid, %ctaid or %laneid", meaning: "Reads a special register."}
S2UR: {latency: variable, ptx: "mov of %ctaid or %cluster_ctarank", meaning: "Reads a special register into a uniform register."}
SEL: {latency: fixed, ptx: "selp", meaning: "Selects one of two values by a predicate."}
SETCTAID: {latency: ~, ptx: ~, meaning: "Sets the block's index."}
SETLMEMBASE: {latency: ~, ptx: ~, meaning: "Sets the base address of the thread's local memory."}
SGXT: {latency: fixed, ptx: "szext, bfe", meaning: "Extends the low bits of a word with their sign or with zeros."}
SHF: {latency: fixed, ptx: "shl, shr, shf", meaning: "Funnel shift of two words, left or right."}
SHFL: {latency: variable, ptx: "shfl.sync", meaning: "Reads a register of another lane."}
ST: {latency: none, ptx: "st on a generic address", meaning: "Stores through a generic address."}
STAS: {latency: async, ptx: "st.async", meaning: "Stores to another block's shared memory and reports to an mbarrier."}
STG: {latency: none, ptx: "st.global", meaning: "Stores to global memory."}
STL: {latency: none, ptx: "st.local; spills", meaning: "Stores to the thread's local memory."}
STS: {latency: none, ptx: "st.shared", meaning: "Stores to shared memory."}
STSM: {latency: none, ptx: "stmatrix", meaning: "Stores 8 x 8 matrices from the layout of MMAs to shared memory."}
STTM: {latency: async, ptx: "tcgen05.st", meaning: "Stores registers to tensor memory."}
SUATOM: {latency: variable, ptx: ~, meaning: "Atomic read-modify-write of a surface."}
SULD: {latency: variable, ptx: "suld", meaning: "Loads from a surface."}
SUQUERY: {latency: variable, ptx: "suq", meaning: "Reads a property of a surface."}
SURED: {latency: none, ptx: "sured", meaning: "Atomic update of a surface that returns nothing."}
SUST: {latency: none, ptx: "sust", meaning: "Stores to a surface."}
SYNCS: {latency: variable, ptx: "mbarrier.init, mbarrier.arrive, mbarrier.try_wait", meaning: "Operates on an mbarrier: EXCH initialises, ARRIVE arrives, PHASECHK tests the phase."}
SYNCSU: {latency: ~, ptx: ~, meaning: "An arrival at an mbarrier; how it differs from SYNCS is unknown."}
TEX: {latency: variable, ptx: "tex", meaning: "Samples a texture."}
TLD: {latency: variable, ptx: "tex with integer coordinates", meaning: "Loads a texel without filtering."}
TLD4: {latency: variable, ptx: "tld4", meaning: "Gathers one component of four texels."}
TMML: {latency: variable, ptx: ~, meaning: "Computes the mipmap level of a texture lookup."}
TXD: {latency: variable, ptx: "tex.grad", meaning: "Samples a texture with explicit derivatives."}
TXQ: {latency: variable, ptx: "txq", meaning: "Reads a property of a texture."}
UBLKCP: {latency: async, ptx: "cp.async.bulk", meaning: "Bulk copy of contiguous bytes; the modifiers name the destination, then the source."}
UBLKL2CCTL: {latency: ~, ptx: ~, meaning: "Prefetches a range of bytes into L2. Read from its name and modifiers."}
UBLKPF: {latency: async, ptx: "cp.async.bulk.prefetch", meaning: "Bulk prefetch into L2."}
UBLKRED: {latency: async, ptx: "cp.reduce.async.bulk", meaning: "Bulk copy that combines with its destination."}
UBMSK: {latency: fixed, ptx: "bmsk", meaning: "As BMSK, once for the warp on uniform registers. Builds a mask from a bit position and a width."}
UBREV: {latency: ~, ptx: "brev", meaning: "As BREV, once for the warp on uniform registers. Reverses the bits of a word."}
UCCTL: {latency: ~, ptx: ~, meaning: "Cache control from the uniform datapath. Read from its name."}
UCGABAR_ARV: {latency: none, ptx: "barrier.cluster.arrive", meaning: "Arrives at the cluster's barrier."}
UCGABAR_WAIT: {latency: none, ptx: "barrier.cluster.wait", meaning: "Waits at the cluster's barrier."}
UCLEA: {latency: ~, ptx: ~, meaning: "Computes an address in a constant bank on the uniform datapath."}
UF2F: {latency: ~, ptx: "cvt between floating-point types", meaning: "As F2F, once for the warp on uniform registers. Converts between floating-point formats; the modifiers name the destination, then the source."}
UF2FP: {latency: fixed, ptx: "cvt.f16x2.f32, cvt.bf16x2.f32, cvt with e4m3x2", meaning: "As F2FP, once for the warp on uniform registers. Converts and packs two floats into a narrower format, or unpacks them."}
UF2I: {latency: ~, ptx: "cvt from a floating-point type to an integer", meaning: "As F2I, once for the warp on uniform registers. Converts a floating-point number to an integer."}
UF2IP: {latency: fixed, ptx: "cvt.pack after cvt", meaning: "As F2IP, once for the warp on uniform registers. Converts two floats to 8-bit integers and packs them."}
UFADD: {latency: fixed, ptx: "add.f32, sub.f32", meaning: "As FADD, once for the warp on uniform registers. FP32 add."}
UFFMA: {latency: fixed, ptx: "fma.f32", meaning: "As FFMA, once for the warp on uniform registers. FP32 fused multiply-add."}
UFHADD: {latency: fixed, ptx: "add.f32.f16, add.f32.bf16", meaning: "As FHADD, once for the warp on uniform registers. Adds a 16-bit float to an FP32 value."}
UFHFMA: {latency: fixed, ptx: "fma.f32.f16, fma.f32.bf16", meaning: "As FHFMA, once for the warp on uniform registers. Multiplies two 16-bit floats and adds an FP32 value."}
UFLO: {latency: ~, ptx: "bfind, clz", meaning: "As FLO, once for the warp on uniform registers. Finds the highest set bit."}
UFMNMX: {latency: fixed, ptx: "min.f32, max.f32", meaning: "As FMNMX, once for the warp on uniform registers. FP32 minimum if its predicate is true, else maximum."}
UFMUL: {latency: fixed, ptx: "mul.f32", meaning: "As FMUL, once for the warp on uniform registers. FP32 multiply."}
UFRND: {latency: ~, ptx: "cvt.rni, cvt.rzi, cvt.rmi or cvt.rpi within one type", meaning: "As FRND, once for the warp on uniform registers. Rounds a floating-point number to a whole one."}
UFSEL: {latency: fixed, ptx: "selp.f32", meaning: "As FSEL, once for the warp on uniform registers. Selects one of two FP32 values by a predicate."}
UFSET: {latency: fixed, ptx: "set.f32", meaning: "As FSET, once for the warp on uniform registers. FP32 comparison into a register."}
UFSETP: {latency: fixed, ptx: "setp.f32", meaning: "As FSETP, once for the warp on uniform registers. FP32 comparison into predicates."}
UGETNEXTWORKID: {latency: async, ptx: "clusterlaunchcontrol.try_cancel", meaning: "Asks to take over a cluster that has not been launched yet."}
UI2F: {latency: ~, ptx: "cvt from an integer to a floating-point type", meaning: "As I2F, once for the warp on uniform registers. Converts an integer to floating point."}
UI2FP: {latency: fixed, ptx: "cvt.f32.s32, cvt.f32.u32", meaning: "As I2FP, once for the warp on uniform registers. Converts a 32-bit integer to FP32."}
UI2I: {latency: fixed, ptx: "cvt.sat between integer types", meaning: "As I2I, once for the warp on uniform registers. Narrows an integer with saturation."}
UI2IP: {latency: fixed, ptx: "cvt.pack.sat", meaning: "As I2IP, once for the warp on uniform registers. Narrows two integers with saturation and packs them."}
UIABS: {latency: fixed, ptx: "abs.s32", meaning: "As IABS, once for the warp on uniform registers. Integer absolute value."}
UIADD3: {latency: fixed, ptx: "add, sub, addc", meaning: "As IADD3, once for the warp on uniform registers. Adds three integers."}
UIMAD: {latency: fixed, ptx: "mad, mul", meaning: "As IMAD, once for the warp on uniform registers. Integer multiply-add."}
UIMNMX: {latency: fixed, ptx: "min, max", meaning: "As IMNMX, once for the warp on uniform registers. Integer minimum if its predicate is true, else maximum."}
UISETP: {latency: fixed, ptx: "setp", meaning: "As ISETP, once for the warp on uniform registers. Integer comparison into predicates."}
ULDC: {latency: fixed, ptx: "ld.const, ld.param", meaning: "Loads from a constant bank into uniform registers."}
ULEA: {latency: fixed, ptx: "shl then add", meaning: "As LEA, once for the warp on uniform registers. Shifts an integer left and adds another, as for an address."}
ULEPC: {latency: fixed, ptx: "none; part of a call", meaning: "As LEPC, once for the warp on uniform registers. Puts the program counter, plus an offset, in a register pair."}
ULOP3: {latency: fixed, ptx: "and, or, xor, not, lop3", meaning: "As LOP3, once for the warp on uniform registers. Any bitwise function of three inputs, given as a truth table."}
UMEMSETS: {latency: ~, ptx: "st.bulk", meaning: "Fills a range of shared memory."}
UMOV: {latency: fixed, ptx: "mov", meaning: "As MOV, once for the warp on uniform registers. Copies a register or a constant."}
UP2UR: {latency: fixed, ptx: "none; the compiler parks predicates", meaning: "As P2R, once for the warp on uniform registers. Packs predicates into a register."}
UPLOP3: {latency: fixed, ptx: "and.pred, or.pred, xor.pred", meaning: "As PLOP3, once for the warp on uniform registers. Any function of three predicates, given as a truth table."}
UPOPC: {latency: ~, ptx: "popc", meaning: "As POPC, once for the warp on uniform registers. Counts the set bits."}
UPRMT: {latency: fixed, ptx: "prmt", meaning: "As PRMT, once for the warp on uniform registers. Picks four bytes out of two registers."}
UR2UP: {latency: fixed, ptx: "none; tests of several bits", meaning: "As R2P, once for the warp on uniform registers. Unpacks bits of a register into predicates."}
UREDGR: {latency: ~, ptx: "red.async on global memory", meaning: "Atomic update of global memory with release ordering, from the uniform datapath."}
USEL: {latency: fixed, ptx: "selp", meaning: "As SEL, once for the warp on uniform registers. Selects one of two values by a predicate."}
USETMAXREG: {latency: variable, ptx: "setmaxnreg", meaning: "Gives registers back to the block's pool, or tries to take more from it."}
USETSHMSZ: {latency: ~, ptx: ~, meaning: ~}
USGXT: {latency: fixed, ptx: "szext, bfe", meaning: "As SGXT, once for the warp on uniform registers. Extends the low bits of a word with their sign or with zeros."}
USHF: {latency: fixed, ptx: "shl, shr, shf", meaning: "As SHF, once for the warp on uniform registers. Funnel shift of two words, left or right."}
USTGR: {latency: ~, ptx: "st.async on global memory", meaning: "Store to global memory with release ordering, from the uniform datapath."}
USYNCS: {latency: ~, ptx: ~, meaning: "An mbarrier operation on uniform registers. Read from its name and modifiers."}
UTCATOMSWS: {latency: variable, ptx: "tcgen05.alloc, tcgen05.dealloc", meaning: "Atomic update of the word that records which columns of tensor memory are taken."}
UTCBAR: {latency: async, ptx: "tcgen05.commit", meaning: "Arrives at an mbarrier once earlier tcgen05 operations are done."}
UTCCP: {latency: async, ptx: "tcgen05.cp", meaning: "Copies from shared memory to tensor memory."}
UTCHMMA: {latency: async, ptx: "tcgen05.mma with kind::f16 or kind::tf32", meaning: "Matrix multiply-accumulate into tensor memory on FP16, BF16 or TF32."}
UTCIMMA: {latency: async, ptx: "tcgen05.mma with kind::i8", meaning: "Matrix multiply-accumulate into tensor memory on 8-bit integers."}
UTCOMMA: {latency: async, ptx: "tcgen05.mma with kind::mxf4 or kind::mxf4nvf4", meaning: "Matrix multiply-accumulate into tensor memory on block-scaled FP4."}
UTCQMMA: {latency: async, ptx: "tcgen05.mma with kind::f8f6f4", meaning: "Matrix multiply-accumulate into tensor memory on FP8, FP6 or FP4."}
UTCSHIFT: {latency: async, ptx: "tcgen05.shift", meaning: "Shifts the rows of a matrix in tensor memory."}
UTMACCTL: {latency: none, ptx: "prefetch.tensormap, fence.proxy.tensormap", meaning: "Prefetches or invalidates a cached tensor map."}
UTMACMDFLUSH: {latency: async, ptx: "cp.async.bulk.commit_group", meaning: "Closes a group of bulk copies, which a scoreboard then counts."}
UTMAL2CCTL: {latency: ~, ptx: ~, meaning: "Controls L2 for a tile of a tensor map; PF prefetches it. Read from its name and modifiers."}
UTMALDG: {latency: async, ptx: "cp.async.bulk.tensor to shared memory", meaning: "TMA load of a tile from global to shared memory."}
UTMAPF: {latency: async, ptx: "cp.async.bulk.prefetch.tensor", meaning: "TMA prefetch of a tile into L2."}
UTMAREDG: {latency: async, ptx: "cp.reduce.async.bulk.tensor", meaning: "TMA store of a tile that combines with global memory."}
UTMASTG: {latency: async, ptx: "cp.async.bulk.tensor to global memory", meaning: "TMA store of a tile from shared to global memory."}
UTRACEEVENT: {latency: ~, ptx: ~, meaning: ~}
UVIADD: {latency: fixed, ptx: "add", meaning: "As VIADD, once for the warp on uniform registers. Adds two integers, or two packed pairs."}
UVIMNMX: {latency: fixed, ptx: "min, max", meaning: "As VIMNMX, once for the warp on uniform registers. Integer minimum if its predicate is true, else maximum; also on packed pairs."}
UVIRTCOUNT: {latency: ~, ptx: ~, meaning: ~}
VABSDIFF: {latency: fixed, ptx: "sad, vabsdiff", meaning: "Absolute difference of two integers, added to a third."}
VABSDIFF4: {latency: fixed, ptx: "vabsdiff4", meaning: "Absolute differences of four pairs of bytes."}
VHMNMX: {latency: fixed, ptx: "min.f16x2 or max.f16x2, twice", meaning: "Minimum or maximum of three pairs of 16-bit floats."}
VIADD: {latency: fixed, ptx: "add", meaning: "Adds two integers, or two packed pairs."}
VIADDMNMX: {latency: fixed, ptx: "add then min or max", meaning: "Adds two integers and takes the minimum or maximum with a third."}
VIMNMX: {latency: fixed, ptx: "min, max", meaning: "Integer minimum if its predicate is true, else maximum; also on packed pairs."}
VIMNMX3: {latency: fixed, ptx: "min or max, twice", meaning: "Integer minimum or maximum of three values."}
VISET: {latency: ~, ptx: ~, meaning: "Integer comparison into a register, also on packed values. Read from its name and modifiers."}
VOTE: {latency: fixed, ptx: "vote.sync, activemask", meaning: "Combines a predicate across the warp, or gathers it into a mask."}
VOTEU: {latency: fixed, ptx: "vote.sync, activemask", meaning: "As VOTE, into a uniform register or predicate."}
WARPGROUP: {latency: none, ptx: "wgmma.fence, wgmma.wait_group", meaning: "ARRIVE opens a batch of warpgroup MMAs; DEPBAR waits until at most N batches are in flight."}
WARPGROUPSET: {latency: ~, ptx: ~, meaning: ~}
WARPSYNC: {latency: none, ptx: "bar.warp.sync, and the .sync of warp operations", meaning: "Waits for the lanes of a mask. COLLECTIVE begins a region that they run together."}
YIELD: {latency: none, ptx: "none; the compiler puts it in loops that may wait", meaning: "Lets other lanes of a diverged warp run."}
__HIR0X1C0: {latency: ~, ptx: ~, meaning: ~}
__HIR0X1D0: {latency: ~, ptx: ~, meaning: ~}
__HIR0X1E0: {latency: ~, ptx: ~, meaning: ~}
__HIR0X1F0: {latency: ~, ptx: ~, meaning: ~}
