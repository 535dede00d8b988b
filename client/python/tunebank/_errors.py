import logging
from typing import NoReturn

_warned = False


class TunebankError(Exception):
    """A call got no answer. This is neither a hit nor a miss."""


class ConflictError(TunebankError):
    """Another client was first. The call may be made again."""


def give_up(reason: str) -> NoReturn:
    warn_once(f"tuning locally: {reason}")
    raise TunebankError(reason)


def warn_once(message: str) -> None:
    """Logs the first warning of this process. Later ones are for debugging."""
    global _warned
    logging.getLogger("tunebank").log(
        logging.DEBUG if _warned else logging.WARNING, "tunebank: %s", message
    )
    _warned = True
