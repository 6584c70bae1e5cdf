"""The exceptions of requests that could not be carried out."""

from collections.abc import Collection, Iterable


class HutchError(Exception):
    """A request was not carried out. Whatever a guest does is a run result instead."""


class InvalidConfig(HutchError):
    """An option of a sandbox or of a tool is bad or misspelt."""


class InvalidFunction(HutchError):
    """A function cannot be offered to a guest."""


class InvalidRun(HutchError):
    """An option of a run is bad or misspelt."""


class SandboxUnavailable(HutchError):
    """The program cannot start, the server does not answer, or the sandbox is closed."""


class SandboxBusy(HutchError):
    """The queue is full, or the store is out of reach. Try again later."""


class UnknownRun(HutchError):
    """This tenant has no run with that id."""


class BadDecision(HutchError):
    """An answer to a call that does not wait, or one that contradicts an earlier answer."""


def check_keys(
    given: Iterable[str], known: Collection[str], error: type[HutchError], what: str
) -> None:
    """Refuses an unknown key, since it may be a misspelt guard."""
    for key in given:
        if key not in known:
            raise error(f'{what} cannot have "{key}": use {", ".join(known)}')
