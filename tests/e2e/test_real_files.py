"""Pushes whole collections of files, and checks every row against the files themselves.

The collections are the project's examples and, if TUNEBANK_CORPUS names it, a folder of real files.
"""

import itertools
import json
import os
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from harness import EXAMPLES, files_in
from reference_readers import read_rows

VERDICTS = ("added", "replaced", "unchanged", "outranked", "rejected")
# Each is a producer, and the files or folder that hold its results.
COLLECTIONS = [
    ("tunableop", EXAMPLES / "bundle" / "tunableop_results0.csv"),
    ("aiter", EXAMPLES / "bundle" / "a8w8_blockscale_tuned_gemm.csv"),
    ("vllm", EXAMPLES / "bundle" / "vllm"),
    ("sglang", EXAMPLES / "bundle" / "sglang"),
]
if corpus := os.environ.get("TUNEBANK_CORPUS"):
    COLLECTIONS += [
        ("tunableop", Path(corpus, "tunableop")),
        ("aiter", Path(corpus, "aiter_csv")),
        ("vllm", Path(corpus, "vllm")),
        ("sglang", Path(corpus, "sglang")),
    ]


def read_folder(folder, producer):
    return {name: read_rows(folder / name, producer) for name in files_in(folder)}


def winners_of(tables):
    entries = defaultdict(list)
    for row in itertools.chain(*tables.values()):
        entries[row.place].append(row)
    return {
        place: min(rows, key=lambda row: (row.time_us == 0, row.time_us, row.config))
        for place, rows in entries.items()
    }


def check_lookups(api, remote, winners):
    rows = list(winners.values())
    for start in range(0, len(rows), 5000):
        batch = rows[start : start + 5000]
        request = api.service.LookupRequest()
        for place in (row.place for row in batch):
            query = request.queries.add()
            query.keys.add(
                producer=place.producer,
                kernel=place.kernel,
                signature=place.signature,
                arch=place.arch,
            )
            query.environment.device = place.device
            query.environment.compute_units = place.units
            for name, value in place.facts:
                query.environment.facts.add(name=name, value=value)
        answers = remote.stub.Lookup(request, metadata=remote.auth).answers
        for row, answer in zip(batch, answers, strict=True):
            assert answer.match == api.model.MATCH_EXACT, row
            assert (answer.config.decode(), answer.time_us) == (row.config, row.time_us), row


@pytest.mark.parametrize(
    "producer, source",
    COLLECTIONS,
    ids=[f"{source.parent.name}-{producer}" for producer, source in COLLECTIONS],
)
def test_every_row_is_pushed_served_and_pulled(server, api, connect, tmp_path, producer, source):
    folder = source
    if source.is_file():
        folder = tmp_path / "in"
        folder.mkdir()
        shutil.copy(source, folder)
    tables = read_folder(folder, producer)
    lacking = [name for name, rows in tables.items() if any(not row.place.arch for row in rows)]
    tables = {name: rows for name, rows in tables.items() if name not in lacking}
    winners = winners_of(tables)
    rows = list(itertools.chain(*tables.values()))
    assert rows

    # Only the files that lack an arch are refused, each by name.
    push = ("push", folder, "--bundle", "all")
    if lacking:
        refusal = server.run(*push, status=2).stderr
        assert refusal.count("no arch") == refusal.count(str(folder)) == len(lacking)
        assert all(f"{folder / name}:" in refusal for name in lacking)
        assert server.json("stats")["entries"] == 0
    first = server.json(*push, "--skip-bad")
    assert len(first["skipped"]) == len(lacking)
    assert first["read"] == len(rows) == sum(first[verdict] for verdict in VERDICTS)
    assert first["added"] == len(winners) == server.json("stats")["entries"]
    assert first["outranked"] == sum(row.config != winners[row.place].config for row in rows)
    assert first["replaced"] == first["rejected"] == 0

    again = server.json(*push, "--skip-bad")
    assert (again["new_version"], again["added"], again["replaced"]) == (False, 0, 0)
    assert again["outranked"] == first["outranked"]
    check_lookups(api, connect(server), winners)

    server.run("pull", "all", "--out", tmp_path / "pulled")
    originals = {name: text for name, text in files_in(folder).items() if name in tables}
    assert files_in(tmp_path / "pulled") == originals

    # The exporter gives the loader the same tables, under the same names.
    server.run("pull", "all", "--format", producer, "--out", tmp_path / "exported")
    exported = read_folder(tmp_path / "exported", producer)
    assert sorted((Path(name).name, repr(rows)) for name, rows in exported.items()) == sorted(
        (Path(name).name, repr(rows)) for name, rows in tables.items()
    )

    # It can also write them from the rows alone.
    server.run("pull", "all", "--format", "jsonl", "--out", tmp_path / "all.jsonl")
    assert server.json("push", tmp_path / "all.jsonl", "--bundle", "rows")["replaced"] == 0
    server.run("pull", "rows", "--format", producer, "--out", tmp_path / "written")
    written = read_folder(tmp_path / "written", producer)
    assert sum(map(len, written.values())) == len(winners)
    for place, row in winners_of(written).items():
        if "moe" in place.kernel and producer == "aiter":
            zeros = dict.fromkeys(["xbf16", "flat", "run_1stage", "ksplit"], "0")
            assert zeros | json.loads(row.config) == zeros | json.loads(winners[place].config)
        else:
            assert row.config == winners[place].config
        assert row.time_us == pytest.approx(winners[place].time_us, rel=1e-9)

    # With --arch, nothing is refused.
    assert server.json(*push, "--arch", "gfx942")["files"] == len(tables) + len(lacking)
