"""The large cluster as files, written from one template per workload so that gigabytes take seconds."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path

import yaml

from oracle import big
from oracle.objects import Object

Render = Callable[[Object], str]


def compact(item: Object) -> str:
    return json.dumps(item, separators=(",", ":"))


def as_kubectl_json(item: Object) -> str:
    return textwrap.indent(json.dumps(item, indent=4), " " * 8)


class KubectlDumper(yaml.CSafeDumper):
    """Quotes all text that Go would read as a number, such as the hashes 00000018 and 000000e1."""


KubectlDumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"\d+(e\d+)?$"), list("0123456789"))


def as_kubectl_yaml(item: Object) -> str:
    return yaml.dump([json.loads(compact(item))], Dumper=KubectlDumper)


def stored(item: Object) -> Object:
    del big.stored(item)["metadata"]["managedFields"]
    return item


def items(nodes: int, pending: list[Object], render: Render) -> Iterator[str]:
    yield from (render(stored(item)) for item in takewhile(lambda item: item["kind"] != "Service", big.objects(nodes)))
    status = next(item for item in big.objects(2) if item["kind"] == "Pod")["status"]
    for app in range(nodes * big.PODS_PER_NODE // big.REPLICAS):
        pod = stored(big.pod(app, "NAME-HERE", {1: "spread", 2: "affinity"}.get(app % 10, "plain")))
        named = {"name": f"app-{app}", "namespace": pod["metadata"]["namespace"]}
        labels = pod["metadata"]["labels"]
        service = {"apiVersion": "v1", "kind": "Service", "spec": {"selector": {"app": labels["app"]}}}
        replicas = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "spec": {"selector": {"matchLabels": labels}}}
        yield from (render(stored({**item, "metadata": dict(named)})) for item in (service, replicas))
        template = render({**pod, "spec": {**pod["spec"], "nodeName": "NODE-HERE"}, "status": status})
        uid = pod["metadata"]["uid"]
        for serial in range(app * big.REPLICAS, (app + 1) * big.REPLICAS):
            text = template.replace("NAME-HERE", f"app-{app}-{serial}").replace(uid, f"{uid[:24]}{serial:012x}")
            yield text.replace("NODE-HERE", f"node-{serial * 7919 % nodes}")
    yield from (render(stored(item)) for item in pending)


def write(path: Path, nodes: int, pending: list[Object], render: Render) -> Path:
    head, between, tail = '{"apiVersion":"v1","items":[\n', ",\n", '\n],"kind":"List"}\n'
    if render is as_kubectl_yaml:
        head, between, tail = "apiVersion: v1\nitems:\n", "", "kind: List\n"
    with path.open("w") as out:
        out.write(head)
        out.writelines((between if index else "") + text for index, text in enumerate(items(nodes, pending, render)))
        out.write(tail)
    return path
