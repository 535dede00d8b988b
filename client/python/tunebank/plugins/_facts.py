"""What the plug-ins can tell about this machine, and how they write it."""

import functools
import hashlib
import json
import math
import platform
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tunebank._model import Candidate, Measurement


class Hardware(NamedTuple):
    arch: str = ""
    device: str = ""
    compute_units: int = 0


def arch_of(target: object) -> str:
    """From Triton's or Inductor's 90 or "gfx942:xnack-". Empty for another vendor's."""
    name = str(target).partition(":")[0]
    return f"sm{name}" if name.isdecimal() else name if name.startswith("gfx") else ""


@functools.cache
def gpu(index: int | None) -> Hardware:
    """As far as PyTorch knows it."""
    try:
        torch = sys.modules["torch"]
        found = torch.cuda.get_device_properties(index)
        target = found.gcnArchName if torch.version.hip else f"{found.major}{found.minor}"
    except (LookupError, AssertionError, RuntimeError):
        return Hardware()
    # This name stands for many products, so the server drops it.
    name = "" if found.name == "AMD Radeon Graphics" else found.name
    return Hardware(arch_of(target), name, found.multi_processor_count)


def drain_gpu() -> bool:
    """Waits for queued work, as a benchmark would. False while a CUDA graph is being captured.

    That work may need another rank, so it must be over before a lease is held.
    """
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        if torch.cuda.is_current_stream_capturing():
            return False
        torch.cuda.synchronize()
    return True


def cpu() -> Hardware:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.partition(":")[2] for line in lines if line.startswith("model name")), "")
    threads = sys.modules["torch"].get_num_threads()
    return Hardware(platform.machine(), " ".join(name.split()), threads)


def versions(*packages: str) -> dict[str, str]:
    """Of those that have been imported."""
    return {name: str(sys.modules[name].__version__) for name in packages if name in sys.modules}


def short_hash(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:24]


def compact_json(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=str).encode()


def measurement_of(
    title: str, config: bytes, winner: bytes, results: Mapping[bytes, float | str]
) -> Measurement:
    """`results` has each candidate's milliseconds, or why it failed; `winner` is one of them."""
    candidates = sorted(
        (
            Candidate(name, result * 1000)
            if not isinstance(result, str) and math.isfinite(result)
            else Candidate(
                name, failure=result[:2000] if isinstance(result, str) else "it did not run"
            )
            for name, result in results.items()
        ),
        key=lambda each: (bool(each.failure), each.time_us),
    )
    lines = [
        f"{'winner' if each.config == winner else '':6}  {each.config.decode()}  "
        + (f"failed: {each.failure}" if each.failure else f"{each.time_us:.6g} us")
        for each in candidates
    ]
    return Measurement(
        config,
        next((each.time_us for each in candidates if each.config == winner), 0),
        [each for each in candidates if each.config != winner],
        "\n".join([title, *lines, ""]) if lines else "",
    )
