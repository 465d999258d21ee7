//! The built-in tables against golden listings, and the properties that any table must have.

use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    bits::{KEY_MASK, KEYS, blend, word_of_key},
    form::Form,
    table_file::TableError,
    *,
};
use crate::{offset::Offset, target::Target};

fn table(sm: u16) -> &'static Isa {
    static TABLES: std::sync::LazyLock<Tables> = std::sync::LazyLock::new(Tables::default);
    TABLES.get(Target::plain(sm)).unwrap()
}

fn all_targets() -> Vec<u16> {
    Tables::default()
        .targets()
        .iter()
        .map(|target| target.sm)
        .collect()
}

fn names(spans: &[Span]) -> String {
    let mut all: Vec<_> = spans.iter().flat_map(|span| span.regs()).collect();
    all.sort();
    all.iter().map(Reg::to_string).collect::<Vec<_>>().join(" ")
}

fn from_text(sm: u16, text: &str) -> Instruction {
    let word = table(sm)
        .assemble(text, Offset(0))
        .unwrap_or_else(|error| panic!("{text}: {error}"));
    table(sm).decode(word, Offset(0))
}

#[test]
fn every_target_has_a_sound_table() {
    assert_eq!(
        all_targets(),
        [70, 75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121]
    );
    for sm in all_targets() {
        let isa = table(sm);
        isa.files()[0].check().unwrap();
        let forms: Vec<&Form> = (0..KEYS).flat_map(|key| isa.forms(key)).collect();
        assert_eq!(forms.len() as u64, isa.provenance().forms, "sm_{sm}");
        for form in forms {
            assert!(
                form.decode(form.example, Offset(0)).is_some(),
                "sm_{sm} {}",
                form.notation()
            );
            assert_eq!(Form::from_notation(&form.notation()).as_ref(), Ok(form));
        }
    }
}

#[test]
fn golden_listings_decode_and_encode() {
    let folder =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/golden")).unwrap();
    let mut targets = Vec::new();
    for path in folder.map(|entry| entry.unwrap().path()) {
        let target: Target = path.file_stem().unwrap().to_str().unwrap().parse().unwrap();
        let isa = table(target.sm);
        for line in std::fs::read_to_string(&path).unwrap().lines().skip(1) {
            let [word, at, text] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let (word, at) = (
                u128::from_str_radix(word, 16).unwrap(),
                Offset(u32::from_str_radix(at, 16).unwrap()),
            );
            for word in [
                word,
                isa.assemble(text, at)
                    .unwrap_or_else(|error| panic!("{target} {text}: {error}")),
            ] {
                let ours = isa.decode(word, at).to_string();
                assert!(same_text(&ours, text), "{target}: {ours} for {text}");
            }
        }
        targets.push(target.sm);
    }
    targets.sort();
    assert_eq!(targets, all_targets());
}

#[test]
fn spellings_that_depend_on_values() {
    for (word, text) in [
        (0x000e22000000040000003800ff007984, "LDS.U16 R0, [0x38]"),
        (
            0x000fe200078e00ff00000004ff097424,
            "IMAD.MOV.U32 R9, RZ, RZ, 0x4",
        ),
        (
            0x000fe200078e02030000000102007824,
            "IMAD.IADD R0, R2, 0x1, R3",
        ),
        (
            0x000fe200078e00ff0000800002007824,
            "IMAD.SHL.U32 R0, R2, 0x8000, RZ",
        ),
        (
            0x000fe200078e00ff0001000002007824,
            "IMAD.U32 R0, R2, 0x10000, RZ",
        ),
    ] {
        let instruction = table(80).decode(word, Offset(0));
        assert_eq!(instruction.to_string(), text);
        assert!(
            !instruction
                .modifiers()
                .iter()
                .any(|&it| matches!(it, sym::MOV | sym::IADD | sym::SHL))
        );
    }
}

#[test]
fn a_signalling_nan_is_spelled_as_the_targets_nvdisasm_spells_it() {
    let word = 0x000fe40003f060007fa000000000780b;
    let double = table(70).decode(0x000fe400000000007ff18f167dd77429, Offset(0));
    assert_eq!(double.to_string(), "DADD R215, R125, +SNAN ");
    for (sm, nan) in [(70, "+QNAN"), (75, "+SNAN")] {
        let text = table(sm).decode(word, Offset(0)).to_string();
        assert_eq!(text, format!("FSETP.GE.AND P0, PT, R0, {nan} , PT"));
    }
}

#[test]
fn wide_operands_are_spelled_out() {
    for (sm, text, reads, writes) in [
        (80, "IMAD.WIDE R4, R2, 0x4, R4", "R2 R4 R5", "R4 R5"),
        (80, "@P3 IADD3 R0, P1, R0, R2, RZ", "R0 R2 P3", "R0 P1"),
        (
            80,
            "HMMA.16816.F32 R8, R20, R16, R12",
            "R12 R13 R14 R15 R16 R17 R20 R21 R22 R23",
            "R8 R9 R10 R11",
        ),
        (
            80,
            "IMMA.16816.U8.U8 R4, R18.ROW, R21.COL, R4",
            "R4 R5 R6 R7 R18 R19 R21",
            "R4 R5 R6 R7",
        ),
        (
            86,
            "IMMA.8816.S8.S8 R4, R18.ROW, R21.COL, R4",
            "R4 R5 R18 R21",
            "R4 R5",
        ),
        (80, "LDSM.16.M88.2 R4, [R2+UR4+0x10]", "R2 UR4", "R4 R5"),
        (80, "R2P PR, R5, 0x16", "R5", "P1 P2 P4"),
        (80, "P2R R5, PR, RZ, 0x41", "P0 P6", "R5"),
        (
            90,
            "STG.E.128 desc[UR4][R2.64], R8",
            "R2 R3 R8 R9 R10 R11 UR4 UR5",
            "",
        ),
        (
            90,
            "HGMMA.64x8x16.F32 R24, gdesc[UR8], RZ, !UPT",
            "UR8 UR9 UR10 UR11",
            "R24 R25 R26 R27",
        ),
        (
            90,
            "HGMMA.SP.64x32x32.F32 R24, gdesc[UR8], R24, R3, 0x0",
            "R3 R24 R25 R26 R27 R28 R29 R30 R31 R32 R33 R34 R35 R36 R37 R38 R39 UR8 UR9 UR10 UR11",
            "R24 R25 R26 R27 R28 R29 R30 R31 R32 R33 R34 R35 R36 R37 R38 R39",
        ),
        (
            90,
            "IGMMA.SP.64x24x64.S8.S8 R24, gdesc[UR8], R24, UP0, R3",
            "R3 R24 R25 R26 R27 R28 R29 R30 R31 R32 R33 R34 R35 UR8 UR9 UR10 UR11 UP0",
            "R24 R25 R26 R27 R28 R29 R30 R31 R32 R33 R34 R35",
        ),
        (
            90,
            "DMMA.16x8x16 R4, R40, R20, RZ",
            "R20 R21 R22 R23 R24 R25 R26 R27 R40 R41 R42 R43 R44 R45 R46 R47 R48 R49 R50 R51 R52 R53 R54 R55",
            "R4 R5 R6 R7 R8 R9 R10 R11",
        ),
        (100, "LDTM.x4 R4, tmem[UR5]", "UR5", "R4 R5 R6 R7"),
        (120, "IADD.64 R2, R4, UR6", "R4 R5 UR6 UR7", "R2 R3"),
    ] {
        let instruction = from_text(sm, text);
        assert_eq!(
            (&*names(instruction.reads()), &*names(instruction.writes())),
            (reads, writes),
            "{text}"
        );
    }
}

#[test]
fn forms_that_no_learning_package_has_are_decoded() {
    // The words are torch's, and the text is nvdisasm's but for spaces.
    for (sm, word, text) in [
        (
            90,
            0x000e2200082050000000000c00027d07,
            "FRND.FLOOR R2, UR12",
        ),
        (
            100,
            0x000fe200082050000000000a00007d07,
            "FRND.FLOOR R0, UR10",
        ),
        (
            120,
            0x000e64000820d0000000000500007d07,
            "FRND.TRUNC R0, UR5",
        ),
        (
            86,
            0x041fe40000000c002000e40002007630,
            "HADD2 R0, R2.reuse.H1_H1, c[0x0][0x390].H0_H0",
        ),
    ] {
        assert_eq!(table(sm).decode(word, Offset(0)).to_string(), text);
    }
    for (sm, text) in [
        (80, "F2F.F64.F32 R2, c[0x0][0x160]"),
        (86, "F2F.F64.F32 R2, c[0x0][0x160]"),
    ] {
        assert_eq!(from_text(sm, text).to_string(), text);
    }
}

#[test]
fn a_descriptor_that_the_text_hides_is_read() {
    let store = table(80).decode(0x000fe2000c1019100000000002007986, Offset(0));
    assert_eq!(store.to_string(), "STG.E [R2.64], R0");
    assert_eq!(names(store.reads()), "R0 R2 R3 UR16 UR17");
}

#[test]
fn what_cannot_be_encoded_says_why() {
    for (text, reason) in [
        (
            "HGMMA.64x8x16.F32 R24, gdesc[UR8], RZ",
            "this target has no such opcode",
        ),
        (
            "FADD R0, R1",
            "no form of this opcode takes these kinds of operands",
        ),
        (
            "@UP0 FADD R0, R1, R2",
            "this instruction cannot have that guard",
        ),
        ("LDS R0, [R1+0x1000000]", "operand 2 does not fit its field"),
        ("UMOV UR63, 0x1", "operand 1 does not fit its field"),
        (
            "FADD.WIDE R0, R1, R2",
            "no known encoding has these modifiers and operand decorations together",
        ),
        ("FADD R0, R255, R2", "`R255` is not an operand"),
    ] {
        assert_eq!(
            table(80).assemble(text, Offset(0)).unwrap_err().to_string(),
            reason,
            "{text}"
        );
    }
}

#[test]
fn a_damaged_table_is_refused_with_its_line() {
    let good = include_str!("../../tests/data/format-1.isa");
    let add = |text: &str| Tables::default().add(text);
    add(good).unwrap();
    add(&format!("\u{feff}{}", good.replace('\n', "\r\n"))).unwrap();
    assert!(matches!(add(""), Err(TableError::NotATable)));
    assert!(matches!(
        add(&good.replace("isa 1", "isa 3")),
        Err(TableError::Version(_))
    ));
    assert!(matches!(
        add(&good[..good.len() - 40]),
        Err(TableError::Truncated)
    ));
    let line = good
        .lines()
        .position(|line| line.starts_with("0223"))
        .unwrap()
        + 1;
    let error = add(&good.replacen("n:16-23", "n:16-230", 1)).unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("line {line}: cannot read `n:16-230`")
    );
}

/// A target, and a word of one of its opcode keys. Clearing bits makes more of them legal.
fn known_words() -> impl Strategy<Value = (u16, u128)> {
    let parts = (
        prop::sample::select(all_targets()),
        0..KEYS,
        any::<[u128; 2]>(),
        any::<bool>(),
    );
    parts.prop_map(|(sm, start, [bits, mask], sparse)| {
        let key = (start..KEYS)
            .chain(0..start)
            .find(|&key| !table(sm).forms(key).is_empty())
            .unwrap();
        let word = blend(
            if sparse { bits & mask } else { bits },
            KEY_MASK,
            word_of_key(key),
        );
        (sm, blend(word, Control::MASK, Control::PLAIN.bits()))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_word_decodes_or_is_declined(sm in prop::sample::select(all_targets()), word: u128) {
        let instruction = table(sm).decode(word, Offset(0x100));
        prop_assert_eq!(instruction.word(), Some(word));
        prop_assert_eq!(instruction.is_decoded(), !instruction.to_string().starts_with(".word 0x"));
    }

    #[test]
    fn parsing_undoes_printing((sm, word) in known_words()) {
        let instruction = table(sm).decode(word, Offset(0x100));
        if instruction.is_decoded() {
            prop_assert_eq!(Instruction::parse(&instruction.to_string(), Symbol::find), Ok(instruction.as_parsed()));
        }
    }

    #[test]
    fn encoding_undoes_decoding((sm, word) in known_words()) {
        let (isa, at) = (table(sm), Offset(0x100));
        let instruction = isa.decode(word, at);
        if instruction.is_decoded() {
            prop_assert_eq!(crate::asm::through_text(&instruction, at, isa), Ok(word), "{}", instruction);
        }
    }

    #[test]
    fn any_text_is_encoded_or_refused(text in r"(@!?U?P[0-9T] )?(LDG|FADD|BRA|x)(\.[A-Z0-9]{0,3}){0,2} [\]\[|{}RUP0-9xcé., +!~-]{0,24}") {
        if let Ok(word) = table(90).assemble(&text, Offset(0)) {
            prop_assert!(table(90).decode(word, Offset(0)).is_decoded());
        }
    }

    #[test]
    fn a_damaged_table_never_panics(at: prop::sample::Index, byte in 0x20..0x7f_u8, word: u128) {
        let mut text = include_bytes!("../../tests/data/format-1.isa").to_vec();
        *at.get_mut(&mut text) = byte;
        let mut tables = Tables::default();
        if word.is_multiple_of(8) && tables.add(str::from_utf8(&text).unwrap()).is_ok() {
            let isa = tables.get(*tables.targets().last().unwrap()).unwrap();
            for form in [0x223, 0x947, 0x1986].into_iter().flat_map(|key| isa.forms(key)) {
                let word = blend(word, form.fixed.mask | Control::MASK, form.example);
                let instruction = isa.decode(word, Offset(0));
                prop_assert_eq!(instruction.word(), Some(word));
                let _ = isa.assemble(&instruction.to_string(), Offset(0));
            }
        }
    }
}

#[test]
fn a_section_decodes_as_its_words_do_alone() {
    let mut rng = fastrand::Rng::with_seed(1);
    for sm in all_targets() {
        let isa = table(sm);
        let forms: Vec<&Form> = (0..KEYS).flat_map(|key| isa.forms(key)).collect();
        let mut all = Vec::new();
        for _ in 0..200 {
            // Near repeats, which differ in a few bits of any kind.
            let example = forms[rng.usize(..forms.len())].example;
            all.extend((0..20).map(|_| example ^ 1 << rng.u32(12..128) ^ 1 << rng.u32(12..48)));
            // Registers at the end of their file, where a span is cut short or vanishes.
            for low in [16, 24, 32, 64] {
                let with = |number: u128| example & !(0xff << low) | number << low;
                all.extend([8, 255, 254, 252, 9, 63, 62].map(with));
            }
        }
        let bytes: Vec<u8> = all.iter().flat_map(|word| word.to_le_bytes()).collect();
        let section =
            crate::ir::Section::decode(Some(isa), &crate::cubin::Code::Words(bytes.into()), &[]);
        let together: Vec<_> = section.iter().collect();
        assert_eq!(together.len(), all.len());
        for (index, &word) in all.iter().enumerate() {
            assert_eq!(together[index], isa.decode(word, Offset::of_index(index)));
        }
    }
}

#[test]
fn a_table_of_format_1_decodes() {
    let mut tables = Tables::default();
    tables
        .add(include_str!("../../tests/data/format-1.isa"))
        .unwrap();
    let isa = tables.get(Target::plain(999)).unwrap();
    for (word, text, reads) in [
        (
            0x040fe200000108040000000302011223,
            "@P1 FFMA.FTZ R1, R2.reuse, R3, -R4",
            "R2 R3 R4 P1",
        ),
        (0x000fc0000383fffffffffff000007947, "BRA 0x40", ""),
        (
            0x000fe2000c101b240000080402007986,
            "STG.E.64 [R2.64+0x8], R4",
            "R2 R3 R4 R5 UR36 UR37",
        ),
    ] {
        let instruction = isa.decode(word, Offset(0x40));
        assert_eq!(
            (&*instruction.to_string(), &*names(instruction.reads())),
            (text, reads)
        );
    }
}

#[test]
fn the_bit_for_bf16_is_found_where_it_is_the_only_difference() {
    let tables = Tables::default();
    for (target, text, fp16) in [
        ("sm_80", "HMMA.16816.F32.BF16 R4, R8, R12, R4", Some("")),
        ("sm_80", "F2FP.BF16.PACK_AB R4, R5, R6", Some("")),
        ("sm_90a", "F2FP.BF16.F32.PACK_AB R4, R5, R6", Some(".F16")),
        (
            "sm_90a",
            "HGMMA.64x96x16.F32.BF16 R24, gdesc[UR4], RZ, !UPT",
            Some(""),
        ),
        (
            "sm_90a",
            "HGMMA.64x128x16.F32.BF16 R24, R4, gdesc[UR4].tnspB, R24, gsb0",
            Some(""),
        ),
        ("sm_80", "HMMA.16816.F32 R4, R8, R12, R4", None),
        ("sm_80", "HMMA.1688.F32.TF32 R4, R8, R12, R4", None),
        ("sm_80", "HFMA2.BF16_V2 R4, R5, R6, R7", None),
    ] {
        let isa = tables.get(target.parse().unwrap()).unwrap();
        let word = |text: &str| isa.assemble(text, Offset(0)).unwrap();
        let expected = fp16.map_or(0, |it| word(text) ^ word(&text.replace(".BF16", it)));
        assert_eq!(
            isa.template(word(text)).unwrap().bf16_bit,
            expected,
            "{text}"
        );
    }
}
