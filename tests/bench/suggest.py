"""Scores `suggest` on real tuning files, by holding rows out of a real server."""

import argparse
import json
import random
import tempfile
import uuid
import zlib
from collections import defaultdict
from pathlib import Path

import tunebank
from harness import Server

# The fields of a config that a suggestion must get right.
SUBJECTS = {
    ("vllm", "fused_moe"): ("BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K"),
    ("aiter", "bf16_tuned_gemm"): ("libtype", "kernelName"),
}
WEIGHT_FIELDS = ("E", "K", "N")


def signature_of(entry):
    return dict(field.split("=") for field in entry["signature"].split(","))


def weight_shape(entry):
    """Each of these gives the arguments of a Filter for an entry's group."""
    return {"signature": {k: v for k, v in signature_of(entry).items() if k in WEIGHT_FIELDS}}


def hardware(entry):
    device, units = entry.get("device", ""), entry.get("units", 0)
    return {"arch": entry["arch"], "device": device, "compute_units": units}


def shape_on_hardware(entry):
    return weight_shape(entry) | hardware(entry)


def chose_the_parameters(entry):
    """True for one half of the weight shapes."""
    return zlib.crc32(str(list(weight_shape(entry)["signature"].values())).encode()) % 2 == 0


def is_unseen(entry):
    return not chose_the_parameters(entry)


def is_gfx1250(entry):
    return entry["arch"] == "gfx1250"


def count_found(server, entries, held_out, scored, fields):
    """Takes `held_out` from the store for a while, and counts the winners that are suggested."""
    client, admin = tunebank.Client(server.settings()), tunebank.Admin(server.settings())
    admin.delete(held_out, many=True)

    def core(config):
        return [json.loads(config).get(field) for field in fields]

    found = 0
    for entry in scored:
        selector = tunebank.Selector(
            entry["kernel"], signature_of(entry), producer=entry["producer"], **hardware(entry)
        )
        offered = [core(each.config) for each in client.suggest(selector, 8)]
        found += core(entry["winner"]["config"]) in offered
    put_back = [
        {k: v for k, v in entry.items() if k != "winner"} | {"config": entry["winner"]["config"]}
        for entry in entries
    ]
    assert server.push_rows(f"held-out-{uuid.uuid4().hex}", put_back)["added"] == len(entries)
    return found


def score(server, entries, group_of, is_scored, fields, rows):
    """The share of a sample of `rows` that is found, each with all of its group held out."""
    eligible = list(filter(is_scored, entries))
    groups, members = defaultdict(list), defaultdict(list)
    for entry in random.Random(0).sample(eligible, min(rows, len(eligible))):
        groups[str(group_of(entry))].append(entry)
    for entry in entries:
        members[str(group_of(entry))].append(entry)
    found = 0
    for group, scored in groups.items():
        first = scored[0]
        where = tunebank.Filter(first["kernel"], producer=first["producer"], **group_of(first))
        found += count_found(server, members[group], where, scored, fields)
    return found, min(rows, len(eligible))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", help="vLLM's and AITER's files, or folders of them")
    parser.add_argument("--rows", type=int, default=3000, help="the most to sample for a figure")
    flags = parser.parse_args()
    trials = {
        "a weight shape": (weight_shape, is_unseen),
        "a weight shape, in the half that chose the parameters": (
            weight_shape,
            chose_the_parameters,
        ),
        "a weight shape on its own device only": (shape_on_hardware, is_unseen),
        "a whole device": (hardware, is_unseen),
        "a weight shape, for gfx1250": (weight_shape, is_gfx1250),
        "a whole device, for gfx1250": (hardware, is_gfx1250),
    }
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        try:
            server.run("push", *flags.paths, "--bundle", "files", "--skip-bad")
            for (producer, kernel), fields in SUBJECTS.items():
                entries = server.json("ls", "--producer", producer, "--kernel", kernel)
                for name, trial in trials.items():
                    found, rows = score(server, entries, *trial, fields, flags.rows)
                    if rows:
                        print(
                            f"{producer} {kernel}, without {name}: {found / rows:.1%} of {rows}",
                            flush=True,
                        )
        finally:
            server.stop()


if __name__ == "__main__":
    main()
