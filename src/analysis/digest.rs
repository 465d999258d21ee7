//! The one pass over the instructions that most analyses need.
//!
//! What later passes often need of each is copied into dense arrays here.

use super::{Access, Class, Memory, Origin, expression, fold, numbering::Numbering, origin};
use crate::isa::{
    Address, Control, Instruction, Operand, Section, Space, Symbol, Traits, Value, View, sym,
};

/// What is often asked of one instruction.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Step {
    /// The name of its guard: see [`GuardNames`](super::numbering::GuardNames).
    pub guard: u32,
    /// The roots that its operands name.
    pub roots: Origin,
    /// Whether constant registers would give it a constant result.
    pub folds: bool,
    /// The cycles until the next instruction can issue; 0 if the control fields are unknown.
    pub stall: u8,
    /// Its wait mask.
    pub wait: u8,
}

/// An instruction that accesses memory other than a constant bank.
#[derive(Clone, Copy, Debug)]
pub(super) struct Accessor {
    pub at: usize,
    pub access: Access,
    /// Its address and that one's scale.
    pub address: Option<(Address, u8)>,
}

/// Dense facts about a section. Each list is ascending.
#[derive(Default)]
pub(super) struct Digest {
    pub steps: Vec<Step>,
    pub accessors: Vec<Accessor>,
    /// The instructions of [`Class::Control`].
    pub controls: Vec<usize>,
    /// Each `setmaxnreg`, with its count.
    pub budgets: Vec<(usize, u32)>,
    pub has_undecoded: bool,
    pub has_bulk_copy: bool,
    /// Whether `threadIdx.y` or `threadIdx.z` is read.
    pub reads_row: bool,
}

/// All that the pass makes.
pub(super) struct Reading {
    pub classes: Vec<Class>,
    pub opcodes: Vec<Symbol>,
    pub traits: Vec<Traits>,
    pub digest: Digest,
    pub numbering: Numbering,
}

/// What is the same for all instructions that are alike.
#[derive(Clone, Copy)]
struct Sort {
    class: Class,
    /// Those that it has whatever its numbers are.
    roots: Origin,
    reads_bank: bool,
    folds: bool,
    may_copy: bool,
    /// Whether [`Digest::note`] may have a use for it.
    is_noted: bool,
}

impl Sort {
    #[inline(never)]
    fn of(instruction: &Instruction) -> Self {
        use Class::{Convert, Float, Integer, Mma, Special};
        let class = Class::of(instruction);
        let (roots, only_registers) = origin::special_roots(instruction);
        let mut addresses = instruction.sources().iter().filter_map(Operand::address);
        Self {
            class,
            roots,
            reads_bank: addresses.any(|address| address.space == Space::Const),
            folds: only_registers && expression::is_arithmetic(instruction.opcode()),
            may_copy: expression::may_copy(instruction),
            is_noted: !matches!(class, Convert | Float(_) | Integer | Mma(_) | Special),
        }
    }
}

pub(super) fn read(code: &Section<'_>, first_parameter: u32) -> Reading {
    let mut classes = vec![Class::Nop; code.len()];
    let mut opcodes = vec![Symbol::EMPTY; code.len()];
    let mut traits = vec![Traits::NONE; code.len()];
    let mut steps = vec![Step::default(); code.len()];
    let mut sorts = vec![None; code.likenesses()];
    let mut numbering = Numbering::new(code.len());
    let mut digest = Digest {
        accessors: Vec::with_capacity(code.len() / 4),
        ..Digest::default()
    };
    for at in 0..code.len() {
        let view = code.view(at);
        let instruction = view.like();
        let sort = *sorts[code.likeness(at)].get_or_insert_with(|| Sort::of(instruction));
        (classes[at], opcodes[at], traits[at]) =
            (sort.class, instruction.opcode(), instruction.traits);
        if sort.is_noted {
            digest.note(at, view, sort.class);
        }
        let guard = numbering.push(view);
        if sort.may_copy
            && let Some(copy) = expression::plain_copy(view)
        {
            numbering.note_copy(at, copy);
        }
        let roots = match sort.reads_bank {
            true => sort.roots | origin::parameter_root(view, first_parameter),
            false => sort.roots,
        };
        let scheduling = |control: Control| (control.stall.max(1), control.wait);
        let (stall, wait) = code.control(at).map_or((0, 0), scheduling);
        steps[at] = Step {
            guard,
            roots,
            folds: sort.folds,
            stall,
            wait,
        };
    }
    numbering.finish();
    digest.steps = steps;
    Reading {
        classes,
        opcodes,
        traits,
        digest,
        numbering,
    }
}

impl Digest {
    #[inline]
    fn note(&mut self, at: usize, view: View<'_>, class: Class) {
        let instruction = view.like();
        match class {
            Class::Memory(access) if access.memory != Memory::Constant => {
                self.accessors.push(Accessor {
                    at,
                    access,
                    address: fold::address_of(view, access),
                });
            }
            Class::Control => self.controls.push(at),
            Class::Undecoded => self.has_undecoded = true,
            Class::Bulk(_) => self.has_bulk_copy = true,
            Class::Move => {
                let source = instruction.sources().first().map(|source| source.value());
                self.reads_row |=
                    matches!(source, Some(Value::Name(sym::SR_TID_Y | sym::SR_TID_Z)));
            }
            Class::Sync if instruction.opcode() == sym::USETMAXREG => {
                if let Some(Value::Int(count)) = view.build().operands().last().map(|op| op.value())
                    && let Ok(count) = u32::try_from(count)
                {
                    self.budgets.push((at, count));
                }
            }
            _ => {}
        }
    }
}
