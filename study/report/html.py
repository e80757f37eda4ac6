"""From a template, tables and figures to one file. Every value is escaped."""

import io
import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from cli_shared.files import write_atomically
from instruments.explain.words.phrases import count
from study.calibration import stored_table
from study.figures.numbers import interval, number
from study.figures.style import styled
from study.store.version import code_version

Drawing = Callable[[], Figure | None]  # None if there is nothing to show

_TEMPLATES = [Path(__file__).with_name("templates"), Path(__file__).parent.with_name("replication") / "templates"]


class Image(NamedTuple):
    link: str
    width: int  # in CSS pixels
    height: int


@styled
def svg(draw: Drawing) -> bytes | None:
    if (figure := draw()) is None:
        return None
    data = io.BytesIO()
    figure.savefig(data, format="svg", metadata={"Date": None, "Creator": None})
    return data.getvalue()


def _with_code(text: str) -> Markup:
    """Words between backticks are set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _calibration(published: bool) -> tuple[list[str], list[list[str]]]:
    headings, rows = stored_table(number)
    return headings, [row for row in rows if published or "published" not in row[0]]


def write_page(
    folder: Path, template: str, figures: Mapping[str, Drawing], published: bool = False, **context: Any
) -> Path:
    """Each figure is embedded, and also saved on its own. One with nothing to show is left out, and its file removed.

    published: whether the page holds the reference study's reading too.
    """
    images = {}
    for name, draw in figures.items():
        path = folder / "figures" / f"{name}.svg"
        if data := svg(draw):
            write_atomically(path, data)
            size = (round(float(points) * 4 / 3) for points in re.findall(rb'="([\d.]+)pt"', data[:1000]))
            images[name] = Image("data:image/svg+xml;base64," + b64encode(data).decode(), *size)
        else:
            path.unlink(missing_ok=True)
    loader = jinja2.FileSystemLoader(_TEMPLATES)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals |= {"number": number, "interval": interval, "count": count, "images": images}
    environment.filters["with_code"] = _with_code
    page = environment.get_template(template).render(
        calibration=_calibration(published), published=published, code=code_version(), **context
    )
    write_atomically(folder / "report.html", page.encode())
    return folder / "report.html"
