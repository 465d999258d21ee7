//! The names that Rust code refers to, as constants that `match` accepts.
//!
//! This says nothing of encodings or of which target has what. A name is one symbol, whether it
//! is used as an opcode, a modifier or an operand.

macro_rules! names {
    ($($name:ident $(= $text:literal)?)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($name),* }

        pub(super) const KNOWN: &[&str] = &[$(names!(@text $name $($text)?)),*];

        /// Symbols by name: `sym::LDG`, `sym::WIDE`, and `sym::N128` for `128`.
        #[allow(dead_code)]
        pub mod sym {
            use super::{super::Symbol, Number};
            $(pub const $name: Symbol = Symbol(Number::$name as u16);)*
        }
    };
    (@text $name:ident) => { stringify!($name) };
    (@text $name:ident $text:literal) => { $text };
}

names! {
    EMPTY = ""
    UNKNOWN = ".word"

    // Control flow.
    BRA BRX BRXU JMP JMX JMXU CALL RET EXIT KILL BPT RTT BSSY BSYNC BREAK BMOV WARPSYNC
    ENDCOLLECTIVE YIELD NANOSLEEP NOP LEPC ULEPC ELECT PREEXIT ACQBULK

    // Moves, logic and integers.
    MOV UMOV SEL USEL FSEL PRMT UPRMT S2R S2UR CS2R CS2UR R2UR P2R R2P UP2UR UR2UP B2R RPCMOV
    IADD IADD3 UIADD3 VIADD IMAD UIMAD IMUL IABS UIABS IMNMX UIMNMX VIMNMX VIMNMX3 VIADDMNMX
    UVIADD UVIMNMX ISETP UISETP LEA ULEA LOP3 ULOP3 PLOP3 UPLOP3 SHF USHF SGXT USGXT BMSK UBMSK
    BREV FLO UFLO POPC UPOPC IDP

    // Floating point and conversions.
    FADD FMUL FFMA FADD2 FMUL2 FFMA2 FMNMX FMNMX3 FSET FSETP FCHK FRND MUFU UFADD UFMUL UFFMA
    DADD DMUL DFMA DSETP HADD2 HMUL2 HFMA2 HMNMX2 HSET2 HSETP2 FHADD FHFMA
    F2F F2FP F2I F2IP I2F I2FP I2I I2IP UF2F UF2FP UF2I UI2F UI2FP

    // Tensor cores.
    HMMA IMMA BMMA DMMA QMMA OMMA HGMMA IGMMA QGMMA BGMMA WARPGROUP MOVM
    UTCHMMA UTCIMMA UTCQMMA UTCOMMA UTCBAR UTCCP UTCATOMSWS LDTM STTM

    // Memory.
    LD LDG LDL LDS LDC ULDC LDCU LDSM LDGSTS LDGDEPBAR ST STG STL STS STSM STAS
    ATOM ATOMG ATOMS RED REDG REDAS CCTL MEMBAR FENCE ERRBAR TEX TLD TLD4 SULD SUST QSPC
    UTMALDG UTMASTG UTMAREDG UTMAPF UTMACMDFLUSH UBLKCP UBLKRED UBLKPF

    // Synchronisation and warp collectives.
    BAR DEPBAR SYNCS ARRIVES USETMAXREG UCGABAR_ARV UCGABAR_WAIT SHFL VOTE VOTEU MATCH REDUX CREDUX

    // Modifiers and suffixes.
    N2 = "2" N4 = "4" N16 = "16" N32 = "32" N64 = "64" N128 = "128" N256 = "256"
    U8 S8 U16 S16 U32 S32 U64 S64 F16 BF16 BF16_V2 TF32 F32 F64 E4M3 E5M2
    E U X L R W HI LO LU LUT WIDE SHL MMA SP SF EX AND OR XOR EQ NE LT LE GT GE
    ABS REL NOINC NODEC DIV CONV ANY ALL SYNC ARV TRAP COLLECTIVE CONSTANT SM
    IDX UP DOWN BFLY CAS CAST SPIN RCP RSQ EX2 RP X4 X8 X16 H0_H0 H1_H1
    PHASECHK TRYWAIT ARRIVE TRY_ALLOC DEALLOC
    STRONG SX32 F32X2 = "F32x2" F32X4 = "F32x4" F16X4 = "F16x4" F16X8 = "F16x8"
    BF16X4 = "BF16x4" BF16X8 = "BF16x8"

    // Named operands.
    RZ URZ PT UPT PR UPR SRZ SR_LANEID GSB0 = "gsb0" SB0 SB1 SB2 SB3 SB4 SB5
    SR_TID_X = "SR_TID.X" SR_TID_Y = "SR_TID.Y" SR_TID_Z = "SR_TID.Z"
    SR_CTAID_X = "SR_CTAID.X" SR_CTAID_Y = "SR_CTAID.Y" SR_CTAID_Z = "SR_CTAID.Z"
}
