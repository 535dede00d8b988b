"""The API's message classes.

They are built from a descriptor set, because generated code works only with protobuf runtimes
close to its compiler's version.
"""

import functools
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tunebank._errors import give_up


@functools.cache
def messages() -> Any:
    """Each class of tunebank.v1, as an attribute."""
    try:
        from google.protobuf import descriptor_pb2, message_factory
    except ImportError as error:
        give_up(f"protobuf cannot be imported: {error}")
    descriptors = Path(__file__).with_name("api.binpb").read_bytes()
    classes = message_factory.GetMessages(
        descriptor_pb2.FileDescriptorSet.FromString(descriptors).file
    )
    return SimpleNamespace(
        **{name.removeprefix("tunebank.v1."): cls for name, cls in classes.items()}
    )
