"""Compares DynamicResources with kube-scheduler, with as many of its gates on as the release has.

Random clusters cover taints, partitions, shared capacity, binding conditions and extended
resources. A list of selectors covers the CEL library, and the text of its errors.
"""

from __future__ import annotations

import argparse

from oracle.check import check, unpack
from oracle.driver import Whynode
from oracle.generate.sharing import (
    DRIVER,
    SharingGenerator,
    as_v1beta1,
    claim,
    claiming,
    device_class,
    device_gates,
    pool,
    selecting,
)
from oracle.harness import Harness
from oracle.objects import Object, node
from oracle.plane import PATIENCE
from oracle.record import record

SHORT = ["--cases", "1", "--no-timeouts"]

# `A.` and `C.` stand for the driver's attributes and capacity.
SELECTORS = [
    "A.model in ['a100', 'h100'] && A.cores > 7.5 && !A.mig",
    "!has(device.attributes['other.io'].model) && !('other.io' in device.attributes)",
    "A.?tier.orValue('slow') == 'slow'",
    f"cel.bind(gpu, device.attributes['{DRIVER}'], gpu.cores == 8 && 'model' in gpu)",
    "cel.bind(tier, A.tier, has(A.tier) && tier == 'fast')",
    "cel.bind(tier, A.tier, A.cores == 8)",
    "cel.bind(tier, A.tier, tier == 'fast')",
    "A.tier == 'fast' || true",
    "A.first || A.second",
    "A.cores == 8 && A.first && A.second",
    "A.model > 1",
    "A.cores + 'a' == 'b'",
    "A.cores.startsWith('a')",
    "A.model.isGreaterThan(semver('1.0.0'))",
    "A.firmware > semver('1.0.0').major()",
    "A.firmware == '1.10.0'",
    "A.firmware != '1.10.0'",
    "'1.10.0' == A.firmware",
    "A.model == 100",
    "A.model",
    "A.cores",
    "!A.model",
    "A.model && true",
    "A.cores / (A.cores - 8) == 1",
    "A.cores % (A.cores - 8) == 1",
    "A.cores * 9223372036854775807 > 0",
    "[1, 0].exists(n, A.cores / n == 4)",
    "C.memory == quantity('40960Mi') && C.memory.isGreaterThan(quantity('42G'))",
    "C.memory.add(1).asInteger() == 42949672961 && !quantity('1500m').isInteger() && !isQuantity('1K')",
    "C.cores.isInteger()",
    "A.firmware == semver('1.10.0-rc.2') && A.firmware.isLessThan(semver('1.10.0-rc.10'))",
    "semver('v01.2', true) == semver('1.2.0') && isSemver('1.00.0-a', true) && !isSemver('v1.2.0')",
    r"A.model.matches('^a\\d+$') && A.model.find('[0-9]+') == '100' && A.model.findAll('0').size() == 2",
    "A.model.upperAscii().startsWith('A1') && sets.intersects([A.model], ['a100'])",
    "int(A.model.substring(1)) == 100",
    "A.?cores.optMap(n, n + 8) == optional.of(16) && cel.bind(m, 2, A.?cores.optMap(n, n * m).value() == 16)",
    "[3, 1, 2].min() == 1 && [1, 2].max() == 2 && [1, 1, 2].isSorted() && [1, 2].sum() == 3",
    "[1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2 && [1].indexOf(3) == -1",
    "[1, 2].last().value() == 2 && ![1].filter(n, n > 1).first().hasValue() && [A.?cores, A.?tier].unwrapOpt() == [8]",
    "[5, 6].all(i, n, n == i + 5) && {'a': 1}.exists(k, n, k == 'a' && [1].existsOne(i, m, m == n))",
    "[5, 6].transformList(i, n, i > 0, n * 2) == [12] && {'a': 1}.transformMap(k, n, n + 1) == {'a': 2}",
    "{'a': 1}.transformMapEntry(k, n, {n: k}) == {1: 'a'} && device.attributes.exists(domain, all, 'mig' in all)",
    "ip('10.0.0.1').family() == 4 && !isIP('::ffff:1.2.3.4') && !ip.isCanonical('2001:DB8::1') && !isIP('01.1.1.1')",
    "ip('fe80::1').isLinkLocalUnicast() && ip('224.0.0.1').isLinkLocalMulticast() && ip('10.0.0.1').isGlobalUnicast()",
    "cidr('10.0.0.0/8').containsIP('10.1.2.3') && !cidr('10.0.0.0/16').containsCIDR('10.0.0.0/8')",
    "string(cidr('10.1.2.3/8').masked()) == '10.0.0.0/8' && cidr('::1/128').ip() == ip('::1') && !isCIDR('::1/08')",
    "url('https://u@[::1]:80/a').getHost() == '[::1]:80' && url('https://[::1]/a').getHostname() == '::1'",
    "url('/a?k=1&k=2').getQuery() == {'k': ['1', '2']} && !isURL('a.b') && url('HTTP://a/b').getScheme() == 'http'",
    "'%s-%d%%-%x'.format(['a100', 8, 255]) == 'a100-8%-ff'",
    "!format.dns1123Label().validate(A.model).hasValue() && format.dns1035Label().validate('1a').hasValue()",
    "!format.dns1123LabelPrefix().validate('a-').hasValue() && !format.named('none').hasValue()",
]
# A release takes a new function from users only one release after it has gained it.
SELECTORS_OF_1_35 = [
    "lists.range(4).slice(1, 3).reverse() == [2, 1] && [[2], [1, 2]].flatten().distinct().sort() == [1, 2]",
    "[1, 8].sortBy(n, -n) == [8, 1]",
]


def only_devices(timeout: str | None) -> Object:
    plugins = ["PrioritySort", "NodeResourcesFit", "DynamicResources", "DefaultPreemption", "DefaultBinder"]
    profile = {
        "pluginConfig": [{"name": "DynamicResources", "args": {"filterTimeout": timeout}}] if timeout else [],
        "plugins": {"multiPoint": {"disabled": [{"name": "*"}], "enabled": [{"name": name} for name in plugins]}},
    }
    return {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", "profiles": [profile]}


def selector_case(version: str) -> list[Object]:
    attributes = {
        "model": {"string": "a100"},
        "cores": {"int": 8},
        "mig": {"bool": False},
        "firmware": {"version": "1.10.0-rc.2+b7"},
    }
    device = {"name": "gpu-0", "attributes": attributes, "capacity": {"memory": {"value": "40Gi"}}}
    items = [node("node-0"), device_class(), pool("node-0", nodeName="node-0", devices=[device])]
    for index, expression in enumerate(SELECTORS + SELECTORS_OF_1_35 * (version >= "1.35")):
        request = {"name": "gpu", "exactly": {"deviceClassName": "gpu", "selectors": selecting(expression)}}
        items += claiming(f"selector-{index}", claim(f"selector-{index}", [request], []))
    return items


def timeout_case() -> list[Object]:
    items = [
        device_class(),
        *claiming("large", claim("large", [{"name": "gpu", "exactly": {"deviceClassName": "gpu", "count": 16}}], [])),
    ]
    for count in (4, 11, 15):
        devices = [{"name": f"gpu-{index}"} for index in range(count)]
        items += [node(f"node-{count}"), pool(f"node-{count}", nodeName=f"node-{count}", devices=devices)]
    return items


def differences(recording: Object, whynode: Whynode, exact_errors: bool) -> dict[str, list[str]]:
    args = unpack(recording, whynode.home)
    problems = check(recording, whynode, args)
    for name, answer in whynode.explain(*args).pods().items() if exact_errors else ():
        expected = recording["expected"][name]
        if expected["outcome"] == "error" and expected["message"] != answer["message"]:
            problems[name].append(f"scheduler {expected['message']!r}, whynode {answer['message']!r}")
    return problems


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", default="1.34", help="1.32 or later")
    parser.add_argument("--cases", type=int, default=30, help="how many random clusters")
    parser.add_argument("--no-timeouts", action="store_true", help="leave out the case that needs an idle machine")


def verify(harness: Harness, args: argparse.Namespace) -> None:
    cases = {f"seed-{seed}": SharingGenerator(seed, args.version).items for seed in range(args.cases)}
    if args.version < "1.34":
        cases = {name: list(map(as_v1beta1, items)) for name, items in cases.items()}
    else:
        cases |= {"selectors": selector_case(args.version)} | ({} if args.no_timeouts else {"timeouts": timeout_case()})
    plane, gates = harness.plane(args.version), device_gates(args.version)
    plane.turn_on(gates)
    plane.start()
    for case, items in cases.items():
        timeout = None if args.version < "1.34" else "2s" if case == "timeouts" else f"{PATIENCE}s"
        recording = record(plane, items, only_devices(timeout), gates)
        plane.clear()
        harness.counts.update(answer["outcome"] for answer in recording["expected"].values())
        for name, problems in differences(recording, harness.whynode, exact_errors=case == "selectors").items():
            harness.judge("pods agree with kube-scheduler", f"{case} {name}", problems)
