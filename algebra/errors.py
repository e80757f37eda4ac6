"""The ways in which a request can fail, and the largest group that may be asked for."""

MAX_ORDER = 2048


class InputError(ValueError):
    """The request cannot be met. The message names the cause, and is fit to show on its own."""


class WorkLimit(InputError):
    """A search was given up. This says nothing about what it would have found."""


class BrokenLaw(InputError):
    """Data that should describe a group, or its representations, does not."""


def require(holds: object, message: str) -> None:
    if not holds:
        raise InputError(message)


def require_small(order: int, what: str) -> None:
    if order > MAX_ORDER:
        size = f"order {order}" if order < 10**30 else "an order above 10^30"
        raise InputError(f"{what} is too large: it has {size}, and the limit is {MAX_ORDER}")


def excerpt(text: str, length: int = 60) -> str:
    """A user's text, quoted and short enough for a one-line message."""
    return repr(str(text) if len(text) <= length else text[: length - 3] + "...")
