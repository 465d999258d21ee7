use super::*;
use crate::{
    audit::{Auditor, findings::Options},
    cubin::{Code, Kernel, Module},
    ir::Section,
    isa::{Isa, Tables},
    pattern::Library,
    report::json,
};

fn auditor(pattern: Option<&str>) -> Auditor {
    let tables = Tables::default();
    let library = match pattern {
        Some(text) => Library::of_text(text, &tables),
        None => Library::load(&[], &tables),
    };
    Auditor {
        library: library.unwrap(),
        tables,
        options: Options::default(),
    }
}

#[test]
fn the_oldest_audits_make_room() {
    let audit = KernelAudit {
        instructions: MOST_INSTRUCTIONS / 2 - OVERHEAD,
        ..KernelAudit::default()
    };
    let repeats = Repeats::default();
    for number in [0, 1, 1, 2] {
        repeats.finish(Fingerprint(number), Some(&audit));
    }
    let kept = [0, 1, 2].map(|it| matches!(repeats.begin(Fingerprint(it)), Known::Audit(_)));
    assert_eq!(kept, [false, true, true]);
}

#[test]
fn a_fingerprint_is_begun_until_it_is_finished() {
    let (repeats, fingerprint) = (Repeats::default(), Fingerprint(7));
    assert!(matches!(repeats.begin(fingerprint), Known::New));
    assert!(matches!(repeats.begin(fingerprint), Known::Begun));
    repeats.finish(fingerprint, None);
    assert!(matches!(repeats.begin(fingerprint), Known::New));
}

/// `kernel` with FP16 in the text of its first `most` instructions for BF16, if it has any.
fn for_fp16<'a>(kernel: &Kernel<'a>, isa: &Isa, most: usize) -> Option<Kernel<'a>> {
    let (code, mut changed) = (Section::of(Some(isa), kernel), 0);
    let words = code.ids().flat_map(|at| {
        let text = code.instruction(at).to_string();
        let assemble = |text: &str| isa.assemble(text, at.offset()).ok();
        let spellings = [".F16", ""].map(|it| text.replacen(".BF16", it, 1));
        let other = (text.contains(".BF16") && !text.contains("_V2") && changed < most)
            .then(|| spellings.iter().find_map(|it| assemble(it)));
        let flipped = other
            .flatten()
            .map_or(0, |it| it ^ assemble(&text).unwrap());
        changed += usize::from(flipped != 0);
        (code.word(at).unwrap() ^ flipped).to_le_bytes()
    });
    let twin = Kernel {
        code: Code::Words(Vec::from_iter(words).into()),
        ..kernel.clone()
    };
    (changed > 0).then_some(twin)
}

/// Audits `second` after `first`, and holds it to its audit alone. Returns that, and whether the
/// two were audited once.
fn audit_after(auditor: &Auditor, module: &Module<'_>, pair: [&Kernel<'_>; 2]) -> (String, bool) {
    let (auditor, repeats) = (auditor.prepare(module), Repeats::default());
    let text = |audit: &KernelAudit| String::from_utf8(json::kernel(audit).unwrap()).unwrap();
    let [_, second] = pair.map(|it| {
        text(
            &auditor
                .audit_to_depth(it, &repeats, false, |_, _| ())
                .unwrap()
                .1,
        )
    });
    assert_eq!(
        second,
        auditor.inspect(pair[1], |_, it| text(&it)),
        "{}",
        pair[1].name
    );
    let kept = repeats.kept().audits.len();
    (second, kept == 1)
}

#[test]
fn a_twin_for_fp16_gets_the_audit_that_it_gets_alone() {
    let (auditor, mut shared) = (auditor(None), String::new());
    let files = [
        "tensor/mma.sm_80",
        "tensor/mma.sm_120a",
        "varied/tiles.sm_80",
        "varied/tiles.sm_90a",
        "math/inference.sm_80",
        "math/inference.sm_100a",
        "scalar/costly.sm_80",
        "causes/ieee_divide.sm_89",
    ];
    for file in files {
        let bytes = std::fs::read(format!("corpus/{file}.cubin")).unwrap();
        let module = Module::parse(&bytes).unwrap();
        let isa = auditor.tables.get(module.target).unwrap();
        for kernel in &module.kernels {
            // With only one instruction changed, a match has both mnemonics.
            for twin in [1, usize::MAX]
                .iter()
                .filter_map(|&it| for_fp16(kernel, isa, it))
            {
                let (own, is_shared) = audit_after(&auditor, &module, [&twin, kernel]);
                assert_eq!(audit_after(&auditor, &module, [kernel, &twin]).1, is_shared);
                shared.extend(is_shared.then_some(own));
            }
        }
    }
    for mnemonic in ["HMMA.16816.F32.BF16", "HGMMA.64x8x16.F32.BF16"] {
        assert!(
            shared.contains(mnemonic),
            "no twin with {mnemonic} is shared"
        );
    }
}

/// The audit of `bf16_chain` after its twin by one pattern, and whether the two were audited once.
fn chain_after_its_twin(signature: &str) -> (String, bool) {
    let auditor = auditor(Some(&format!(
        "format: 1\nid: USER-01\nname: mma\ntitle: MMA\nsummary: An MMA.\nmeaning: An MMA.\n\
         basis: {{level: C1, targets: [sm_80]}}\n{signature}"
    )));
    let bytes = std::fs::read("corpus/tensor/mma.sm_80.cubin").unwrap();
    let module = Module::parse(&bytes).unwrap();
    let kernel = module
        .kernels
        .iter()
        .find(|it| it.name.contains("bf16_chain"))
        .unwrap();
    let twin = for_fp16(
        kernel,
        auditor.tables.get(module.target).unwrap(),
        usize::MAX,
    )
    .unwrap();
    audit_after(&auditor, &module, [&twin, kernel])
}

#[test]
fn twins_that_a_pattern_tells_apart_are_audited_apart() {
    let step = |test| format!("signatures: [{{steps: {{mma: {{op: HMMA, {test}}}}}}}]");
    let (audit, is_shared) = chain_after_its_twin(&step("with: BF16"));
    assert!(audit.contains("USER-01") && !is_shared);
    let (audit, is_shared) = chain_after_its_twin(&step("with: F32"));
    assert!(audit.contains("USER-01") && is_shared);
}

#[test]
fn a_finding_names_the_mnemonics_of_its_own_kernel() {
    let (audit, _) = chain_after_its_twin(
        "rule: {name: has-mma, severity: note, summary: An MMA., advice: None.}
signatures:
  - steps: {mma: {op: HMMA}}
    per: kernel
    metrics: {form: ops(mma)}
    raises: {message: 'It has {form}.'}",
    );
    assert!(audit.contains("It has HMMA.16816.F32.BF16."), "{audit}");
}
