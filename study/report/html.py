"""From a template, tables and figures to one file. Every value is escaped."""

import io
from base64 import b64encode
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from cli_shared.files import write_atomically
from study.calibration import stored_table
from study.figures.numbers import interval, number
from study.store.version import code_version

_STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.labelsize": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "irrepscope",  # the same figure gives the same file
    "text.parse_math": False,
    "font.family": "sans-serif",
}


def svg(draw: Callable[[], Figure | None]) -> bytes | None:
    with matplotlib.rc_context(_STYLE):
        if (figure := draw()) is None:
            return None
        data = io.BytesIO()
        figure.savefig(data, format="svg", metadata={"Date": None, "Creator": None})
    return data.getvalue()


def write_page(folder: Path, template: str, figures: Mapping[str, Callable[[], Figure | None]], **context: Any) -> Path:
    """Each figure is embedded, and also saved on its own. One with nothing to show is left out."""
    images = {}
    for name, draw in figures.items():
        path = folder / "figures" / f"{name}.svg"
        if data := svg(draw):
            write_atomically(path, data)
            images[name] = "data:image/svg+xml;base64," + b64encode(data).decode()
        else:
            path.unlink(missing_ok=True)
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals |= {"number": number, "interval": interval, "images": images}
    page = environment.get_template(template).render(calibration=stored_table(number), code=code_version(), **context)
    write_atomically(folder / "report.html", page.encode())
    return folder / "report.html"
