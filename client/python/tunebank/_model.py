"""What callers pass and get. docs/model.md has the rules, which the server applies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tunebank._errors import TunebankError

_SIGNATURE_ESCAPES = {ord(mark): "\\" + mark for mark in "\\,()[]{}"}


def _signature_text(signature: Mapping[str, object]) -> str:
    return ",".join(
        name + "=" + str(value).translate(_SIGNATURE_ESCAPES)
        for name, value in sorted(signature.items())
    )


def _facts(toolchain: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in sorted(toolchain.items())]


@dataclass(frozen=True)
class Selector:
    """A key and an environment: what to look up, or where to store."""

    kernel: str
    signature: Mapping[str, object]
    arch: str
    producer: str = "custom"
    device: str = ""
    compute_units: int = 0
    toolchain: Mapping[str, str] = field(default_factory=dict)

    def key_fields(self) -> dict[str, str]:
        """As a v1.Key has them."""
        return {
            "producer": self.producer,
            "kernel": self.kernel,
            "signature": _signature_text(self.signature),
            "arch": self.arch,
        }

    def environment_fields(self) -> dict[str, Any]:
        """As a v1.Environment has them."""
        facts = _facts(self.toolchain)
        return {"device": self.device, "compute_units": self.compute_units, "facts": facts}

    def request_fields(self) -> dict[str, Any]:
        return {"key": self.key_fields(), "environment": self.environment_fields()}


@dataclass(frozen=True)
class Filter:
    """The entries that state all of this. What is left out matches everything."""

    kernel: str = ""
    signature: Mapping[str, object] = field(default_factory=dict)
    arch: str = ""
    producer: str = ""
    device: str = ""
    compute_units: int = 0
    toolchain: Mapping[str, str] = field(default_factory=dict)
    exact: bool = False  # Then they may have no further fields or facts.

    def fields(self) -> dict[str, Any]:
        """As a v1.EntryFilter has them."""
        return {
            "producer": self.producer,
            "kernel": self.kernel,
            "signature": _signature_text(self.signature),
            "arch": self.arch,
            "device": self.device,
            "compute_units": self.compute_units,
            "facts": _facts(self.toolchain),
            "exact": self.exact,
        }


def bundle_ref(text: str) -> dict[str, Any]:
    """NAME, NAME@VERSION or NAME@TAG, as a v1.BundleRef has it."""
    name, at, version = text.partition("@")
    if version[:1].isalpha():
        return {"name": name, "tag": version}
    if at and not (version.isdecimal() and 0 < int(version) < 2**32):
        raise TunebankError(f"{text!r} has no version; write NAME, NAME@1 or NAME@TAG")
    return {"name": name, "version": int(version or 0)}


@dataclass(frozen=True)
class Candidate:
    """A config that lost or, if it has a `failure`, that can never win."""

    config: bytes
    time_us: float = 0
    failure: str = ""


@dataclass(frozen=True)
class Measurement:
    """The result of one tuning run. A `log` becomes the entry's trace.

    With a `failure`, even the best config did not run, and it will not be served.
    """

    config: bytes
    time_us: float = 0
    candidates: Sequence[Candidate] = ()
    log: str = ""
    failure: str = ""
    # What the tuning cost. get_or_tune measures it, unless it is given.
    tuning_seconds: float = 0


@dataclass(frozen=True)
class Answer:
    """A hit, if `match` is "exact", "compatible" or "fallback"; else a "miss" or "ambiguous"."""

    match: str = "miss"
    config: bytes = b""
    time_us: float = 0
    unchecked: Sequence[str] = ()
    differences: Sequence[str] = ()
    # For a miss: "untuned", "hardware", "toolchain", "required", "ambiguous", "failed" or
    # "revoked".
    reason: str = ""
    # The server will not store these here, so a tuner should leave them out of its candidates.
    revoked_configs: Sequence[bytes] = ()
    # The configs that lost to this one. A plain lookup leaves them out.
    candidates: Sequence[Candidate] = ()

    @property
    def hit(self) -> bool:
        return bool(self.config)


class Alias(NamedTuple):
    """Inductor's own name for a result."""

    file_hash: str
    tuning_hash: str
