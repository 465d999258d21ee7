//! Fewer registers for a compiled kernel: by renaming alone, else by recomputing, else by parking.

mod colour;
mod evict;
mod liveness;
mod program;
mod room;
mod webs;

pub use room::Room;

use self::{
    evict::{Candidates, Evicted},
    program::Program,
    webs::Interference,
};
use super::{Declined, Subject, controls};
use crate::{
    analysis::{Launch, registers::why_fixed},
    cubin::patch::{Replacement, Resources},
    ir::Frequencies,
    isa::RESERVED_REGISTERS,
};

/// Aligned operands leave holes. So many registers are freed beyond those that must be, in turn.
const RECOMPUTING_MARGINS: [usize; 3] = [0, 1, 3];
const PARKING_MARGINS: [usize; 6] = [0, 1, 2, 4, 6, 9];

/// A kernel with fewer registers, not yet checked.
pub struct Recolored {
    /// Its code and resources.
    pub replacement: Replacement,
    /// How many values are computed again where they are read.
    pub recomputed: usize,
    /// How many are kept in shared memory, and where.
    pub parked: Option<(usize, Room)>,
}

/// The kernel with at most so many `registers`, the reserved ones included.
pub fn recolor(
    subject: &Subject<'_>,
    registers: u8,
    launch: &Launch,
) -> Result<Recolored, Declined> {
    why_fixed(subject.ir()).map_or(Ok(()), |it| Err(Declined(it)))?;
    let ir = subject.ir();
    let limit = registers.saturating_sub(RESERVED_REGISTERS as u8);
    let room = usize::from(limit).saturating_sub(1);
    let frequencies = Frequencies::guessed(ir, &|id| !ir.loops[id].has_inner_work);
    let program = webs::split(ir, Program::of(subject));
    let interference = Interference::of(ir, &program, room.saturating_sub(PARKING_MARGINS[5] + 1));
    let candidates = Candidates::of(subject, &program, &interference, &frequencies);

    let attempt = |program: &Program,
                   interference: &Interference,
                   evicted: &Evicted,
                   parking: Option<Room>| {
        let numbers = (interference.peak <= room)
            .then(|| colour::colour(program, interference, &frequencies, limit));
        let numbers = numbers.flatten()?;
        let used = numbers.iter().max().map_or(0, |&it| u32::from(it) + 1);
        let resources = Resources {
            registers: Some((used + RESERVED_REGISTERS, registers.into())),
            ..parking.map(|it| it.resources(subject)).unwrap_or_default()
        };
        let masks = (subject.anchors.masks.iter())
            .map(|&(index, old)| Some(numbers[program.name_at(index, old?)?]));
        let draft = program.numbered(subject.isa, &numbers, resources);
        Some(
            draft
                .and_then(|it| controls::assign(subject, it))
                .map(|replacement| Recolored {
                    replacement: Replacement {
                        mask_registers: masks.collect(),
                        ..replacement
                    },
                    recomputed: evicted.recomputed.len(),
                    parked: parking.map(|it| (evicted.parked.len(), it)),
                }),
        )
    };
    if let Some(done) = attempt(&program, &interference, &Evicted::default(), None) {
        return done;
    }
    let live = interference.peak + 1 + RESERVED_REGISTERS as usize;
    let need = match interference.peak > room {
        true => format!("it needs {live} registers at its peak"),
        false => {
            format!("it needs {live} registers at its peak, and more to align its wide operands")
        }
    };
    let mut last = Evicted::default();
    let margins = RECOMPUTING_MARGINS.map(|it| (it, false)).into_iter();
    // The address of the thread's slots takes a register too.
    for (margin, may_park) in margins.chain(PARKING_MARGINS.map(|it| (it + 1, true))) {
        let evicted = candidates.choose(&interference, room.saturating_sub(margin), may_park);
        if evicted == last {
            continue;
        }
        let parking = (evicted.slots() > 0).then(|| Room::new(subject, launch, evicted.slots()));
        let parking = parking.transpose().map_err(|why| {
            Declined(format!(
                "{need}, so {} would have to wait in shared memory, but {why}",
                evicted.slots()
            ))
        })?;
        let program = webs::split(
            ir,
            candidates.take_out(subject, &program, &evicted, parking.as_ref())?,
        );
        let lessened = Interference::of(ir, &program, usize::MAX);
        if let Some(done) = attempt(&program, &lessened, &evicted, parking) {
            return done;
        }
        last = evicted;
    }
    Err(Declined(format!(
        "{need}, and too few of the values there can leave their registers: not those that are written under a guard, or that a callee or an asynchronous instruction uses"
    )))
}
