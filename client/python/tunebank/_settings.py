import fnmatch
import json
import os
import socket
from dataclasses import dataclass, field
from pathlib import Path

from tunebank._errors import warn_once

_JOB_VARIABLES = ("TUNEBANK_JOB", "CI_JOB_NAME", "GITHUB_JOB", "SLURM_JOB_NAME")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _number(name: str, default: float, most: float) -> float:
    try:
        number = float(_variable(name) or default)
    except ValueError:
        number = -1
    if number == default or 0 < number <= most:
        return number
    warn_once(f"{name} is not a number up to {most}, so it is taken as {default}")
    return default


def _local_server() -> tuple[str, str]:
    """The URL and token of the server on the default data folder, or two empty strings."""
    base = _variable("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    folder = Path(_variable("TUNEBANK_DATA") or Path(base, "tunebank"))
    try:
        announced = json.loads((folder / "connection.json").read_bytes())
        scheme = "grpcs://" if announced.get("tls") else "grpc://"
        return scheme + announced["grpc"], announced["token"]
    except (OSError, ValueError, LookupError, TypeError):
        return "", ""


@dataclass(frozen=True)
class Settings:
    """docs/pytorch.md describes each, under its variable's name. Times are in seconds."""

    url: str = ""
    token: str = field(default="", repr=False)
    namespace: str = ""
    writer: str = ""
    job: str = ""
    bundle: str = ""
    record: str = ""
    require_hit: bool = False
    suggest: int = 0
    timeout: float = 1
    # How long get_or_tune waits for another client's tuning.
    patience: float = 120
    # How long a server is left alone that answers probes but keeps failing real calls. Doubles
    # with each further failure, up to 16 times this.
    pause: float = 30
    tls_ca: str = ""
    tls_cert: str = ""
    tls_key: str = ""
    # The kernels that the plug-ins leave alone, as shell patterns.
    exclude: tuple[str, ...] = ()

    def excludes(self, kernel: str) -> bool:
        return any(fnmatch.fnmatchcase(kernel, pattern) for pattern in self.exclude)

    @classmethod
    def from_environment(cls) -> "Settings":
        url, token = _variable("TUNEBANK_URL"), _variable("TUNEBANK_TOKEN")
        if not (url and token):
            local_url, local_token = _local_server()
            url = url or local_url
            # The local server's token goes to no other.
            token = token or (local_token if url == local_url else "")
        user_at_host = f"{_variable('USER')}@{socket.gethostname()}".lstrip("@")
        return cls(
            url=url,
            token=token,
            namespace=_variable("TUNEBANK_NAMESPACE"),
            writer=_variable("TUNEBANK_WRITER") or user_at_host,
            job=next(filter(None, map(_variable, _JOB_VARIABLES)), ""),
            bundle=_variable("TUNEBANK_BUNDLE"),
            record=_variable("TUNEBANK_RECORD"),
            require_hit=_variable("TUNEBANK_REQUIRE_HIT") not in ("", "0"),
            suggest=int(_number("TUNEBANK_SUGGEST", 0, 100)),
            timeout=_number("TUNEBANK_TIMEOUT", cls.timeout, 3600),
            tls_ca=_variable("TUNEBANK_TLS_CA"),
            tls_cert=_variable("TUNEBANK_TLS_CERT"),
            tls_key=_variable("TUNEBANK_TLS_KEY"),
            exclude=tuple(_variable("TUNEBANK_EXCLUDE").replace(",", " ").split()),
        )
