"""Loads a graph of COUNT kernels through Inductor's real autotune cache classes.

usage: many_kernels.py COUNT [OPTION...]

It needs no Triton. What it times starts after PyTorch is imported and the kernels' files are
written, and includes importing gRPC, but not redis, which Inductor imports anyway.

  fix-bundle   works around the bundled cache's wrong folder
  named        stores each miss as the plug-in does at a launch
  install      imports and attaches the plug-in within the timing
  count-calls  reports the plug-in's calls to the server
"""

import hashlib
import json
import os
import sys
import time
from types import SimpleNamespace

from torch._guards import CompileContext, CompileId, compile_context
from torch._inductor import codecache, remote_cache
from torch._inductor.runtime import autotune_cache, triton_heuristics

KERNEL = """
import triton
import triton.language as tl

@triton_heuristics.pointwise(
    size_hints={{'x': {size}}},
    filename=__file__,
    triton_meta={{'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, \
cc=90, major=9)}},
    inductor_meta={{'kernel_name': '{name}'}},
)
@triton.jit
def {name}(in_ptr0, out_ptr0, xnumel, XBLOCK: tl.constexpr):
{body}
"""


if "fix-bundle" in sys.argv:

    class AlsoWhereBundlesUnpack(remote_cache.LocalCacheBackend):
        def _get(self, key):
            unpacked = codecache.get_path(*os.path.basename(key).split("."))[2]
            return super()._get(key) or super()._get(unpacked)

    remote_cache.LocalAutotuneCache.backend_override_cls = AlsoWhereBundlesUnpack

graph, sources = "", {}
for number in range(int(sys.argv[1])):
    name = f"triton_poi_fused_add_{number}"
    # About 3 KB, as real ones are.
    body = "".join(
        f"    tmp{line} = tl.load(in_ptr0 + {number}) + tmp{line - 1}\n" for line in range(60)
    )
    source = KERNEL.format(name=name, size=1 << number % 20, body=body)
    graph += f"{name} = async_compile.triton('{name}', '''{source}''', device_str='cuda')\n"
    sources[codecache.write(source, "py")[1]] = source
meta = autotune_cache.inductor_meta_from_config() | {"backend_hash": hashlib.sha256().hexdigest()}
codecache.torch_key()

hits, missed, calls = 0, [], []
if "count-calls" in sys.argv:
    from tunebank._transport import Transport

    attempt = Transport._attempt
    Transport._attempt = lambda *args: calls.append(args[2]) or attempt(*args)

started = time.perf_counter()
if "install" in sys.argv:
    import tunebank.plugins

    tunebank.plugins.install()
with compile_context(CompileContext(CompileId(frame_id=0, frame_compile_id=0))):
    autotune_cache.AutotuneCacheBundler.begin_compile(meta, code=graph)
    for number, (path, source) in enumerate(sources.items()):
        configs = [
            SimpleNamespace(kwargs={"XBLOCK": x}, num_warps=4, num_stages=1)
            for x in (256, 512, 1024)
        ]
        cache = autotune_cache.AutotuneCache.create(
            meta, path, triton_heuristics.hash_configs(configs)
        )
        winner = configs[number % 3]
        if best := cache.read_best(meta, configs):
            assert best is winner
            hits += 1
        elif "named" in sys.argv:
            from tunebank.plugins import _inductor_configs, _inductor_kernels

            value = _inductor_configs.encode(cache.configs_hash, winner, 10**8, False, "A" * 52)
            missed.append((_inductor_kernels.selector_of(source), value))
        else:
            cache.save(winner, 10**8, triton_cache_hash="A" * 52)
    autotune_cache.AutotuneCacheBundler.end_compile()
seconds = time.perf_counter() - started

if "named" in sys.argv:
    import tunebank

    client = tunebank.Client()
    for selector, value in missed:
        client.put(selector, tunebank.Measurement(value))
print(json.dumps({"hits": hits, "calls": calls, "seconds": seconds}))
