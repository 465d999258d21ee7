//! Tells the bits that choose a form from those that hold its registers and numbers.

use super::{
    bits::{GUARD_MASK, KEY_MASK, run_mask},
    field::Field,
    form::{Form, Place},
    template::RegisterBits,
};

/// In which bits words may differ and still share a template.
#[derive(Default)]
pub(in crate::isa) struct Variation {
    /// The bits that must be equal.
    pub(super) shared: u128,
    /// The lowest bit, the highest, and all but the highest, of each register that may differ.
    pub(super) low: u128,
    pub(super) high: u128,
    pub(super) body: u128,
    /// The bits of each of those registers.
    registers: Vec<u128>,
    /// The offsets that may differ as registers do, but that stand for themselves when they are 0.
    offsets: u128,
}

impl Variation {
    /// That of all the forms of one opcode key. Words that share its [`bits`](Self::bits) have the
    /// same form too, so that a word whose template is known needs no search for its form.
    pub(super) fn of_all(forms: &[Form]) -> Self {
        let each: Vec<Self> = forms.iter().map(Self::of).collect();
        let cubes = || {
            forms
                .iter()
                .flat_map(|form| form.excluded.iter().chain([&form.fixed]))
        };
        let numbers = forms
            .iter()
            .flat_map(|form| &form.fields)
            .filter(|it| matches!(*it.runs, [run] if run.length > 8));
        let offsets = numbers
            .map(Field::mask)
            .filter(|&mask| cubes().any(|cube| cube.mask & mask != 0));
        let mut this = Self {
            shared: each.iter().fold(KEY_MASK, |all, it| all | it.shared),
            offsets: offsets.clone().fold(0, |all, mask| all | mask),
            ..Self::default()
        };
        let mut fields: Vec<u128> = each
            .iter()
            .flat_map(|it| it.registers.iter().copied())
            .chain(offsets)
            .collect();
        fields.sort_unstable();
        fields.dedup();
        for cube in cubes() {
            // Whether a register is `RZ` or its like, or an offset is 0, shows in the bits anyway.
            let shown = fields
                .iter()
                .filter(|&&mask| cube.mask & (cube.value ^ this.offsets) & mask == mask);
            this.shared |= shown.fold(cube.mask, |rest, mask| rest & !mask);
        }
        for &own in &fields {
            match this.shared & own != 0
                || fields.iter().any(|&other| other != own && other & own != 0)
            {
                true => this.shared |= own,
                false => this.let_differ(own),
            }
        }
        this
    }

    pub(super) fn of(form: &Form) -> Self {
        let hidden = form.roles.iter().filter_map(|role| match role.place {
            Place::Hidden(low) => Some(run_mask(low.into(), 6)),
            Place::Operand(..) => None,
        });
        let looked_up = hidden.fold(KEY_MASK | form.looked_up_bits(), |all, mask| all | mask);
        let (mut once, mut twice) = (looked_up, 0);
        for mask in form.fields.iter().map(Field::mask).chain([GUARD_MASK]) {
            (once, twice) = (once | mask, twice | once & mask);
        }
        let mut this = Self {
            shared: looked_up | GUARD_MASK,
            ..Self::default()
        };
        if form.guard.is_some() && twice & GUARD_MASK == 0 {
            this.let_differ(RegisterBits::GUARD.write(u8::MAX));
        }
        for field in &form.fields {
            let place = Place::Operand(field.operand, field.part);
            let role = form.roles.iter().find(|role| role.place == place);
            let operand = &form.template.operands[usize::from(field.operand)];
            let file = operand.file_of(field.part).or(role.map(|role| role.file));
            let bits = RegisterBits::of(field).filter(|_| field.mask() & twice == 0);
            match (file, bits) {
                _ if form.template.names_predicate_file() => this.shared |= field.mask(),
                (Some(file), Some(bits)) if bits.mask <= file.constant() => {
                    this.let_differ(bits.write(u8::MAX));
                }
                (Some(_), _) => this.shared |= field.mask(),
                (None, _) => {}
            }
        }
        this
    }

    /// `field` is a run of adjacent bits.
    fn let_differ(&mut self, field: u128) {
        self.shared &= !field;
        self.registers.push(field);
        self.low |= field & !(field << 1);
        self.high |= field & !(field >> 1);
        self.body |= field & field >> 1;
    }

    /// The shared bits of `word`, and the highest bit of each register whose bits are all set:
    /// `RZ` and its like are not read or written, so they stand only for themselves.
    #[inline]
    pub(super) fn bits(&self, word: u128) -> u128 {
        let fields = word ^ self.offsets;
        word & self.shared | (fields & self.body).wrapping_add(self.low) & fields & self.high
    }
}
