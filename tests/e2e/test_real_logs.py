"""Logs that real tools wrote, against readings of their text that share no code with ours."""

import gzip
import json
import os
import re
from pathlib import Path

import pytest

CORPUS = Path(os.environ.get("TUNEBANK_CORPUS", "/absent"))

# By folder: a field, and an expression for its value. Each line that matches must have that field.
VALUES = {
    "aitemplate": {
        "kernel": r"(?:Profile:|result for) (\w+)",
        "algo": r"cache: \('(\w+)",
        "K": r"K == (\d+)",
    },
    "amd_fault": {
        "address": r"(?:address|addr:) (0x\w+)",
        "reason": r"[Rr]eason ?: ?([^.]+)",
        "kernel": r"kernel: (.*)\]",
    },
    "amd_log": {
        "file": r"^:\d:(\S+)",
        "file_line": r"^:\d:\S+ *:(\d+)",
        "pid": r"(?:\[pid:| us: )(\d+)(?: +tid|: \[)",
        "kernel": r"ShaderName : (.*)",
        "code": r"(?:code|status): (0x\w+)",
        "group_seg_size": r"group_seg_size=(\d+)",
    },
    "amdgpu_resource_usage": {
        "kernel": r"(?:Name: |\) in ')(\w+)",
        "vgprs": r" VGPRs: (\d+)",
        "sgprs": r"SGPRs: (\d+)",
        "vgpr_spills": r"VGPRs Spill: (\d+)",
        "occupancy": r"SIMD\]: (\d+)",
        "lds_bytes": r"block\]: (\d+)",
        "limit": r"limit \((\d+)",
    },
    "cutlass_trace": {
        "file": r"^(\S+):\d+  ",
        "file_line": r"^\S+:(\d+)  ",
        "K": r",(\d+)\}",
        "status": r"returning (kError\w+)",
        "error": r"returned error (.*)",
    },
    "hsakmt": {
        "function": r"^\[(\w+)",
        "address": r"(?:address|pointer|numa mem) (0x\w+)",
        "node": r"node(?:_id)? (\d+)",
    },
    "inductor_autotune": {
        "kernel": r"^AUTOTUNE (\w+)",
        "time_ms": r"([\d.]+) ms",
        "BLOCK_M": r"%.*BLOCK_M=(\d+)",
        "required": r"Required: (\d+)",
        "seconds": r"takes ([\d.]+)",
    },
    "nvfuser": {
        "val": r"^ *(?:\d+\) )?(T\d+)_",
        "method": r"::(\w+)\(",
        "BlockDim.x": r"BlockDim.x = (\d+)",
        "registers": r"registers: (\d+)",
        "scheduler": r"^===== (\w+)",
    },
    "ptxas": {
        "kernel": r"function '(\w+)'",
        "arch": r"for '(sm\w+)'",
        "registers": r"Used (\d+)",
        "spill_store_bytes": r"(\d+) bytes spill stores",
        "shared_bytes": r"(\d+) bytes smem",
    },
    "torch_trace": {
        "file": r"^V.*? (\S+):\d+\]",
        "type": r'^V[^{]*\{"(\w+)"',
        "fail_type": r'^V.*"fail_type": "(\w+)"',
    },
    "triton_autotune": {
        "kernel": r"(?:function|Autotuning kernel) (\w+)",
        "num_warps": r"num_warps: (\d+)",
        "seconds": r"after ([\d.]+)s",
    },
    "tritonparse": {"type": r'^\{"event_type":"(\w+)"', "kernel": r'"name":"(\w+_kernel)"'},
}


def agrees(actual, text):
    if isinstance(actual, list):
        return text in actual
    return actual == (float(text) if isinstance(actual, int | float) else text)


def check(server, path, patterns):
    """Returns the fields that were checked."""
    trace = server.json("trace", "add", path)
    assert trace["masked_secrets"] == 0
    assert server.run("trace", "cat", trace["id"], text=False).stdout == path.read_bytes()
    events = server.json("trace", "cat", trace["id"], "--events")
    checked = set()
    for line, event in zip(path.read_text().splitlines(), events, strict=True):
        for name, pattern in patterns.items():
            if found := re.search(pattern, line):
                actual = event.get(name, event.get("fields", {}).get(name))
                assert agrees(actual, found[1]), (
                    path.name,
                    name,
                    line[:200],
                    json.dumps(event)[:500],
                )
                checked.add(name)
    assert checked, f"nothing in {path.name} was checked"
    # What an upload finds by skimming is what a reading of every line finds.
    kinds = [kind for event in events for kind in event.get("findings", [])]
    assert trace["finding_counts"] == {kind: kinds.count(kind) for kind in kinds}
    return checked


@pytest.mark.skipif(not (CORPUS / "logs").is_dir(), reason="TUNEBANK_CORPUS has no logs")
@pytest.mark.parametrize("kind", VALUES)
def test_each_sample_is_read_as_its_text_says(server, tmp_path, kind):
    assert {folder.name for folder in (CORPUS / "logs").iterdir() if folder.is_dir()} == set(VALUES)
    checked = set()
    for path in sorted((CORPUS / "logs" / kind).iterdir()):
        if path.suffix == ".gz":
            (tmp_path / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
            path = tmp_path / path.stem
        checked |= check(server, path, VALUES[kind])
    assert checked == set(VALUES[kind])
