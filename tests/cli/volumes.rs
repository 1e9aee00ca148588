//! What `explain` leads with for the puzzles about volumes, and for the demo's.

use crate::support::{case, run};

fn assert_leads_with(arguments: &str, phrases: &[&str]) {
    let out = run(&format!("explain {arguments}")).out;
    let verdict = out.lines().skip_while(|line| !line.contains('/'));
    let opening = verdict.take(3).collect::<Vec<_>>().join("\n");
    for phrase in phrases {
        assert!(opening.contains(phrase), "no {phrase:?} in:\n{out}");
    }
}

#[test]
fn a_leftover_attachment_is_named() {
    assert_leads_with(
        &case("attach-limit-leftover-attachment"),
        &["node-a uses 2 of its 2 attach slots", "VolumeAttachment leftover"],
    );
}

#[test]
fn a_stale_selected_node_is_named() {
    assert_leads_with(
        &case("claim-selected-node-is-gone"),
        &["Claim data", "selected-node=node-removed, a node that no longer exists"],
    );
}

#[test]
fn every_near_miss_is_named() {
    assert_leads_with(
        &case("local-volumes-all-near-misses"),
        &[
            "local-a is still reserved for an earlier claim",
            "local-b has volumeMode Block",
            "local-c holds 10G, less than 10Gi",
            "local-d, on node-d",
        ],
    );
}

#[test]
fn claims_that_fit_only_one_at_a_time_are_named() {
    assert_leads_with(
        &case("storage-capacity-checked-per-claim"),
        &["need 120Gi together, and node-a has only 100Gi free"],
    );
}

#[test]
fn the_chain_goes_from_claim_to_volume_to_zone_to_the_nodes_there() {
    assert_leads_with(
        &case("volume-zone-against-spread"),
        &["data-db-3 is bound to volume pv-data-db-3", "zone=zone-a: only node-a is there"],
    );
    assert_leads_with(
        "--demo data/postgres-2",
        &["zone=eu-west-1c: of the 12 nodes there, the pod selects only data-3 (cordoned)"],
    );
}
