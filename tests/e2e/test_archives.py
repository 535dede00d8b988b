"""Archives and .tunebundle files, in and out."""

import gzip
import io
import random
import shutil
import signal
import tarfile
import zipfile

import pytest
from harness import EXAMPLES, Server, files_in

ROW = b'{"kernel": "k", "signature": "M=1", "arch": "sm90", "config": "c"}\n'


def write_tar(path, name, **attributes):
    with tarfile.open(path, "w") as archive:
        member = tarfile.TarInfo(name)
        member.size = 0 if attributes else len(ROW)
        for attribute, value in attributes.items():
            setattr(member, attribute, value)
        archive.addfile(member, io.BytesIO(ROW))


@pytest.mark.parametrize("kind", ["tar", "gztar", "xztar", "zip"])
def test_an_archive_is_pushed_as_its_folder_would_be(server, tmp_path, kind):
    server.run("push", EXAMPLES / "bundle", "--bundle", "b")
    archive = shutil.make_archive(tmp_path / "results", kind, EXAMPLES / "bundle")
    assert server.json("push", archive, "--bundle", "b")["new_version"] is False

    with open(archive, "r+b") as file:
        file.truncate(500)
    assert "results." in server.run("push", archive, "--bundle", "cut", status=2).stderr


def test_a_tar_file_that_is_cut_between_members_is_refused(server, tmp_path):
    write_tar(tmp_path / "cut.tar", "a.jsonl")
    with open(tmp_path / "cut.tar", "r+b") as file:
        file.truncate(1024)
    push = ("push", tmp_path / "cut.tar", "--bundle", "b")
    assert "truncated" in server.run(*push, status=2).stderr


def test_a_compressed_file_is_pushed_under_its_plain_name(server, tmp_path):
    (tmp_path / "rows.jsonl.gz").write_bytes(gzip.compress(ROW))
    server.run("push", tmp_path / "rows.jsonl.gz", "--bundle", "b")
    server.run("pull", "b", "--out", tmp_path / "out")
    assert files_in(tmp_path / "out") == {"rows.jsonl": ROW}


def test_no_member_leaves_its_folder(server, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    escaped = tmp_path / "escaped.jsonl"
    write_tar(tmp_path / "up.tar", "../" * 20 + str(escaped)[1:])
    write_tar(tmp_path / "absolute.tar", str(escaped))
    write_tar(tmp_path / "link.tar", "a.jsonl", type=tarfile.SYMTYPE, linkname=str(escaped))
    write_tar(tmp_path / "hard.tar", "a.jsonl", type=tarfile.LNKTYPE, linkname="../b.jsonl")
    with zipfile.ZipFile(tmp_path / "up.zip", "w") as archive:
        archive.writestr("a/../../../escaped.jsonl", ROW)
    for archive in [*tmp_path.glob("*.tar"), tmp_path / "up.zip"]:
        push = ("push", archive, "--bundle", "b")
        assert archive.name in server.run(*push, env={"TMPDIR": str(scratch)}, status=2).stderr
    assert (escaped.exists(), list(scratch.iterdir())) == (False, [])


def test_no_stored_name_leaves_the_output_folder(server, tmp_path):
    hostile = [
        {"producer": "inductor", "signature": "best_config=a,folder=..", "config": "{}"},
        {"producer": "triton", "signature": "key=[1],cache=../..", "config": "{}"},
        {
            "producer": "aiter-triton",
            "kernel": "../../a",
            "signature": "backend=triton",
            "config": "{}",
        },
        {
            "producer": "vllm",
            "kernel": "fused_moe",
            "signature": "E=1,N=1,M=1",
            "device": "../../a",
            "config": "{}",
        },
    ]
    server.push_rows("b", hostile)
    out = tmp_path / "deep" / "down" / "out"
    out.parent.mkdir(parents=True)
    for row in hostile:
        server.spawn("pull", "--format", row["producer"], "--out", out).communicate()
    assert all(name.startswith("down/out/") for name in files_in(tmp_path / "deep"))


def test_a_bundle_file_crosses_an_air_gap_with_its_traces(server, tmp_path):
    server.push_examples()
    file = tmp_path / "example.tunebundle"
    server.run("pull", "example", "--format", "tunebundle", "--out", file)
    here, winners = server.json("show", "example"), server.winners()
    server.stop()

    assert server.json("show", file)["digest"] == here["digest"]
    server.run("pull", file, "--traces", "--out", tmp_path / "out")
    trace = {"traces/1-tuning.log": (EXAMPLES / "tuning.log").read_bytes()}
    assert files_in(tmp_path / "out") == files_in(EXAMPLES / "bundle") | trace

    (tmp_path / "far").mkdir()
    far = Server(tmp_path / "far")
    try:
        whole, generator = file.read_bytes(), random.Random(5)
        for place in generator.sample(range(len(whole)), 10):
            flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
            for damaged in (flipped, whole[:place]):
                (tmp_path / "bad.tunebundle").write_bytes(damaged)
                for command in (["push"], ["show"], ["pull", "--out", tmp_path / "none"]):
                    far.run(*command, tmp_path / "bad.tunebundle", status=2)
        assert not any(far.json("stats").values())
        assert not (tmp_path / "none").exists()

        far.run("push", file)
        assert (far.json("show", "example")["digest"], far.winners()) == (here["digest"], winners)
    finally:
        far.stop(signal.SIGKILL)
