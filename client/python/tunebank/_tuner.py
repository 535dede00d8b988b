import abc
from collections.abc import Callable, Set

from tunebank._model import Answer, Measurement


class Tuner(abc.ABC):
    """A compiler's side of choosing one config. Client.settle calls the methods in this order.

    Where a method gets `revoked`, that holds the `identify` of each config that must not run.
    """

    # Whether `adopt` needs the candidates of a hit.
    wants_candidates = False

    def identify(self, config: bytes) -> bytes:
        """The same for all spellings of one config."""
        return config

    @abc.abstractmethod
    def adopt(self, answer: Answer) -> bool:
        """Switches to a stored config. False if it does not fit, compile or load here."""

    def recall(self, revoked: Set[bytes]) -> bytes | None:
        """Switches to a config from a local cache. Nobody knows its age, so it is not shared."""
        return None

    def prepare(self) -> bool:
        """Waits for whatever `tune` would wait for. False if no lease may be awaited or held."""
        return True

    @abc.abstractmethod
    def tune(self, revoked: Set[bytes]) -> Measurement:
        """Switches to the best candidate. That is a revoked one only if no other runs."""


class FunctionTuner(Tuner):
    def __init__(self, tune: Callable[[], Measurement], accept: Callable[[bytes], bool]) -> None:
        self._tune, self._accept = tune, accept

    def adopt(self, answer: Answer) -> bool:
        return self._accept(answer.config)

    def tune(self, revoked: Set[bytes]) -> Measurement:
        return self._tune()
