//! The few operations to which index arithmetic is lowered, worked out for a whole warp.

use std::cmp::Ordering;

use super::{
    inputs::STAND_IN,
    word::{Roots, Spread, Spreads, Word, by_lane},
};
use crate::ir::Operator;

/// An operation on three words `a`, `b` and `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Primitive {
    /// One that the IR lifts.
    Lifted(Operator),
    /// The high word of `a * b + c`.
    MultiplyHigh {
        signed: bool,
    },
    /// Whether `a + b + c` overflows at least this often.
    Carries(u8),
    /// The low word of `c:a` shifted right by `b`.
    Funnel,
    /// Whether `a` stands to `b` in one of these ways: bits for less, equal and greater.
    Compare {
        relation: u8,
        signed: bool,
    },
    /// `a` where `c` holds, else `b`.
    Select,
    /// The lesser of `a` and `b` where `c` holds, else the greater.
    MinMax {
        signed: bool,
    },
    Absolute,
    /// The bytes of `c:a` that `b` picks.
    Permute,
    /// The three steps by which ptxas starts an integer division.
    ToFloat,
    Reciprocal,
    ToInteger,
    /// What lane `b` holds in `a`.
    Broadcast,
    /// Something that is not followed, but is the same in all lanes if its inputs are.
    Opaque,
}

pub(super) const LESS: u8 = 1;
pub(super) const EQUAL: u8 = 2;
pub(super) const GREATER: u8 = 4;

/// Truth tables of `a` and `b`.
pub(super) const AND: Primitive = Primitive::Lifted(Operator::Logic(0xc0));
pub(super) const OR: Primitive = Primitive::Lifted(Operator::Logic(0xfc));

/// The input that is `bits` in all lanes whatever the stand-ins are, if one is.
fn settled(inputs: [Word; 2], bits: u32) -> Option<Word> {
    let open = Roots::ASSUMED | Roots::BOUNDED | Roots::FLAG | Roots::ANY_BLOCK;
    inputs
        .into_iter()
        .find(|it| it.is_uniform() && it.first == bits && !it.roots.meets(open))
}

/// Whether it is none of "equal" and "not equal".
pub(super) const fn is_ordering(relation: u8) -> bool {
    (relation & LESS == 0) != (relation & GREATER == 0)
}

const fn truth(holds: bool) -> u32 {
    (holds as u32).wrapping_neg()
}

fn order(a: u32, b: u32, signed: bool) -> Ordering {
    let flip = u32::from(signed) << 31;
    (a ^ flip).cmp(&(b ^ flip))
}

/// Data that all lanes share.
pub(super) fn guess(roots: Roots) -> Word {
    Word::uniform(STAND_IN, roots.without(Roots::PLAIN_INDEX) | Roots::GUESS)
}

impl Primitive {
    #[inline(always)]
    fn of_one_lane(self, [a, b, c]: [u32; 3]) -> u32 {
        match self {
            Self::Lifted(operator) => operator.evaluate([a, b, c]),
            Self::MultiplyHigh { signed: true } => {
                ((i64::from(a.cast_signed()) * i64::from(b.cast_signed()) + i64::from(c)) >> 32)
                    as u32
            }
            Self::MultiplyHigh { signed: false } => {
                ((u64::from(a) * u64::from(b) + u64::from(c)) >> 32) as u32
            }
            Self::Carries(least) => {
                truth((u64::from(a) + u64::from(b) + u64::from(c)) >> 32 >= least.into())
            }
            Self::Funnel => (u64::from(c) << 32 | u64::from(a)).unbounded_shr(b) as u32,
            Self::Compare { relation, signed } => {
                let (order, wanted) = (order(a, b, signed), |it: u8| truth(relation & it != 0));
                wanted(LESS) & truth(order.is_lt())
                    | wanted(EQUAL) & truth(a == b)
                    | wanted(GREATER) & truth(order.is_gt())
            }
            Self::Select => a & c | b & !c,
            Self::MinMax { signed } if order(a, b, signed).is_lt() == (c != 0) => a,
            Self::MinMax { .. } => b,
            Self::Absolute => a.cast_signed().unsigned_abs(),
            Self::Permute => {
                let bytes = (u64::from(c) << 32 | u64::from(a)).to_le_bytes();
                u32::from_le_bytes([0, 4, 8, 12].map(|shift| {
                    let (byte, sign_only) = (bytes[(b >> shift & 7) as usize], b >> shift & 8 != 0);
                    if sign_only {
                        (byte >> 7).wrapping_neg()
                    } else {
                        byte
                    }
                }))
            }
            Self::ToFloat => (a as f32).to_bits(),
            Self::Reciprocal => f32::from_bits(a).recip().to_bits(),
            Self::ToInteger => f32::from_bits(a) as u32,
            Self::Broadcast | Self::Opaque => a,
        }
    }

    /// The result in every lane.
    #[inline(always)]
    pub fn apply(self, spreads: &mut Spreads, inputs: [Word; 3]) -> Word {
        let [a, b, c] = inputs;
        let roots = a.roots | b.roots | c.roots;
        let varying = [!a.is_uniform(), !b.is_uniform(), !c.is_uniform()];
        let uniform = varying == [false; 3];
        match self {
            Self::Select => return select(spreads, inputs),
            // What the other input rests on does not matter then.
            AND if let Some(decided) = settled([a, b], 0) => return decided,
            OR if let Some(decided) = settled([a, b], u32::MAX) => return decided,
            Self::Opaque if uniform => return guess(roots),
            Self::Broadcast if b.is_uniform() => {
                return match a.spread.is_known() {
                    true => Word::uniform(spreads.vector(a)[b.first as usize % 32], roots),
                    false => guess(roots),
                };
            }
            Self::Opaque | Self::Broadcast => return Word::UNKNOWN,
            _ if !inputs.iter().all(|it| it.spread.is_known()) => return Word::UNKNOWN,
            _ => {}
        }
        let mut result = Word {
            first: self.of_one_lane([a.first, b.first, c.first]),
            spread: Spread::NONE,
            margin: 0,
            roots,
            pitch: a.pitch | b.pitch | c.pitch,
        };
        match (self, varying) {
            _ if uniform => {}
            // Adding the same to all lanes leaves their distances as they are.
            (Self::Lifted(Operator::Sum), [true, false, false]) => result.spread = a.spread,
            (Self::Lifted(Operator::Sum), [false, true, false]) => result.spread = b.spread,
            (Self::Lifted(Operator::Sum | Operator::MultiplyAdd), [false, false, true]) => {
                result.spread = c.spread;
            }
            _ => result = self.lane_by_lane(spreads, inputs, result),
        }
        self.note_assumptions(spreads, inputs, &mut result);
        result
    }

    #[inline(never)]
    fn lane_by_lane(self, spreads: &mut Spreads, [a, b, c]: [Word; 3], like: Word) -> Word {
        let count = b.is_uniform().then_some(b.first);
        let (a, b, c) = (spreads.vector(a), spreads.vector(b), spreads.vector(c));
        // Each common operation gets a loop of its own, which the compiler vectorises. For a shift
        // it must know that all lanes have the same count.
        macro_rules! each {
            ($primitive:expr) => {
                by_lane(|i| $primitive.of_one_lane([a[i], b[i], c[i]]))
            };
            ($primitive:expr, $b:expr) => {
                by_lane(|i| $primitive.of_one_lane([a[i], $b, c[i]]))
            };
        }
        use Operator::{Logic, MultiplyAdd, ShiftLeft, ShiftRightAdd, Sum};
        let vector = match (self, count) {
            (Self::Lifted(Sum), _) => each!(Self::Lifted(Sum)),
            (Self::Lifted(MultiplyAdd), _) => each!(Self::Lifted(MultiplyAdd)),
            (Self::Lifted(Logic(table)), _) => each!(Self::Lifted(Logic(table))),
            (Self::Lifted(ShiftLeft), Some(by)) => each!(Self::Lifted(ShiftLeft), by),
            (Self::Lifted(ShiftRightAdd { signed: true }), Some(by)) => {
                each!(Self::Lifted(ShiftRightAdd { signed: true }), by)
            }
            (Self::Lifted(ShiftRightAdd { signed: false }), Some(by)) => {
                each!(Self::Lifted(ShiftRightAdd { signed: false }), by)
            }
            (Self::Compare { relation, signed }, _) => each!(Self::Compare { relation, signed }),
            _ => each!(self),
        };
        spreads.word(vector, like)
    }

    #[inline(always)]
    fn note_assumptions(self, spreads: &Spreads, [a, b, c]: [Word; 3], result: &mut Word) {
        let assumed = result.roots.meets(Roots::ASSUMED);
        match self {
            Self::Lifted(Operator::Sum) => {}
            Self::Lifted(Operator::MultiplyAdd | Operator::ShiftLeft) => {
                result.pitch |= b.roots.only_if(!a.is_uniform()) | a.roots.only_if(!b.is_uniform());
                let stays_plain = |it: Word, by: Word| {
                    it.roots.meets(Roots::PLAIN_INDEX) && !by.roots.meets(Roots::STAND_INS)
                };
                let is_plain =
                    stays_plain(a, b) || stays_plain(b, a) || c.roots.meets(Roots::PLAIN_INDEX);
                result.roots = result.roots.without(Roots::PLAIN_INDEX.only_if(!is_plain));
            }
            Self::Compare { relation, .. } => {
                result.margin = a.first.wrapping_sub(b.first).cast_signed();
                // Only one block has any one index, and the block that is followed stands for the others.
                let is_block_index =
                    result.roots.without(Roots::PLAIN_INDEX | Roots::ANY_BLOCK) == Roots::NONE;
                if !is_ordering(relation)
                    && is_block_index
                    && a.roots.meets(Roots::ANY_BLOCK) != b.roots.meets(Roots::ANY_BLOCK)
                {
                    result.first = truth(relation & LESS != 0);
                }
                // Whether the lanes of a block lie below a limit depends on which block it is.
                let is_by_block = is_ordering(relation) && result.roots.meets(Roots::ANY_BLOCK);
                if (assumed || is_by_block) && !(a.is_uniform() && b.is_uniform()) {
                    bound(spreads, relation, [a, b], result);
                }
            }
            _ => {
                let is_block_index =
                    result.roots.meets(Roots::ANY_BLOCK) && !result.roots.meets(Roots::ANY_THREAD);
                result.roots |=
                    Roots::ROUNDED.only_if(assumed) | Roots::DIVIDED_BLOCK.only_if(is_block_index);
                result.margin = [a, b, c]
                    .iter()
                    .map(|it| it.margin)
                    .find(|&it| it != 0)
                    .unwrap_or(0);
            }
        }
    }
}

/// Marks a comparison of the lanes with a run-time limit. Where that limit is data, an index is
/// taken to lie below it.
fn bound(spreads: &Spreads, relation: u8, [a, b]: [Word; 2], result: &mut Word) {
    if result.roots.meets(Roots::GUESS) {
        let growth = |it: Word| -> i64 {
            let distances = spreads.distances(it.spread).iter();
            distances.map(|it| i64::from(it.cast_signed())).sum()
        };
        let expected = if growth(a) >= growth(b) {
            LESS
        } else {
            GREATER
        };
        *result = match is_ordering(relation) {
            true => Word::uniform(
                truth(relation & expected != 0),
                result.roots.without(Roots::GUESS),
            ),
            false => Word::UNKNOWN,
        };
    }
    result.roots |= match result.is_uniform() {
        true => Roots::BOUNDED,
        false => Roots::UNSURE,
    };
}

fn select(spreads: &mut Spreads, [a, b, by]: [Word; 3]) -> Word {
    match by.spread {
        Spread::NONE => match if by.first == 0 { [b, a] } else { [a, b] } {
            [chosen, other] if chosen.spread == Spread::UNDEFINED => other,
            [mut chosen, _] => {
                chosen.roots |= by
                    .roots
                    .without(Roots::FLAG | Roots::BOUNDED | Roots::STAND_INS | Roots::PLAIN_INDEX);
                chosen
            }
        },
        spread if spread.is_known() => {
            let mut blended = spreads.blend(spreads.mask(by), a, b);
            blended.roots |= by.roots.without(Roots::PLAIN_INDEX);
            blended
        }
        _ if b.spread == Spread::UNDEFINED => a,
        _ => Word::UNKNOWN,
    }
}
