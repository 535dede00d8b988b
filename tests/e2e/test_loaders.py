"""Files that users have are read, and what is pulled is where and how the loaders want it."""

import csv
import json

import pytest
from harness import files_in

MOE = "gfx,cu_num,token,model_dim,inter_dim,expert,topk,kernelName1,us,run_1stage"
TILES = '{"1": {"BLOCK_SIZE_M": 16}}'


@pytest.fixture
def push(server, tmp_path):
    def push_file(name, text, *flags, bundle="b", **options):
        file = tmp_path / "in" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return server.json("push", file, "--bundle", bundle, *flags, **options)

    return push_file


def table_in(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def test_a_merged_moe_table_has_a_number_where_the_loader_wants_one(server, push, tmp_path):
    push("old_tuned_fmoe.csv", f"{MOE}\ngfx950,256,1,64,64,8,2,k,5,1\n", bundle="old")
    push("new_tuned_fmoe.csv", f"{MOE},xbf16,flat\ngfx950,256,2,64,64,8,2,k,5,1,1.0,0.0\n")
    server.run("pull", "--format", "aiter", "--out", tmp_path / "out")
    rows = table_in(tmp_path / "out" / "tuned_fmoe.csv")
    assert sorted((row["xbf16"], row["flat"]) for row in rows) == [("0", "0"), ("1", "0")]


def test_a_library_index_is_served_only_to_its_build(server, push, tmp_path):
    table = "gfx,cu_num,M,N,K,libtype,solidx,us\n"
    table += "gfx950,256,1,64,64,hipblaslt,7,5\ngfx950,256,2,64,64,asm,1,5\n"
    assert "--toolchain" in push("bf16_tuned_gemm.csv", table)["notes"][0]
    ours, other = (("--toolchain", f"HIPBLASLT_VERSION={each}") for each in (1, 2))
    assert push("bf16_tuned_gemm.csv", table, *ours)["notes"] == []
    get = ["get", "--producer", "aiter", "--kernel", "bf16_tuned_gemm", "--arch", "gfx950"]
    server.run(*get, "--signature", "M=1,N=64,K=64", *ours)
    server.run(*get, "--signature", "M=1,N=64,K=64", *other, status=1)
    pull = ["pull", "--format", "aiter", "--out", tmp_path / "table.csv"]
    assert "requires" in server.run(*pull, status=2).stderr
    for build, libraries in ((ours, ["hipblaslt", "asm"]), (other, ["asm"])):
        server.run(*pull, *build)
        assert [row["libtype"] for row in table_in(tmp_path / "table.csv")] == libraries


def test_a_family_that_is_not_listed_goes_in_and_out(server, push, tmp_path):
    table = "gfx,cu_num,M,headDim,causal,kernelId,aTile,us\n"
    table += "gfx950,256,1,64,True,2,16,5\ngfx950,256,1,64,False,3,32,6\n"
    assert push("a3w3_tuned_attention.csv", table)["added"] == 2
    assert server.json("ls")[0]["signature"] == "M=1,causal=False,headDim=64"
    server.run("pull", "--format", "aiter", "--out", tmp_path / "out")
    pulled = tmp_path / "out" / "a3w3_tuned_attention.csv"
    assert table_in(pulled) == table_in(tmp_path / "in" / pulled.name)
    assert server.json("push", pulled, "--bundle", "again")["unchanged"] == 2


def test_tunableop_on_cuda_and_with_blas_parameters(server, push):
    text = "Validator,PT_VERSION,2.14.0\nValidator,CUDA_DEVICE,8.9:NVIDIA L4\n"
    text += "GemmTunableOp_Half_NN,nn_8_8_8,Default,0.5,BLAS_PARAMS: - { M: 8, N: 8 }\n"
    push("tunableop_results0.csv", text, "--arch", "sm90")
    [entry] = server.json("ls")
    assert (entry["arch"], entry["device"]) == ("sm89", "NVIDIA L4")
    assert entry["winner"]["time_us"] == 500


@pytest.mark.parametrize(
    ("device", "flags", "arch"),
    [
        ("NVIDIA_A40", [], "sm86"),
        ("Tesla_V100-PCIE-32GB", [], "sm70"),
        ("NVIDIA_GeForce_RTX_4090_D", [], "sm89"),
        ("NVIDIA_RTX_PRO_5000_72GB_Blackwell", [], "sm120"),
        ("AMD_Radeon_AI_PRO_R9700", [], "gfx1201"),
        ("AMD_Instinct_MI350P", [], "gfx950"),
        ("Intel(R)_Arc(TM)_B580_Graphics", ["--arch", "bmg"], "intel:bmg"),
        ("Acme_X1", ["--arch", "Acme:X1"], "acme:x1"),
    ],
)
def test_a_card_has_its_arch(server, push, device, flags, arch):
    push(f"vllm/E=8,N=64,device_name={device}.json", TILES, *flags)
    assert server.json("ls")[0]["arch"] == arch


def test_int8_block_files_go_by_their_folder(server, push, tmp_path):
    name = "N=64,K=64,device_name=NVIDIA_L4,dtype=int8_w8a8,block_shape=[128, 128].json"
    assert "--format" in push(name, TILES, status=2)["error"]
    push(f"vllm/{name}", TILES)
    assert "copy" in server.run("pull", "--format", "vllm", "--out", tmp_path / "out").stderr
    assert list(files_in(tmp_path / "out")) == [name]


def test_an_sglang_moe_file_needs_its_triton(server, push, tmp_path):
    name = "E=8,N=64,device_name=NVIDIA_L4.json"
    pull = ["pull", "--format", "sglang", "--out", tmp_path / "out"]
    push(f"sglang/{name}", TILES)
    assert "--toolchain triton" in server.run(*pull, status=2).stderr
    push(f"sglang/{name}", TILES, "--toolchain", "triton=3.5.1")
    server.run(*pull)
    assert list(files_in(tmp_path / "out")) == [f"configs/triton_3_5_1/{name}"]


@pytest.mark.parametrize("size", ["16", None])
def test_a_size_that_is_no_number_is_refused(push, size):
    text = json.dumps({"1": {"BLOCK_SIZE_M": 16}, "2": {"BLOCK_SIZE_M": size}}, indent=1)
    error = push("vllm/E=8,N=64,device_name=NVIDIA_L4.json", text, status=2)["error"]
    assert ".json:5: M=2: 'BLOCK_SIZE_M'" in error


def test_unknown_json_is_pointed_to_json_lines(push):
    assert "JSON Lines" in push("configs.json", "[]", status=2)["error"]
