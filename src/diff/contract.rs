//! What a kernel asks of each launch, which its instructions do not show.

use serde::Serialize;

use super::side::View;
use crate::cubin::Metadata;

/// An attribute that differs. `None` means that the kernel does not declare it.
#[derive(Debug, Serialize)]
pub struct Attribute {
    /// Such as `launch bounds`.
    pub name: &'static str,
    /// Before.
    pub old: Option<String>,
    /// After.
    pub new: Option<String>,
}

/// The name and the value of each attribute.
pub(super) fn of(metadata: &Metadata) -> [(&'static str, Option<String>); 5] {
    let shape = |shape: Option<[u32; 3]>| {
        shape.map(|shape| match shape {
            [x, 1, 1] => x.to_string(),
            [x, y, z] => format!("{x}×{y}×{z}"),
        })
    };
    let parameters = metadata.parameters.as_ref();
    [
        ("launch bounds", shape(metadata.max_threads)),
        ("required threads", shape(metadata.required_threads)),
        ("cluster blocks", shape(metadata.cluster)),
        ("parameter bytes", parameters.map(|it| it.len().to_string())),
        ("barriers", metadata.barriers.map(|it| it.to_string())),
    ]
}

/// The attributes that differ. One that a dump lacks may only have been left out.
pub(super) fn changes(old: &View<'_>, new: &View<'_>) -> Vec<Attribute> {
    let known = |view: &View<'_>, value: &Option<String>| value.is_some() || !view.is_dump();
    let pairs = of(&old.kernel.metadata)
        .into_iter()
        .zip(of(&new.kernel.metadata));
    let pairs = pairs.filter(|((_, a), (_, b))| a != b && known(old, a) && known(new, b));
    pairs
        .map(|((name, old), (_, new))| Attribute { name, old, new })
        .collect()
}
