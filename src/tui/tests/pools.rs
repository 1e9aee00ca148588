//! Pools and the autoscaler in the Filters and Nodes views.

use super::*;

#[test]
fn a_pool_is_a_row_that_opens_into_its_evidence_and_holds_the_cursor() {
    let mut ui = demo(LARGE);
    ui.find("shop/checkout");
    ui.expect("Karpenter adds none: payments uses 24 of its limit of 24 cpu.");
    ui.press("1 down down down down down down");
    ui.expect("A new node of payments");
    ui.expect("Karpenter said: Failed to schedule pod");
    ui.update(|cluster| {
        cluster.delete(
            crate::model::Kind::Node,
            &Key::global(&"prod-eu-general-7c9d5f8b6-89w41".into()),
        )
    });
    ui.expect("A new node of payments");
    // The cursor returns to the column that it left.
    ui.press("up");
    ui.expect("NodeResourcesFit on ip-10-142-187-");
}

#[test]
fn a_node_on_its_way_stays_in_sight_on_a_small_screen() {
    let mut ui = demo(SMALL);
    ui.find("ml/llm");
    ui.expect("Karpenter has a node on its way");
    ui.expect("+ on its way");
}

#[test]
fn rows_fold_only_when_they_would_not_fit() {
    let mut ui = demo((160, 100));
    ui.find("shop/checkout");
    ui.expect("ip-10-142-242-203");
    ui.expect_no("excluded");
    ui.resize(LARGE);
    ui.expect("excluded");
}

#[test]
fn a_large_cluster_opens_as_many_pools_as_fill_the_room() {
    let pools = [("a", 70), ("b", 3), ("c", 90)];
    let mut nodes = pools.iter().flat_map(|&(pool, size)| {
        (0..size).map(move |it| {
            format!("- {{kind: Node, metadata: {{name: {pool}-{it}, labels: {{pool: {pool}}}}}}}")
        })
    });
    let mut ui = Headless::new(choices(), file(&nodes.join("\n")), LARGE);
    ui.press("7");
    ["▸ a ×70", "▾ b ×3", "▾ c ×90"].into_iter().for_each(|it| ui.expect(it));
}

#[test]
fn the_nodes_view_says_why_a_node_stays() {
    let mut ui = demo(LARGE);
    ui.press("7");
    ui.find("ip-10-142-187-201.eu-central-1.compute.internal");
    ui.press("7");
    ui.expect("stays: PDB");
    ui.expect("Karpenter keeps it. The PodDisruptionBudget shop/checkout");
    ui.press("up");
    ui.expect("14.1/23.5");
    ui.expect("5 of its 6 nodes would hold its 7 pods");
}
