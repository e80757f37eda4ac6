"""Our packages have common names, such as `model`. A user's file of that name would be imported in their place."""

import sys
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("algebra", "cli_shared", "instruments", "model", "study", "verify")


def require_our_packages() -> None:
    root = Path(__file__).resolve().parents[1]
    for name in PACKAGES:
        spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
        if spec is None:
            continue
        # A folder without __init__.py has no origin, only places to search.
        found = Path(spec.origin or next(iter(spec.submodule_search_locations or ())))
        if found.resolve() != (root / name / "__init__.py").resolve():
            theirs = found.parent if found.name == "__init__.py" else found
            raise ImportError(
                f"{theirs} hides irrepscope's own `{name}` package: rename it, or start Python in another folder"
            )
