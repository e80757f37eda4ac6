"""Naming the claim that failed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from algebra.errors import InputError, WorkLimit


class FalseClaim(Exception):
    def __init__(self, claim: str, reason: str) -> None:
        super().__init__(f"{claim}: {reason}")
        self.claim = claim


def require(holds: object, claim: str, reason: str) -> None:
    if not holds:
        raise FalseClaim(claim, reason)


@contextmanager
def reading(claim: str) -> Iterator[None]:
    """Data of the wrong shape or type fails its claim, and so does data that breaks a law."""
    try:
        yield
    except WorkLimit as error:
        raise FalseClaim(claim, f"it could not be established: {error}") from error
    except InputError as error:
        raise FalseClaim(claim, str(error)) from error
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise FalseClaim(claim, "it is missing or malformed") from error


def require_equal(claim: str, stated: Any, found: Any) -> None:
    """Descend to the first place where the certificate differs from what was established."""
    if isinstance(stated, dict) and isinstance(found, dict):
        for key in found | stated:
            name = f"{claim}.{key}".lstrip(".")
            require(key in found, name, "this is no claim of the format")
            require(key in stated, name, "it is missing")
            require_equal(name, stated[key], found[key])
    elif stated is not found and (given := json.dumps(stated)) != (true := json.dumps(found)):
        if isinstance(stated, list) and isinstance(found, list) and len(stated) == len(found):
            for place, (one, other) in enumerate(zip(stated, found, strict=True)):
                require_equal(f"{claim}[{place}]", one, other)
        else:
            raise FalseClaim(claim, f"the certificate says {given[:80]}, but it is {true[:80]}")


def whole_numbers(values: Any, count: int, below: int) -> list[int]:
    if len(values) != count or not all(type(value) is int and 0 <= value < below for value in values):
        raise ValueError
    return values
