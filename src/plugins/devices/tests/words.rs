//! Evidence, culprits, distances and remedies.

use super::*;
use crate::framework::{Detail, Inspector};

fn headline(objects: &[String]) -> String {
    judge("1.34", objects).cell_evidence(NAME, "a").headline
}

fn culprit(objects: &[String]) -> String {
    let cycle = judge("1.34", objects);
    Inspector::new(&cycle).culprit(NAME, &[cycle.id("a"), cycle.id("b")]).unwrap()
}

#[test]
fn evidence_says_what_became_of_each_device() {
    let cycle = judge(
        "1.34",
        &[
            slice("a", &numbered([1, 1, 0])),
            holding("h", "q", "device: g0"),
            wanting("n == 1", "count: 2"),
        ],
    );
    let evidence = cycle.cell_evidence(NAME, "a");
    assert_eq!(
        evidence.headline,
        "Request r of claim default/c needs 2 devices of class gpu. Of the 3 on a, it can have only 1: \
         1 is held by default/q; 1 fails `device.attributes['d.io'].n == 1`, having n 0."
    );
    let devices = evidence.lines.iter().filter_map(|line| match line {
        Detail::Fact { label, text, .. } if label.starts_with('g') => {
            Some(format!("{label} {text:.12}"))
        }
        _ => None,
    });
    assert_eq!(devices.collect_vec(), ["g0 is held by d", "g1 is free", "g2 fails select"]);
}

#[test]
fn devices_with_one_fate_get_one_clause() {
    let ending = |devices: usize, test, more| {
        headline(&[slice("a", &numbered(0..devices)), wanting(test, more)])
            .split_once(". ")
            .unwrap()
            .1
            .to_owned()
    };
    assert_eq!(ending(2, "", "count: 3"), "There are only 2 on a.");
    assert_eq!(
        ending(1, "n > 5", ""),
        "The only one on a fails `device.attributes['d.io'].n > 5`, having n 0."
    );
    assert_eq!(
        ending(2, "n > 5", ""),
        "Both on a fail `device.attributes['d.io'].n > 5`, having n 0, or n 1."
    );
}

#[test]
fn a_constraint_or_a_rival_request_is_named() {
    let devices = slice("a", &numbered([0, 1]));
    assert_eq!(
        headline(&[
            devices.clone(),
            claim(&[exactly("r", "", "count: 2")], "{matchAttribute: d.io/n}")
        ]),
        "Claim default/c has the constraint matchAttribute d.io/n, and no choice among the 2 free devices on a meets it: \
         their values are 0 (×1) and 1 (×1)."
    );
    assert_eq!(
        headline(&[devices, claim(&[exactly("r", "", "count: 2"), exactly("s", "", "")], "")]),
        "The requests of claim default/c need 3 devices together, and a has 2 free."
    );
}

#[test]
fn the_culprit_tells_fragmentation_from_a_missing_driver() {
    assert_eq!(
        culprit(&[
            slice("a", &numbered([0; 4])),
            slice("b", &numbered([0; 3])),
            holding("h", "q", "device: g0"),
            wanting("", "count: 4")
        ]),
        "Request r of claim default/c needs 4 devices of class gpu on one node. The 2 nodes have 6 free of 7, \
         but no more than 3 on one: 1 is held by default/q."
    );
    assert!(
        culprit(&[wanting("", "")]).contains("no ResourceSlice offers one to any of the 2 nodes")
    );
}

#[test]
fn the_nearest_miss_gets_its_holders_moved() {
    let cycle = judge(
        "1.34",
        &[
            slice("a", &numbered([0; 3])),
            slice("b", &numbered([0])),
            holding("h", "q", "device: g0"),
            holding("i", "gone", "device: g1"),
            pod("q", "nodeName: a", ""),
            wanting("", "count: 2"),
        ],
    );
    let inspector = Inspector::new(&cycle);
    assert_eq!(["a", "b"].map(|node| inspector.distance(NAME, cycle.id(node))), [0.5, 1.5]);
    let remedies = |node| {
        inspector.remedies(NAME, cycle.id(node)).into_iter().map(|it| it.summary).collect_vec()
    };
    assert_eq!(remedies("a"), ["Move default/q out of the way"]);
    assert!(remedies("b").is_empty());
}
