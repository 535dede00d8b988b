"""One bundle version, held in this process."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from tunebank._errors import TunebankError
from tunebank._messages import messages
from tunebank._model import Answer, Selector, bundle_ref
from tunebank._transport import Transport

_FILE_HEADER = b"TUNEBUNDLE\r\n" + struct.pack("<I", 1)
_MESSAGE_BYTES = 64 << 20
_FETCH_SECONDS = 1.9


def _pieces(text: bytes, ends: Iterable[int]) -> list[bytes]:
    bounds = [0, *ends]
    return [text[start:end] for start, end in zip(bounds, bounds[1:], strict=False)]


def _blocks_in_file(path: str) -> Iterator[Any]:
    """docs/storage.md gives the format."""
    api = messages()
    from google.protobuf.message import DecodeError

    checksum = 0

    def read(size: int) -> bytes:
        nonlocal checksum
        piece = file.read(min(size, 2 * _MESSAGE_BYTES))
        checksum = zlib.crc32(piece, checksum)
        return piece

    def read_number() -> int:
        return int(struct.unpack("<I", read(4))[0])

    try:
        with open(path, "rb") as file:
            if read(len(_FILE_HEADER)) != _FILE_HEADER:
                raise TunebankError(f"{path} is not a .tunebundle file that this release reads")
            while packed_size := read_number():
                read_number()
                message = zlib.decompressobj().decompress(read(packed_size), _MESSAGE_BYTES)
                yield api.PullBundleResponse.FromString(message).block
            if checksum != read_number() or file.read(1):
                raise TunebankError(f"{path} is damaged")
    except OSError as error:
        raise TunebankError(f"{path}: {error.strerror}") from error
    except (struct.error, zlib.error, DecodeError) as error:
        raise TunebankError(f"{path} is damaged or truncated") from error


class FrozenSet:
    """Answers the selectors that equal a stored one, in its canonical spelling.

    Looser matching is a rule, and so is left to the server, for a version that it has.
    """

    def __init__(self, name: str, transport: Transport) -> None:
        """`name` is NAME[@VERSION] or a file. Raises TunebankError."""
        self._answers: dict[tuple[object, ...], Answer] = {}
        self._kernels: set[bytes] = set()
        # The version as a v1.BundleRef has it, or None for a file.
        self.ref: dict[str, Any] | None = None
        if name.endswith(".tunebundle") or name.startswith(("/", ".")):
            blocks = list(_blocks_in_file(name))
        else:
            api = messages()
            request = api.BundleRef(**bundle_ref(name))
            replies = list(
                transport.download("FetchBundle", request, api.FetchBundleResponse, _FETCH_SECONDS)
            )
            self.ref = {"name": replies[0].bundle.name, "version": replies[0].bundle.version}
            blocks = [reply.block for reply in replies]
        try:
            for block in blocks:
                self._add(block)
        except (IndexError, ValueError) as error:
            raise TunebankError(f"the index of {name} is malformed") from error

    def lookup(self, selector: Selector) -> Answer | None:
        """None if only the server can tell."""
        key = "\0".join(selector.key_fields().values()).encode()
        facts = frozenset((name.lower(), value) for name, value in selector.toolchain.items())
        environment = (selector.device.replace("_", " "), selector.compute_units, facts)
        may_fit = self.ref is not None and selector.kernel.strip().encode() in self._kernels
        return self._answers.get((key, environment), None if may_fit else Answer())

    def _add(self, block: Any) -> None:
        configs = _pieces(block.configs, block.config_ends)
        environments = [
            (each.device, each.compute_units, frozenset((f.name, f.value) for f in each.facts))
            for each in block.environments
        ]
        columns = (block.environment_indexes, block.config_indexes, block.times_us)
        for key, environment, config, time_us in zip(
            _pieces(block.keys, block.key_ends), *columns, strict=True
        ):
            self._kernels.add(key.split(b"\0", 2)[1])
            if configs[config]:
                self._answers[key, environments[environment]] = Answer(
                    "exact", configs[config], time_us
                )
