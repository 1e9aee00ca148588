"""A control plane with controllers, a stand-in for kubelets, and kubectl and whynode aimed at it."""

from __future__ import annotations

import base64
import contextlib
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from oracle.driver import Whynode
from oracle.objects import BECOMES, Object, as_list, key
from oracle.plane import PATIENCE, ApiError, Plane, program

CONTROLLERS = [
    "deployment",
    "replicaset",
    "replicationcontroller",
    "statefulset",
    "daemonset",
    "job",
    "disruption",
    "garbagecollector",
    "persistentvolume-binder",
    "ephemeral-volume",
    "resource-claim-controller",
]
FOLDERS = [
    "deployments",
    "statefulsets",
    "daemonsets",
    "cronjobs",
    "jobs",
    "replicasets",
    "controllers",
    "controllerrevisions",
    "pods",
    "minions",
    "persistentvolumeclaims",
    "persistentvolumes",
    "csinodes",
    "resourceclaims",
    "resourceslices",
    "limitranges",
]


def is_new(pod: Object) -> bool:
    return pod["status"]["phase"] == "Pending" and "startTime" not in pod["status"]


def started(pod: Object) -> Object:
    """The status that a kubelet gives the pod."""
    becomes = pod["metadata"].get("annotations", {}).get(BECOMES, "Ready")
    return {
        "phase": "Running" if becomes in ("Ready", "NotReady") else becomes,
        "startTime": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "conditions": [{"type": "Ready", "status": str(becomes == "Ready")}],
    }


class Stage:
    def __init__(self, plane: Plane, whynode: Whynode):
        self.plane, self.whynode = plane, replace(whynode, kubeconfig=plane.kubeconfig("admin"))
        self.lingering: set[str] = set()  # Terminating pods that stay, because the case has them so.
        tools = Path(program("kubectl", plane.version)).parent
        self.env = self.whynode.environment() | {"PATH": f"{tools}:{os.environ['PATH']}"}

    def start_controllers(self, *more: str) -> subprocess.Popen[bytes]:
        return self.plane.spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.plane.kubeconfig('admin')}",
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=200",
            "--pvclaimbinder-sync-period=1s",
            f"--controllers={','.join([*CONTROLLERS, *more])}",
        )

    def pods(self) -> list[Object]:
        return self.plane.listed("Pod")

    def tend(self, start: bool) -> list[Object]:
        """Finishes deletions as a kubelet would, and with `start` starts bound pods."""
        pods = self.pods()
        for pod in pods:
            with contextlib.suppress(ApiError):
                if "deletionTimestamp" in pod["metadata"] and key(pod) not in self.lingering:
                    if pod["metadata"].get("finalizers"):  # A Job counts only pods that have ended.
                        self.plane.call("PATCH", self.plane.path(pod) + "/status", {"status": {"phase": "Failed"}})
                    self.plane.call(
                        "DELETE",
                        self.plane.path(pod),
                        {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}},
                    )
                elif start and pod["spec"].get("nodeName") and is_new(pod):
                    self.plane.call("PATCH", self.plane.path(pod) + "/status", {"status": started(pod)})
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def until(self, done: Callable[[list[Object]], Any], seconds: float = PATIENCE, start: bool = True) -> Any:
        """What `done` makes of the pods, once that is true. None if it never is."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if result := done(self.tend(start)):
                return result
            time.sleep(0.15)
        return None

    def shell(self, command: str, stdin: str = "", start: bool = True) -> None:
        with subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            env=self.env,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        ) as process:
            assert process.stdin and process.stderr
            process.stdin.write(stdin)
            process.stdin.close()
            if not self.until(lambda _: process.poll() is not None, start=start):
                process.kill()
            if process.wait():
                raise RuntimeError(f"{command}: {process.stderr.read().strip()}")

    def apply(self, *items: Object) -> None:
        self.shell("kubectl apply -f -", as_list(items))

    def save(self) -> dict[str, str]:
        """The stored bytes of everything that a trial can change."""
        saved: dict[str, str] = {}
        for folder in FOLDERS:
            first, end = (base64.b64encode(f"/registry/{folder}{mark}".encode()).decode() for mark in "/0")
            entries = self.plane.etcd("range", {"key": first, "range_end": end}).get("kvs", [])
            saved |= {entry["key"]: entry["value"] for entry in entries}
        return saved

    def restore(self, saved: dict[str, str]) -> None:
        while (now := self.save()) != saved:  # A controller may write once more.
            for name, value in now.items():
                is_pod = base64.b64decode(name).startswith(b"/registry/pods/")
                if name not in saved or (is_pod and saved[name] != value):
                    self.plane.etcd("deleterange", {"key": name})
            for name, value in saved.items():
                if now.get(name) != value:
                    self.plane.etcd("put", {"key": name, "value": value})
            time.sleep(0.2)
