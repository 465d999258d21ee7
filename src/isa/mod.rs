//! Word to typed [`Instruction`] and back; printing and parsing; what each reads and writes.
//!
//! Nothing here knows an opcode's encoding. That is in the tables under `knowledge/isa`, which
//! [`crate::learn`] makes.

pub mod bits;
mod control;
mod encode;
pub mod field;
mod float;
pub mod form;
mod instruction;
pub mod lookup;
mod names;
pub mod notation;
mod operand;
mod parse;
mod precedent;
mod print;
mod register;
mod section;
mod spelling;
mod symbol;
mod table;
pub mod table_file;
mod tables;
#[cfg(test)]
mod tests;
mod traits;

pub use control::Control;
pub use instruction::{Guard, Instruction};
pub use names::sym;
pub use operand::{Address, FloatFormat, Kind, Operand, Part, Space, Value};
pub use print::same_text;
pub use register::{File, RESERVED_REGISTERS, Reg, Span};
pub use section::{Section, View};
pub use symbol::Symbol;
pub use table::{Isa, visible, words};
pub use tables::Tables;
pub use traits::{OperandKinds, Traits};
