"""The API as a client in another language meets it."""

import grpc
import pytest
from harness import EXAMPLES, GEMM

KEY = {"kernel": "gemm", "signature": "N=2,M=1", "arch": "gfx942:xnack-"}


def error_of(call):
    with pytest.raises(grpc.RpcError) as error:
        call()
    return error.value


def test_health_needs_no_token_but_reflection_does(server, connect):
    remote = connect(server)
    serving = b"\x08\x01"
    assert remote.channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == serving
    reflect = remote.channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
    )
    list_services = [b"\x3a\x00"]
    assert b"tunebank.v1.Tunebank" in next(reflect(iter(list_services), metadata=remote.auth))
    assert error_of(reflect(iter(list_services)).__next__).code() == grpc.StatusCode.CANCELLED


def test_the_read_token_writes_nothing(server):
    reader = {"TUNEBANK_TOKEN": server.json("env", "--read-only")["TUNEBANK_TOKEN"]}
    log = EXAMPLES / "tuning.log"
    for write in (
        ["put", *GEMM, "--config", "a"],
        ["trace", "add", log, *GEMM],
        ["push", EXAMPLES / "bundle", "--bundle", "b"],
    ):
        assert "only read" in server.run(*write, env=reader, status=3).stderr
    assert server.connection["token"] not in server.run("env", env=reader).stdout
    assert not any(server.json("stats", env=reader).values())


def test_each_key_brings_its_own_target_features(server, api, connect):
    remote = connect(server)
    put = api.service.PutRequest(key=KEY, measurement={"config": b"c"})
    remote.stub.Put(put, metadata=remote.auth)
    keys = [KEY | {"arch": arch} for arch in ("gfx942:xnack-", "gfx942:xnack+", "ISA942")]
    request = api.service.LookupRequest(queries=[{"keys": keys}])
    answers = remote.stub.Lookup(request, metadata=remote.auth).answers
    assert [api.model.Match.Name(answer.match) for answer in answers] == [
        "MATCH_EXACT",
        "MATCH_MISS",
        "MATCH_COMPATIBLE",
    ]


@pytest.mark.parametrize(
    "keys, cause",
    [
        ([KEY, KEY | {"arch": "9.0"}], "key 2: arch '9.0'"),
        ([KEY | {"kernel": "a\0M=1", "signature": "sm90"}], "key 1 has a control character"),
        ([KEY, KEY | {"kernel": "a\nb"}], "key 2 has a control character"),
        ([KEY, KEY | {"signature": "M"}], "key 2: signature field"),
        ([KEY] * 100_001, "100000 keys at most"),
    ],
    ids=["arch", "NUL", "line feed", "signature", "too many"],
)
def test_a_bad_lookup_is_an_error_and_not_a_miss(server, api, connect, keys, cause):
    remote = connect(server)
    request = api.service.LookupRequest(queries=[{"keys": keys}])
    error = error_of(lambda: remote.stub.Lookup(request, metadata=remote.auth))
    assert error.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert cause in error.details()


def test_a_trace_is_stored_at_its_commit_and_reads_by_range(server, api, connect):
    remote = connect(server)
    step = api.service.AddTraceRequest
    steps = [step(header={"key": KEY}), step(data=b"one\ntw"), step(data=b"o\n"), step(commit=True)]
    error = error_of(lambda: remote.stub.AddTrace(iter(steps[:-1]), metadata=remote.auth))
    assert "before its commit" in error.details()
    assert server.json("ls") == []

    trace = remote.stub.AddTrace(iter(steps), metadata=remote.auth)
    assert (trace.size_bytes, trace.line_count, trace.key.signature) == (8, 2, "M=1,N=2")

    def read(**span):
        request = api.service.ReadTraceRequest(id=trace.id, **span)
        return b"".join(each.data for each in remote.stub.ReadTrace(request, metadata=remote.auth))

    assert read(bytes={"skip": 2, "count": 3}) == b"e\nt"
    assert read(lines={"skip": 1}) == b"two\n"
    assert read(lines={"skip": 2**63}) == read(bytes={"skip": 2**63}) == b""
