//! How many registers are live, what they hold, and which operands collide in a bank.

mod banks;
mod fixed;
mod held;
mod pressure;
mod scan;

pub use banks::has_bank_conflict;
pub use fixed::why_fixed;
pub use held::{Held, held_at};
pub use pressure::{Pressure, read_and_written};
