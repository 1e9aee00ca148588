"""The peer of a first answer: fetching the large cluster's lists, and doing nothing with them."""

from __future__ import annotations

import http.client
import re
import ssl
import time
import urllib.parse
import zlib
from concurrent.futures import ThreadPoolExecutor

from oracle.plane import Plane

# The lists that hold objects, with whynode's field selectors. It also asks for some that are empty here.
LISTS = {
    "/api/v1/nodes": "",
    "/api/v1/pods": "status.phase!=Succeeded",
    "/api/v1/namespaces": "",
    "/api/v1/services": "",
    "/apis/apps/v1/replicasets": "",
    "/apis/scheduling.k8s.io/v1/priorityclasses": "",
}
PAGE_SIZE = 2000
HEADERS = {"Authorization": "Bearer viewer", "Accept": "application/json", "Accept-Encoding": "gzip"}


def fetch(plane: Plane, path: str) -> int:
    """The bytes received. Only the start of a page is unpacked, since it names the next one."""
    context = ssl.create_default_context(cafile=plane.dir / "apiserver.crt")
    connection = http.client.HTTPSConnection("127.0.0.1", plane.port, context=context)
    start, size = {"resourceVersion": "0"}, 0
    while start:
        query = urllib.parse.urlencode({"fieldSelector": LISTS[path], "limit": PAGE_SIZE, **start})
        connection.request("GET", f"{path}?{query}", headers=HEADERS)
        reply = connection.getresponse()
        if reply.status != http.HTTPStatus.OK:
            raise RuntimeError(f"{path}: {reply.status} {reply.reason}")
        head = reply.read(1 << 14)
        size += len(head)
        while piece := reply.read(1 << 20):
            size += len(piece)
        if reply.getheader("Content-Encoding") == "gzip":
            head = zlib.decompressobj(wbits=31).decompress(head)
        following = re.search(rb'"continue":"([^"]+)"', head.partition(b'"items"')[0])
        start = {"continue": following[1].decode()} if following else {}
    connection.close()
    return size


def download(plane: Plane) -> tuple[float, int]:
    """Seconds and bytes, for all lists side by side."""
    started = time.monotonic()
    with ThreadPoolExecutor(len(LISTS)) as pool:
        size = sum(pool.map(lambda path: fetch(plane, path), LISTS))
    return time.monotonic() - started, size
