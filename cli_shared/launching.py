"""Making `python -m study` and `python -m verify` import what the console script does."""

import sys
from pathlib import Path


def forget_working_folder() -> None:
    """`python -m` looks there first, where a user's model.py or algebra.py would be taken for our package."""
    here = Path.cwd().resolve()
    if here != Path(__file__).resolve().parents[1]:
        sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
