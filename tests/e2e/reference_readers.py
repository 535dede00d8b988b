"""Reads tuning files as docs/formats.md describes them, sharing no code with the importers."""

import csv
import json
import math
import re
from dataclasses import dataclass

MOE = "token model_dim inter_dim expert topk act_type dtype q_dtype_a q_dtype_w q_type use_g1u1"
MOE += " doweight_stage1"
AITER_SIGNATURES = {
    "a4w4_blockscale_tuned_gemm": "M N K",
    "a8w8_blockscale_tuned_gemm": "M N K",
    "a8w8_blockscale_bpreshuffle_tuned_gemm": "M N K",
    "a8w8_tuned_gemm": "M N K q_dtype_w",
    "a8w8_bpreshuffle_tuned_gemm": "M N K q_dtype_w",
    "a8w8_tuned_batched_gemm": "B M N K",
    "bf16_tuned_batched_gemm": "B M N K",
    "bf16_tuned_gemm": "M N K bias dtype outdtype scaleAB bpreshuffle",
    "asm_a8w8_gemm": "M N K bias outdtype",
    "tuned_fmoe": MOE,
    "tuned_grouped_fmoe": MOE,
    "tuned_fhmoe": MOE + " shared_expert_id hidden_pad intermediate_pad gate_mode",
    "chunk_gdn_h_opt_tuned": "H Hg V is_varlen use_h0 store_fs snapshot_bf16 state_bf16"
    " total_chunks max_seq_chunks",
}
AITER_NOTES = "_tag us1 us2 err1 err2 errRatio err_ratio tflops bw dtype K BT T_flat N"
ARCH_PATTERNS = {
    "sm80": r"A[18]00",
    "sm89": r"L20$|L40|4090|Ada",
    "sm90": r"H100|H20|H800|L20Y",
    "sm100": r"B200",
    "sm103": r"B300",
    "sm120": r"RTX_PRO_6000",
    "sm121": r"GB10",
    "gfx942": r"MI30[08]X|MI325",
    "gfx950": r"MI35[05]",
    "gfx1151": r"8060S",
    "gfx1201": r"R9700",
}


@dataclass(frozen=True)
class Place:
    """A key and an environment. `arch` is None if the file does not tell it."""

    producer: str
    kernel: str
    signature: str
    arch: str | None
    device: str = ""
    units: int = 0
    facts: tuple = ()


@dataclass(frozen=True)
class Row:
    place: Place
    config: str
    time_us: float = 0


def signature_of(fields):
    return ",".join(f"{name}={value}" for name, value in sorted(fields.items()))


def compact(config):
    return json.dumps(config, sort_keys=True, separators=(",", ":"))


def time_of(text, scale=1):
    time = float(text or 0) * scale
    return time if math.isfinite(time) and time > 0 else 0


def read_tunableop(path):
    lines = [line.split(",") for line in path.read_text().splitlines()]
    validators = {line[1]: line[2] for line in lines if line[0] == "Validator"}
    arch = validators.pop("GCN_ARCH_NAME", None)
    facts = tuple(sorted(validators.items()))
    return [
        Row(Place("tunableop", op, f"params={params}", arch, facts=facts), rest[0], time)
        for op, params, *rest in lines
        if op != "Validator"
        for time in [time_of(rest[1], 1000)]
    ]


def read_aiter(path):
    [family] = [name for name in AITER_SIGNATURES if name in path.name]
    rows = []
    for written in csv.DictReader(path.read_text().splitlines()):
        cells = {name: value.strip() for name, value in written.items() if value}
        cells = {name: re.sub(r"^(-?\d+)\.0$", r"\1", value) for name, value in cells.items()}
        units = int(cells.pop("cu_num", 0))
        arch = cells.pop("gfx", {80: "gfx942", 304: "gfx942", 256: "gfx950"}.get(units))
        time = time_of(cells.pop("us", ""))
        shape = {
            name: cells.pop(name) for name in AITER_SIGNATURES[family].split() if name in cells
        }
        if cells.get("_tag") == "flydsl_fallback":
            shape["_tag"] = "flydsl_fallback"
        config = {name: value for name, value in cells.items() if name not in AITER_NOTES.split()}
        place = Place("aiter", family, signature_of(shape), arch, units=units)
        rows.append(Row(place, compact(config), time))
    return rows


def read_config_file(path, producer):
    stem = re.sub(r"\[(\d+), ?(\d+)\]", r"\1x\2", re.sub("_down$", ",down=1", path.stem))
    fields = dict(field.split("=") for field in stem.split(","))
    device = fields.pop("device_name")
    arch = next((arch for arch, names in ARCH_PATTERNS.items() if re.search(names, device)), None)
    kernels = {"E": "fused_moe", "K": "block_quant", "headdim": "selective_state_update"}
    kernel = next(kernel for field, kernel in kernels.items() if field in fields)
    folder = re.fullmatch(r"triton_(\w+)", path.parent.name)
    facts = (("triton", folder[1].replace("_", ".")),) if folder else ()
    return [
        Row(Place(producer, kernel, signature, arch, device, facts=facts), compact(config))
        for m, config in json.loads(path.read_text()).items()
        if m != "triton_version"
        for signature in [signature_of(fields | {"M": m})]
    ]


def read_rows(path, producer):
    """A file's rows, in order."""
    if "untuned" in path.name:
        return []
    if producer in ("vllm", "sglang"):
        return read_config_file(path, producer)
    return read_tunableop(path) if producer == "tunableop" else read_aiter(path)
