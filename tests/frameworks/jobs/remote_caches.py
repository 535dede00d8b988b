"""Uses PyTorch's remote graph cache and the Python client, and times what they cost together.

It gives redis-py a timeout of 1 s by default, as release 8 has one of 5 s.
"""

import json
import sys
import time

import redis
from torch._inductor.remote_cache import RemoteFxGraphCache

from_url = redis.Redis.from_url
redis.Redis.from_url = lambda url: from_url(url, socket_timeout=1, socket_connect_timeout=1)


def use_graphs():
    for number in range(5):
        RemoteFxGraphCache("fx-graph-v1").put(f"f{number}", {"data": "AAAA" * 1_000_000})
        hits.append(bool(RemoteFxGraphCache("fx-graph-v1").get(f"f{number}")))


def use_kernels():
    AutotuneCache.create({}, "kernel.py", "hash").read_best({}, [])


if "kernels" in sys.argv:
    import grpc  # noqa: F401
    from torch._inductor.codecache import torch_key
    from torch._inductor.runtime.autotune_cache import AutotuneCache

    torch_key()
hits = []
print("ready", file=sys.stderr, flush=True)
started = time.monotonic()
for word in sys.argv[1:]:
    {"graphs": use_graphs, "kernels": use_kernels}[word]()
print(json.dumps({"hits": sum(hits), "seconds": time.monotonic() - started}))
