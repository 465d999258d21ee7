//! The names that Rust code refers to, as constants that `match` accepts.
//!
//! What an opcode does is in `knowledge/opcodes.yaml`: ask [`Opcode`](super::Opcode) for that. A name is one symbol, whether it
//! is used as an opcode, a modifier or an operand.

macro_rules! names {
    ($($name:ident $(= $text:literal)?)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Number { $($name),* }

        pub(super) const KNOWN: &[&str] = &[$(names!(@text $name $($text)?)),*];

        /// Symbols by name: `sym::LDG`, `sym::WIDE`, and `sym::N128` for `128`.

        #[allow(dead_code)] // Tests alone use some.
        pub mod sym {
            use super::{super::Symbol, Number};
            $(pub const $name: Symbol = Symbol(Number::$name as u16);)*
        }
    };
    (@text $name:ident) => { stringify!($name) };
    (@text $name:ident $text:literal) => { $text };
}

names! {
    EMPTY = "" UNKNOWN = ".word"

    // Opcodes that one compiler idiom or one notation singles out.
    JMP CALL EXIT WARPSYNC NOP MOV SEL FSEL PRMT CS2R P2R R2P UP2UR UR2UP B2R RPCMOV IADD IMAD
    FFMA FSETP FCHK DMUL LDG LDS STG STS QSPC BAR DEPBAR USETMAXREG

    // Modifiers and suffixes.
    N2 = "2" N4 = "4" N64 = "64" N128 = "128" N256 = "256" U8 S8 U16 S16 U32 S32 U64 S64 F16 BF16
    TF32 F32 F64 G U L R HI LU WIDE SHL SP EX AND OR XOR EQ NE LT LE GT GE ABS DIV CONV ANY
    ARV CONSTANT SM IDX CAS CAST RP X4 X8 X16 H0_H0 H1_H1 CLEAR PHASECHK STRONG SX32
    X W RCP PAND ARRIVE BYPASS GPU EXCH DEFER_BLOCKING SPILL SYS
    F32X2 = "F32x2" F32X4 = "F32x4" F16X4 = "F16x4" F16X8 = "F16x8" BF16X4 = "BF16x4"
    BF16X8 = "BF16x8" TWO_CTA = "2CTA" FIND_AND_SET

    // Named operands.
    RZ URZ PT UPT PR UPR SRZ SR_LANEID SR_TID_X = "SR_TID.X" SR_TID_Y = "SR_TID.Y"
    SR_TID_Z = "SR_TID.Z" SR_CTAID_X = "SR_CTAID.X" SR_CTAID_Y = "SR_CTAID.Y"
    SR_CTAID_Z = "SR_CTAID.Z" SR_SWINHI
}
