"""The Triton kernels of workloads.py, without their autotuners."""

import triton
import triton.language as tl


@triton.jit
def scores(queries, keys, out, n, HEAD: tl.constexpr, BLOCK: tl.constexpr):
    """The products of `n` queries with 16 keys. Its shared memory grows with HEAD and BLOCK."""
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    features, columns = tl.arange(0, HEAD), tl.arange(0, 16)[None, :]
    left = tl.load(queries + rows * HEAD + features[None, :], mask=rows < n, other=0.0)
    right = tl.load(keys + columns * HEAD + features[:, None])
    tl.store(out + rows * 16 + columns, tl.dot(left, right), mask=rows < n)


@triton.jit
def double(source, target, n, BLOCK: tl.constexpr, EVEN: tl.constexpr = False):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if EVEN:
        tl.store(target + i, 2 * tl.load(source + i))
    else:
        tl.store(target + i, 2 * tl.load(source + i, mask=i < n), mask=i < n)
