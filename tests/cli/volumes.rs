//! A StatefulSet's pod that will not come back.

use crate::support::run;

#[test]
fn the_verdict_goes_from_claim_to_volume_to_zone_to_the_nodes_there() {
    let out = run("explain --demo data/postgres-2").out;
    let lines = out.lines().skip_while(|line| !line.contains("data/postgres-2"));
    let verdict: String = lines.take(3).collect();
    for phrase in [
        "Claim data-postgres-2 is bound to volume pvc-",
        "zone=eu-central-1c: of the 12 nodes there, the pod selects only ip-10-142-131-203.eu-central-1.compute.internal (cordoned)",
    ] {
        assert!(verdict.contains(phrase), "no {phrase:?} in:\n{out}");
    }
}
