"""The calls that people and their scripts make, as opposed to compilers."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from tunebank._messages import messages
from tunebank._model import Filter, Selector, bundle_ref
from tunebank._settings import Settings
from tunebank._transport import Transport

_EVERYTHING = Filter()
_CALL_SECONDS = 600


def _side(side: str | Filter, within: Filter) -> dict[str, Any]:
    if isinstance(side, str):
        return {"bundle": bundle_ref(side), "filter": within.fields()}
    return {"filter": within.fields() | {k: v for k, v in side.fields().items() if v}}


class Admin:
    """Explains, compares and overrules what is stored. Thread-safe.

    Results are the messages of advice.proto and act.proto. Every failure raises TunebankError.
    An act takes a `reason` for the record, and with `dry_run` only tells what it would change.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings.from_environment()
        self._transport = Transport(self._settings)

    def why(self, selector: Selector, *, fallback: bool = False) -> Any:
        """An Explanation of a hit or a miss."""
        return self._call(
            "Explain", "Explanation", **selector.request_fields(), allow_fallback=fallback
        )

    def wanted(
        self, where: Filter = _EVERYTHING, *, like: Filter | None = None, limit: int = 0
    ) -> list[Any]:
        """What has missed most; or, with `like`, what that hardware has and `where` lacks."""
        request = {"filter": where.fields(), "covered_by": like and like.fields(), "limit": limit}
        lists = self._call("ListWanted", "WantedList", "unary_stream", **request)
        return [wanted for each in lists for wanted in each.wanted]

    def want(self, selectors: Iterable[Selector]) -> int:
        """Lists shapes as wanted, and returns how many were not listed yet."""
        shapes = [each.request_fields() for each in selectors]
        return int(self._call("EditWanted", "EditWantedResponse", add=shapes).added)

    def forget_wanted(self, where: Filter, *, many: bool = False) -> int:
        """A filter that states nothing forgets everything, and so needs `many`."""
        if where == Filter() and not many:
            raise ValueError("the filter is empty")
        return int(self._call("EditWanted", "EditWantedResponse", forget=where.fields()).forgotten)

    def diff(
        self,
        old: str | Filter,
        new: str | Filter,
        where: Filter = _EVERYTHING,
        *,
        noise_percent: float = 5,
    ) -> list[Any]:
        """A DiffRow for each change. A side is NAME@VERSION, or hardware's current winners."""
        sides = {"old_side": _side(old, where), "new_side": _side(new, where)}
        parts = self._call("Diff", "DiffRows", "unary_stream", **sides, noise_percent=noise_percent)
        return [row for each in parts for row in each.rows]

    def pin(
        self, selector: Selector, config: bytes = b"", *, reason: str = "", dry_run: bool = False
    ) -> Any:
        """Fixes `config`, or else the current winner, whatever is uploaded later."""
        return self._act({"pin": selector.request_fields() | {"config": config}}, reason, dry_run)

    def revoke(
        self,
        where: Filter = _EVERYTHING,
        *,
        config: bytes | None = None,
        bundle: str | None = None,
        writer: str | None = None,
        since_unix_seconds: int = 0,
        many: bool = False,
        reason: str = "",
        dry_run: bool = False,
    ) -> Any:
        """Withdraws what fits all that is given.

        With only `where`, that is the current winner, or with `many` all of them.
        """
        _check_stated(config=config, bundle=bundle, writer=writer)
        revocation = {
            "filter": where.fields(),
            "config": config,
            "bundle": bundle and bundle_ref(bundle),
            "writer": writer,
            "since_unix_seconds": since_unix_seconds,
        }
        return self._act({"revocation": revocation}, reason, dry_run, many)

    def rollback(self, bundle: str, to: int = 0, *, reason: str = "", dry_run: bool = False) -> Any:
        """Withdraws a bundle's latest version, or all that follow the version `to`."""
        return self._act({"rollback": {"bundle": bundle, "to_version": to}}, reason, dry_run)

    def undo(self, act: int, *, reason: str = "", dry_run: bool = False) -> Any:
        """Takes back a pin, a revocation or a rollback, given its `act.id`."""
        return self._act({"undo": act}, reason, dry_run)

    def delete(
        self,
        where: Filter | None = None,
        *,
        bundle: str | None = None,
        trace: str | None = None,
        many: bool = False,
        reason: str = "",
        dry_run: bool = False,
    ) -> Any:
        """Deletes entries, a bundle or a trace, for good. Several go only with `many`."""
        _check_stated(bundle=bundle, trace=trace)
        if [where, bundle, trace].count(None) != 2:
            raise ValueError("give one of where, bundle and trace")
        deletion = {
            "entries": where and where.fields(),
            "bundle": bundle and bundle_ref(bundle),
            "trace_id": trace,
        }
        return self._act({"deletion": deletion}, reason, dry_run, many)

    def log(self) -> Iterator[Any]:
        """Every Act, the newest first."""
        token = ""
        while True:
            page = self._call("ListActs", "ListActsResponse", page={"token": token})
            yield from page.acts
            if not (token := page.next_page_token):
                return

    def _act(self, what: dict[str, Any], reason: str, dry_run: bool, many: bool = False) -> Any:
        return self._call(
            "PerformAct",
            "PerformActResponse",
            act=what | {"writer": self._settings.writer, "reason": reason},
            request_id=os.urandom(8).hex(),
            dry_run=dry_run,
            allow_many=many,
        )

    def _call(self, method: str, reply: str, kind: str = "unary_unary", **fields: Any) -> Any:
        api = messages()
        request = getattr(api, f"{method}Request")(**fields)
        return self._transport.insist(kind, method, request, getattr(api, reply), _CALL_SECONDS)


def _check_stated(**values: str | bytes | None) -> None:
    """An empty value would widen an act."""
    for name, value in values.items():
        if value is not None and not value:
            raise ValueError(f"{name} is empty")
