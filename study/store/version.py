"""Which code produced a result."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

_PACKAGES = ("algebra", "cli_shared", "instruments", "irrepscope", "model", "study", "verify")


@cache
def code_version() -> str:
    """The release, and a digest of the source, which also tells apart two edits of one release."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for package in _PACKAGES:
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.read_text(encoding="utf-8").encode())
    return f"{version('irrepscope')}+{digest.hexdigest()[:12]}"
