"""Runs whynode against a real API server that is slow, broken, restarting or stingy with rights."""

from __future__ import annotations

import argparse
import json
import os
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

import yaml

from oracle.cases import TESTS
from oracle.driver import Run, Whynode, expect
from oracle.harness import Harness
from oracle.objects import Object, node, pod, resource
from oracle.plane import CURRENT, Plane, wait_for
from oracle.proxy import PREFIX, Mishap, Proxy

SHORT = ["--skip", "slow_or_hanging", "restart"]
DEPLOY = TESTS.parent / "deploy"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
POD_LIST = "/api/v1/pods?fieldSelector=status.phase"
LIVE = "● live"
NAMESPACES = ["shop", "openshift-kube-scheduler"]


class Rig:
    def __init__(self, plane: Plane, whynode: Whynode):
        self.plane, self.audit_log = plane, plane.dir / "audit.log"
        self.certificate, self.key = plane.dir / "client.crt", plane.dir / "client.key"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=viewer"]
        subprocess.run([*request, "-keyout", self.key, "-out", self.certificate], check=True, capture_output=True)
        policy = self.write(
            "policy.json",
            {
                "apiVersion": "audit.k8s.io/v1",
                "kind": "Policy",
                "rules": [{"level": "Metadata", "omitStages": ["RequestReceived"]}],
            },
        )
        plane.flags["kube-apiserver"] = [
            f"--client-ca-file={self.certificate}",
            f"--audit-policy-file={policy}",
            f"--audit-log-path={self.audit_log}",
        ]
        plane.start_etcd()
        self.apiserver = plane.start_apiserver()
        claim = resource(
            "v1",
            "PersistentVolumeClaim",
            "data",
            "shop",
            spec={
                "accessModes": ["ReadWriteOnce"],
                "resources": {"requests": {"storage": "1Gi"}},
                "volumeName": "disk",
            },
            meta={"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
            status={"phase": "Bound"},
        )
        volume = resource(
            "v1",
            "PersistentVolume",
            "disk",
            spec={"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}},
        )
        plane.load(
            [
                *(resource("v1", "Namespace", name) for name in NAMESPACES),
                node("one"),
                node("two"),
                claim,
                volume,
                *(pod(f"running-{index}", nodeName="one") for index in range(5)),
                pod("plain", namespace="shop"),
                pod("picky", namespace="shop", nodeSelector={"disk": "ssd"}),
                pod(
                    "stateful",
                    namespace="shop",
                    volumes=[{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}],
                ),
            ]
        )
        self.proxy = Proxy(plane)
        self.direct = replace(whynode, kubeconfig=plane.kubeconfig("viewer"))
        self.admin = replace(self.direct, kubeconfig=plane.kubeconfig("admin"))
        self.proxied = self.user({"token": "viewer"}, server=self.proxy.url + PREFIX)
        self.truth = verdicts(self.direct.explain("-A"))
        expect(len(self.truth) == 3, self.truth)

    def write(self, name: str, content: Object) -> Path:
        (path := self.plane.dir / name).write_text(json.dumps(content))
        return path

    def user(self, user: Object, **cluster: str) -> Whynode:
        config = json.loads(self.plane.kubeconfig("viewer").read_text())
        config["clusters"][0]["cluster"] |= cluster
        config["users"][0]["user"] = user
        return replace(self.direct, kubeconfig=self.write(f"config-{time.monotonic_ns()}", config))

    def plugin(self, script: str, **cluster: str) -> Whynode:
        return self.user(
            {
                "exec": {
                    "apiVersion": "client.authentication.k8s.io/v1",
                    "command": "sh",
                    "args": ["-c", script],
                    "interactiveMode": "IfAvailable",
                }
            },
            **cluster,
        )

    def grant(self, user: str, role: Object) -> None:
        """Returns once the API server's cache of roles has caught up."""
        kind, metadata = role["kind"], role["metadata"]
        root = RBAC + (f"/namespaces/{metadata['namespace']}" if kind == "Role" else "")
        self.plane.call("POST", f"{root}/{kind.lower()}s", role)
        self.plane.call(
            "POST",
            f"{root}/{kind.lower()}bindings",
            {
                "metadata": metadata,
                "subjects": [{"kind": "User", "name": user}],
                "roleRef": {"kind": kind, "name": metadata["name"]},
            },
        )
        rule = role["rules"][0]
        attributes = {
            "namespace": metadata.get("namespace"),
            "verb": rule["verbs"][0],
            "group": rule["apiGroups"][0],
            "resource": rule["resources"][0],
            "name": rule.get("resourceNames", [None])[0],
        }
        wait_for(
            lambda: self.plane.call(
                "POST",
                "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                {"spec": {"user": user, "resourceAttributes": attributes}},
            )["status"]["allowed"],
            "the role",
        )

    def audited(self) -> list[Object]:
        entries = [
            json.loads(line) for line in self.audit_log.read_text().splitlines(keepends=True) if line.endswith("\n")
        ]
        return [entry for entry in entries if entry.get("userAgent", "").startswith("whynode/")]

    def answers_right(self, whynode: Whynode, *flags: str) -> None:
        run = whynode.explain("-A", *flags)
        expect(verdicts(run) == self.truth, run)


def verdicts(run: Run) -> dict[str, Object]:
    """Without the fixes, whose commands repeat the connection's flags."""
    return {name: {**entry, "fixes": None} for name, entry in run.pods().items()}


def fails(run: Run, cause: str) -> None:
    expect(run.code == 3 and cause in run.err and not run.out, run)


def shipped_roles() -> list[Object]:
    return [yaml.safe_load(path.read_text()) for path in sorted(DEPLOY.glob("*role.yaml"))]


def unreachable(rig: Rig) -> None:
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{unused.getsockname()[1]}"
        fails(rig.direct.explain("--server", server), "Connection refused")
        with rig.direct.screen("--server", server) as screen:
            screen.shows("Connection refused")


def slow_or_hanging(rig: Rig) -> None:
    rig.proxy.fail(POD_LIST, Mishap.TRICKLE)
    rig.answers_right(rig.proxied, "--request-timeout=3s")
    for part, how in [("/", Mishap.HANG), (POD_LIST, Mishap.HANG_MIDWAY)]:
        rig.proxy.fail(part, how)
        fails(rig.proxied.explain("--request-timeout=3s"), "sent nothing for 3s")
    with rig.proxied.screen("--request-timeout=3s") as screen:
        screen.shows("stateful")
        screen.shows("sent nothing")
        rig.proxy.behave()
        screen.shows(LIVE)


def busy(rig: Rig) -> None:
    for code in (429, 500, 503):
        rig.proxy.fail("/api/v1/nodes", code, times=2)
        rig.answers_right(rig.proxied)
        rig.proxy.fail("/api/v1/nodes", code)
        fails(rig.proxied.explain(), f"answers {code}")
        expect(sum("/api/v1/nodes" in request for request in rig.proxy.requests) == 4, rig.proxy.requests)


def expired_page_token(rig: Rig) -> None:
    mishaps: dict[str, int | Mishap] = {POD_LIST: Mishap.BREAK_MIDWAY, "continue=": 410}
    rig.proxy.script = lambda request: next((mishaps.pop(part) for part in mishaps if part in request), None)
    rig.answers_right(rig.proxied)
    expect(not mishaps, mishaps)


def restart(rig: Rig) -> None:
    """A pod goes while the server is down, so only the list that follows the 410 can tell."""
    plane, doomed = rig.plane, pod("doomed", "99")
    plane.create(doomed)
    with rig.direct.screen() as screen:
        screen.shows(LIVE)
        plane.stop(rig.apiserver)
        expect("doomed" in screen.shows("Connection refused"), screen.text())
        screen.press("?")
        screen.shows("Show the keys")
        screen.press("Escape")
        plane.etcd("deleterange", {"key": plane.etcd_key(doomed)})
        plane.connection = None
        rig.apiserver = plane.start_apiserver()
        plane.create(newcomer := pod("newcomer", "99"))
        screen.until(lambda text: LIVE in text and "newcomer" in text and "doomed" not in text)
    plane.delete(newcomer)


def expiring_token(rig: Rig) -> None:
    credential = rig.write("credential", {"status": {"token": "admin"}})
    with rig.plugin(f"cat {credential}", server=rig.proxy.url + PREFIX).screen() as screen:
        screen.shows(LIVE)
        credential.unlink()
        rig.proxy.fail("Bearer admin", 401)
        rig.proxy.break_watches()
        screen.shows("login plugin sh failed")
        rig.write("credential", {"status": {"token": "viewer"}})
        screen.shows(LIVE)
    fails(rig.direct.explain("--token=stale"), "(401)")
    fails(rig.plugin("echo SSO session ended >&2; exit 1").explain(), "SSO session ended")
    fails(rig.plugin("read code").explain(), "login plugin sh failed")


def kubeconfig_forms(rig: Rig) -> None:
    whole = json.loads(rig.plane.kubeconfig("viewer").read_text())
    parts = [rig.write("users", {"users": whole.pop("users")}), rig.plane.dir / "absent", rig.write("rest", whole)]
    rig.answers_right(replace(rig.direct, kubeconfig=os.pathsep.join(map(str, parts))))
    rig.answers_right(rig.user({"client-certificate": rig.certificate.name, "client-key": rig.key.name}))
    (rig.plane.dir / "token").write_text("viewer\n")
    rig.answers_right(rig.user({"tokenFile": "token"}))
    issued = rig.write(
        "issued",
        {"status": {"clientCertificateData": rig.certificate.read_text(), "clientKeyData": rig.key.read_text()}},
    )
    rig.answers_right(rig.plugin(f"cat {issued}"))
    tunnel = Proxy(rig.plane, is_tunnel=True)
    rig.answers_right(rig.user({"token": "viewer"}, **{"proxy-url": tunnel.url}))
    expect(any(request.startswith("CONNECT") for request in tunnel.requests), "the proxy was not used")
    rig.answers_right(rig.proxied)
    rig.answers_right(rig.admin, "--as=nobody", "--as-group=system:masters")
    fails(rig.admin.explain("--as=nobody"), "you may not list pods")
    bare = replace(rig.direct, kubeconfig=rig.plane.dir / "absent")
    flags = [f"--server=https://127.0.0.1:{rig.plane.port}", "--token=viewer"]
    fails(bare.explain(*flags), "certificate")
    rig.answers_right(bare, *flags, "--insecure-skip-tls-verify")


def limited_rights(rig: Rig) -> None:
    def role(kind: str, name: str, namespace: str | None, groups: list[str], resources: list[str]) -> Object:
        return resource(
            "rbac.authorization.k8s.io/v1",
            kind,
            name,
            namespace,
            rules=[{"apiGroups": groups, "resources": resources, "verbs": ["list", "watch"]}],
        )

    def outcomes(run: Run) -> list[str]:
        return [run.pods()[f"shop/{name}"]["outcome"] for name in ("plain", "picky", "stateful")]

    rig.grant("no-volumes", role("ClusterRole", "no-volumes", None, [""], ["pods", "nodes"]))
    run = rig.admin.explain("-A", "--as=no-volumes")
    expect(outcomes(run) == ["schedulable", "unschedulable", "unknown"], run)
    expect("you may not list persistentvolume" in json.dumps(run.pods()["shop/stateful"]), run)

    rig.grant("tenant", role("Role", "tenant", "shop", ["*"], ["*"]))
    run = rig.admin.explain("-n", "shop", "--as=tenant")
    expect(run.code == 4 and "room on the nodes is unknown" in run.out, run)
    rig.grant("tenant", role("ClusterRole", "nodes", None, [""], ["nodes"]))
    run = rig.admin.explain("-n", "shop", "--as=tenant")
    expect(outcomes(run) == ["unknown", "unschedulable", "unknown"], run)
    with rig.admin.screen("-n", "shop", "--as=tenant") as screen:
        screen.shows("picky")


def least_privilege(rig: Rig) -> None:
    """Every feature runs with the shipped roles: nothing is refused, and every permission is used."""

    groups = rig.plane.call("GET", "/apis")["groups"]
    paths = [("", "/api/v1")]
    paths += [(group["name"], f"/apis/{it['groupVersion']}") for group in groups for it in group["versions"]]
    served = {(group, it["name"]) for group, path in paths for it in rig.plane.call("GET", path)["resources"]}

    def asked() -> list[Object]:
        entries = (entry for entry in rig.audited() if "objectRef" in entry)
        return [entry for entry in entries if entry.get("impersonatedUser", {}).get("username") == "operator"]

    def used() -> set[tuple[str, str, str]]:
        # An API version may lack one of its later kinds, and only asking for it shows that.
        found = (it for it in asked() if it["verb"] == "get" or it.get("responseStatus", {}).get("code") != 404)
        return {(it["objectRef"].get("apiGroup", ""), it["objectRef"]["resource"], it["verb"]) for it in found}

    def granted() -> set[tuple[str, str, str]]:
        # What this server does not serve is neither listed nor watched.
        rules = [rule for role in shipped_roles() for rule in role["rules"]]
        every = (each for rule in rules for each in product(rule["apiGroups"], rule["resources"], rule["verbs"]))
        return {(group, name, verb) for group, name, verb in every if verb == "get" or (group, name) in served}

    for role in shipped_roles():
        rig.grant("operator", role)
    rig.answers_right(rig.admin, "--as=operator")
    manifest = rig.write("manifest.json", pod("new"))
    for args in (
        ["simulate", "-A"],
        ["explain", "-f", str(manifest), "--drain", "one"],
        ["profiles"],
        ["snapshot", str(rig.plane.dir / "snapshot")],
    ):
        run = rig.admin.run(*args, "--as=operator")
        expect(run.code in (0, 1), run)
    with rig.admin.screen("--as=operator") as screen:
        screen.shows(LIVE)
        watched = {entry for entry in granted() if entry[2] == "watch"}
        wait_for(lambda: used() >= watched, "the watches, which start just after their lists")

    rig.plane.call(
        "POST",
        "/api/v1/namespaces/openshift-kube-scheduler/configmaps",
        {
            "metadata": {"name": "config"},
            "data": {"config.yaml": "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}"},
        },
    )
    for label, provenance in [("node.openshift.io/os_id", "read"), ("kubernetes.azure.com/cluster", "inferred")]:
        rig.plane.create(marked := node("marked", cpu="1", labels={label: "x"}))
        run = rig.admin.explain("-A", "--as=operator")
        expect(run.report()["config"] == provenance, run)
        rig.plane.delete(marked)

    refused = [entry["requestURI"] for entry in asked() if entry["responseStatus"]["code"] == 403]
    expect(not refused, refused)
    expect(granted() == used(), granted() ^ used())


def audit_log(rig: Rig) -> None:
    entries = rig.audited()
    verbs = {entry["verb"] for entry in entries}
    expect(entries and verbs <= {"get", "list", "watch"}, verbs)
    expect(not any("secrets" in entry["requestURI"] for entry in entries), "a Secret was read")
    print(f"  {len(entries)} entries, with the verbs {sorted(verbs)}")


CHECKS: list[Callable[[Rig], None]] = [
    unreachable,
    slow_or_hanging,
    busy,
    expired_page_token,
    restart,
    expiring_token,
    kubeconfig_forms,
    limited_rights,
    least_privilege,
    audit_log,
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    names = [check.__name__ for check in CHECKS]
    parser.add_argument("--version", default="1.34", choices=CURRENT)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--skip", nargs="+", choices=names, default=[])


def verify(harness: Harness, args: argparse.Namespace) -> None:
    rig = Rig(harness.plane(args.version), harness.whynode)
    for check in CHECKS:
        if check.__name__ in set(args.only) - set(args.skip):
            rig.proxy.behave()
            with harness.attempt("checks hold", check.__name__):
                check(rig)
