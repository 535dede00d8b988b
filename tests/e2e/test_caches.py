"""The caches of Inductor, Triton and AITemplate, and AITER's Triton files, in and out."""

import hashlib
import json
import math
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import EXAMPLES, files_in

CORPUS = [Path(folder) for folder in [os.environ.get("TUNEBANK_CORPUS")] if folder]
HASH, TRITON_HASH = "a" * 64, "B" * 52
BEST_CONFIG = {
    "XBLOCK": 64,
    "num_warps": 4,
    "time_taken_ms": 2500,
    "triton_cache_hash": TRITON_HASH,
}
COMPILED = {
    "name": "triton_poi_add_0",
    "target": {"backend": "hip", "arch": "gfx1250", "warp_size": 32},
}
GEMM_TIMES = {
    "system": {"hash": HASH, "device": {"name": "NVIDIA H200"}},
    "cache": {
        "mm": {"[('cuda', 64, 8)]": {"high": {"slow": 2.0, "fast": 0.5, "broken": math.inf}}}
    },
}
RANGES = {"M_LEQ_16": {"BLOCK_SIZE_M": 16}, "any": {"BLOCK_SIZE_M": 128}}


def timing(block, milliseconds):
    return [{"kwargs": {"BLOCK": block}, "num_warps": 4, "num_stages": 2}, [milliseconds] * 3]


TUNING = {
    "key": [512, "torch.float16"],
    "configs_timings": [timing(32, 0.2), timing(64, 0.1), timing(999, math.inf)],
}


def write(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=1))
    return folder


def json_in(folder):
    return {name: json.loads(text) for name, text in files_in(folder).items()}


def exported(server, format, tmp_path):
    server.run("pull", "--format", format, "--out", tmp_path / "out")
    return json_in(tmp_path / "out")


def test_an_inductor_cache_folder(server, tmp_path):
    results = {f"bc/{HASH}.best_config": BEST_CONFIG, f"cache/{HASH}": GEMM_TIMES}
    cache = write(tmp_path / "in", results)
    assert "no arch" in server.run("push", cache, "--bundle", "b", status=2).stderr
    write(cache, {f"triton/0/{TRITON_HASH}/triton_poi_add_0.json": COMPILED})
    assert server.json("push", cache, "--bundle", "b")["added"] == 2

    gemm, kernel = server.json("ls")
    assert (gemm["kernel"], gemm["arch"], gemm["winner"]["time_us"]) == ("mm", "sm90", 500)
    assert (kernel["kernel"], kernel["arch"]) == ("triton_poi_add", "gfx1250")
    assert (kernel["winner"].get("time_us"), kernel["winner"]["tuning_seconds"]) == (None, 2.5)
    results[f"cache/{HASH}"] = GEMM_TIMES | {"system": {"hash": HASH}}
    assert exported(server, "inductor", tmp_path) == results


def test_a_triton_tuning_with_a_config_that_did_not_run(server, tmp_path):
    name = f"{TRITON_HASH}/matmul.autotune.json"
    server.run("push", write(tmp_path / "in", {name: TUNING}), "--bundle", "b", "--arch", "sm90")
    [entry] = server.json("ls", "--producer", "triton", "--kernel", "matmul")
    winner = entry["winner"]
    assert (json.loads(winner["config"])["BLOCK"], winner["time_us"]) == (64, 100)
    assert [each.get("outcome", "ok") for each in winner["candidates"]] == ["ok", "failed"]
    written = exported(server, "triton", tmp_path)[name]
    assert written["key"] == TUNING["key"]
    assert (
        sorted(written["configs_timings"], key=lambda pair: pair[0]["kwargs"]["BLOCK"])
        == TUNING["configs_timings"]
    )


def test_aiters_triton_files_in_both_layouts(server, tmp_path):
    files = {
        "gemm/gluon/gfx1250-GEMM-A16W16-N=128-K=7777.json": RANGES,
        "gfx950/triton/gemm/gemm_a8w8/DEFAULT.json": RANGES,
    }
    server.run("push", write(tmp_path / "in", files), "--bundle", "b")
    assert [(each["kernel"], each["signature"], each["arch"]) for each in server.json("ls")] == [
        ("GEMM-A16W16", "K=7777,N=128,backend=gluon", "gfx1250"),
        ("gemm_a8w8", "backend=triton", "gfx950"),
    ]
    written = exported(server, "aiter-triton", tmp_path)
    assert written == files
    # The loader takes the first range that fits.
    assert [list(each) for each in written.values()] == [list(RANGES)] * 2


@pytest.mark.parametrize(
    "name, content",
    [
        (f"{HASH}.best_config", BEST_CONFIG),
        ("gemms.json", GEMM_TIMES),
        ("matmul.autotune.json", TUNING),
        ("gfx950-GEMM.json", RANGES),
    ],
)
def test_json_as_editors_save_it_reads_the_same_and_other_layouts_are_refused(
    server, tmp_path, name, content
):
    file = write(tmp_path / "in", {name: content}) / name
    push = ("push", file, "--bundle", "b", "--arch", "sm90")
    server.run(*push)
    clean = file.read_bytes()
    file.write_bytes(b"\xef\xbb\xbf\r\n" + clean.replace(b"\n", b"\r\n\r\n"))
    assert server.json(*push)["unchanged"] == 1
    for bad in (clean[:-3], b"Results\n" + clean, b"[1]", clean + clean):
        file.write_bytes(bad)
        assert f"{name}:" in server.run(*push, status=2).stderr


def profiles_in(path):
    """Without the columns that each database fills in for itself."""
    own = ("id", "created_at")
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        database.row_factory = sqlite3.Row
        tables = database.execute("SELECT name FROM sqlite_master WHERE name LIKE 'cuda%'")
        return {
            frozenset({"table": table, **{k: row[k] for k in {*row.keys()} - {*own}}}.items())
            for [table] in tables.fetchall()
            for row in database.execute(f"SELECT * FROM {table}")
        }


@pytest.mark.parametrize("real", [None, *CORPUS])
def test_an_aitemplate_database(server, tmp_path, real):
    file = real / "generated" / "aitemplate_cuda.db" if real else tmp_path / "cuda.db"
    if not real:
        entry = "M == 128 && N == 7777"
        row = {
            "id": 1,
            "exec_entry": entry,
            "exec_entry_sha1": hashlib.sha1(entry.encode()).hexdigest(),
        }
        row |= {
            "dtype_a": 14,
            "op_type": "gemm_rcr",
            "pshape": "",
            "device": "80",
            "algo": "tile_a",
        }
        row |= {"workspace": 0, "split_k": 2, "duration": -1, "template_ver": 290}
        with closing(sqlite3.connect(file)) as database, database:
            database.execute(f"CREATE TABLE cuda_gemm_3 ({', '.join(row)})")
            database.execute(f"INSERT INTO cuda_gemm_3 VALUES (:{', :'.join(row)})", row)
    profiles = profiles_in(file)
    assert server.json("push", file, "--bundle", "b")["added"] == len(profiles) > 0
    server.run("pull", "--format", "aitemplate", "--out", tmp_path / "out")
    assert profiles_in(tmp_path / "out" / "cuda.db") == profiles

    (tmp_path / "cut.db").write_bytes(file.read_bytes()[:5000])
    assert "cut.db" in server.run("push", tmp_path / "cut.db", "--bundle", "b", status=2).stderr


@pytest.mark.parametrize("corpus", [None, *CORPUS])
def test_the_winners_of_one_device_make_the_files_that_vllm_loads(server, tmp_path, corpus):
    folder = corpus / "vllm" if corpus else EXAMPLES / "bundle" / "vllm"
    server.push_examples() if not corpus else server.run(
        "push", folder, "--bundle", "b", "--skip-bad"
    )
    server.run("pull", "--format", "vllm", "--device", "NVIDIA H200", "--out", tmp_path / "out")

    def rows(content):
        return {size: config for size, config in content.items() if size.isdigit()}

    wanted = {
        Path(name).name: rows(content)
        for name, content in json_in(folder).items()
        if "device_name=NVIDIA_H200" in Path(name).stem.split(",")
    }
    assert {name: rows(each) for name, each in json_in(tmp_path / "out").items()} == wanted != {}


def check_real_files(server, tmp_path, corpus):
    folder = corpus / "aiter_triton_json"
    assert server.json("push", folder, "--bundle", "aiter")["added"] == len(files_in(folder))
    assert exported(server, "aiter-triton", tmp_path) == json_in(folder)
    assert len(server.json("ls", "--arch", "gfx1250")) == sum(
        "gfx1250" in name for name in files_in(folder)
    )

    others = [*corpus.rglob("*.best_config"), *corpus.rglob("inductor_select_algorithm_cache.json")]
    assert server.json("push", *others, "--bundle", "inductor", "--arch", "sm90")["added"] == len(
        others
    )
    for file in corpus.rglob("*.autotune.json"):
        server.run("push", file, "--bundle", "triton", "--arch", "sm90")
        config, [time, *_] = min(
            json.loads(file.read_text())["configs_timings"], key=lambda pair: pair[1]
        )
        [entry] = server.json("ls", "--kernel", file.name.removesuffix(".autotune.json"))
        assert json.loads(entry["winner"]["config"]).items() >= config["kwargs"].items()
        assert entry["winner"]["time_us"] == pytest.approx(time * 1000)


if CORPUS:
    test_real_files = pytest.mark.parametrize("corpus", CORPUS)(check_real_files)


@pytest.mark.parametrize("producer", ["inductor", "triton"])
def test_results_that_have_no_place_in_a_cache_do_not_compete_for_one(server, tmp_path, producer):
    devices = ("NVIDIA H100 80GB HBM3", "NVIDIA H200")
    server.push_rows("b", [{"producer": producer, "device": d, "config": d} for d in devices])
    done = server.run("pull", "--format", producer, "--out", tmp_path / "out", status=2)
    assert "nothing to write" in done.stderr
