//! The bodies of the targets in `fuzz/`. They exist only under `cargo fuzz`.

use crate::{
    config::{Config, Edit},
    framework::Registry,
    model::{Kind, LabelSelector, Quantity},
    release::{Release, ReleaseChoice},
    source::{Wanted, files, live, redact, snapshot},
};

/// A quantity prints as text that has the same value for the scheduler.
pub fn quantity(text: &str) {
    let Ok(quantity) = text.parse::<Quantity>() else { return };
    let again = quantity.to_string().parse::<Quantity>();
    assert_eq!(
        again.map(|it| (it.millis(), it.units())),
        Ok((quantity.millis(), quantity.units()))
    );
}

/// A selector prints as text that parses to one that prints the same.
pub fn selector(text: &str) {
    let Some(selector) = text.parse::<LabelSelector>().ok().filter(|it| !it.is_empty()) else {
        return;
    };
    let printed = selector.to_string();
    assert_eq!(printed.parse::<LabelSelector>().ok().map(|it| it.to_string()), Some(printed));
}

/// Any `--set` is applied or refused.
pub fn set(text: &str) {
    let Ok(edit) = Edit::parse_set(text) else { return };
    assert!(edit.to_string().starts_with("--set "));
    drop(Config::assumed().build(&Registry::builtin(), &Release::default(), &[edit]));
}

/// Any response is decoded or refused, as a list and as a watch. The first byte picks the kind.
pub fn wire(bytes: &[u8]) {
    let Some((&choice, body)) = bytes.split_first() else { return };
    let kind = Kind::ALL[usize::from(choice) % Kind::ALL.len()];
    live::decode_every_way(kind, body);
}

/// Any file is loaded or refused, and what loads comes back whole from its snapshot.
pub fn snapshot(bytes: &[u8]) {
    let wanted = Wanted { kinds: Kind::ALL.iter().copied().collect(), ..Wanted::default() };
    let load = |bytes: &[u8]| files::load_bytes("input", bytes, &wanted, &ReleaseChoice::default());
    let Ok(data) = load(bytes) else { return };
    let mut saved = Vec::new();
    assert!(snapshot::write(&mut saved, &data, &wanted).is_ok());
    let count = |it: &crate::source::ClusterData| it.cluster.objects().count();
    assert_eq!(load(&saved).ok().as_ref().map(count), Some(count(&data)));
    drop(redact::redact(&data, &wanted));
}
