"""Adds the results that a process used to a bundle."""

import base64
import itertools
import json
import os
import random
import time
from collections.abc import Iterable, Iterator
from typing import Any

from tunebank._errors import ConflictError, give_up
from tunebank._messages import messages
from tunebank._model import Selector
from tunebank._settings import Settings
from tunebank._transport import Transport

# The fields of one line of JSON Lines.
Row = dict[str, Any]

_FILE = "used.jsonl"
_RESULT_FIELDS = ("config", "config_base64", "time_us")
_ROWS_A_MESSAGE = 500
_TRANSFER_SECONDS = 60
_ATTEMPTS = 200
_VERSIONS_READ = 1000


def row_of(selector: Selector, config: bytes = b"", time_us: float = 0) -> Row:
    stated: Row = {
        "device": selector.device,
        "units": selector.compute_units,
        "toolchain": dict(selector.toolchain),
        "time_us": time_us,
    }
    try:
        stated["config"] = config.decode()
    except UnicodeDecodeError:
        stated["config_base64"] = base64.b64encode(config).decode()
    return selector.key_fields() | {name: value for name, value in stated.items() if value}


def entry_of(row: Row) -> str:
    """The row without its result, as a line."""
    return json.dumps({k: v for k, v in row.items() if k not in _RESULT_FIELDS}, sort_keys=True)


def _group_of(row: Row, line: int) -> Row:
    config = row["config"].encode() if "config" in row else base64.b64decode(row["config_base64"])
    measurement = {"config": config, "time_us": row.get("time_us"), "line": line}
    facts = [
        {"name": name, "value": value} for name, value in sorted(row.get("toolchain", {}).items())
    ]
    return {
        **{name: row[name] for name in ("producer", "kernel", "arch")},
        "environment": {
            "device": row.get("device"),
            "compute_units": row.get("units"),
            "facts": facts,
        },
        "rows": [{"signature": row["signature"], "measurement": measurement}],
    }


def _parts_of(rows: Iterable[Row]) -> Iterator[Row]:
    yield {"file": {"path": _FILE, "format": "jsonl"}}
    numbered = enumerate(sorted({entry_of(row): row for row in rows}.items()), 1)
    while some := list(itertools.islice(numbered, _ROWS_A_MESSAGE)):
        text = "".join(json.dumps(row, sort_keys=True) + "\n" for _, (_, row) in some)
        yield {"data": text.encode()}
        yield {"results": {"groups": [_group_of(row, line) for line, (_, row) in some]}}


def _latest(name: str, transport: Transport) -> tuple[int, list[Row]]:
    """A bundle's latest version, or 0, and the rows recorded in the last one that stands."""
    api = messages()
    request = api.ListBundlesRequest(name=name, page={"size": _VERSIONS_READ})
    versions = transport.call("ListBundles", request, api.ListBundlesResponse).bundles
    latest = versions[0].version if versions else 0
    standing = [each for each in versions if not (each.revoked_by or each.deleted_by)]
    if not standing:
        return latest, []
    ref = api.BundleRef(name=name, version=standing[0].version)
    replies = transport.download("PullBundle", ref, api.PullBundleResponse, _TRANSFER_SECONDS)
    parts = [reply.part for reply in replies]
    if [part.file.path or part.trace for part in parts if part.file.path or part.trace] != [_FILE]:
        give_up(f"the bundle {name} is not a recording, so nothing is recorded in it")
    lines = b"".join(part.data for part in parts).splitlines()
    # Revoked rows are in the file, but not among its results.
    groups = [group for part in parts for group in part.results.groups]
    kept = sorted(row.measurement.line for group in groups for row in group.rows)
    return latest, [json.loads(lines[number - 1]) for number in kept]


def record(rows: Iterable[Row], settings: Settings, transport: Transport) -> None:
    """Makes the bundle's next version: its rows so far, and these. They displace no winner.

    A job's processes end together, so each tries again until no other comes between.
    """
    api = messages()
    step = api.PushBundleRequest
    for attempt in range(1, _ATTEMPTS):
        version, earlier = _latest(settings.record, transport)
        options = {"id": os.urandom(8).hex(), "mode": "MODE_KEEP", "writer": settings.writer}
        header = {"name": settings.record, "options": options, "follows_version": version}
        parts = [step(part=part) for part in _parts_of([*earlier, *rows])]
        steps = [step(header=header), *parts, step(commit=True)]
        try:
            transport.upload("PushBundle", steps, api.PushBundleResponse, _TRANSFER_SECONDS)
            return
        except ConflictError:
            time.sleep(random.SystemRandom().uniform(0, 0.01 * attempt))
    give_up(f"other processes keep changing the bundle {settings.record}")
