"""The page's text. Its numbers come from the readings, and its sentences from templates/."""

from pathlib import Path

import jinja2

from results.findings import confirmatory, programs
from results.findings.campaign import Campaign
from study.analysis.statistics import mean_interval
from study.figures.numbers import interval, number, span
from study.plan.requests import make_plan

PLAN = Path(__file__).parents[1] / "campaign.toml"


def given(condition: object) -> str:
    """A template calls this beside a sentence that the data must support."""
    if not condition:
        raise ValueError("the readings no longer support a sentence of the findings: rewrite the line shown above")
    return ""


def page(campaign: Campaign) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(
        c=campaign,
        planned=[request.cell for request in make_plan([], PLAN, {}).requests],
        programs=programs,
        confirmatory=confirmatory,
        given=given,
        interval=interval,
        mean_interval=mean_interval,
        number=number,
        span=span,
    )
    return templates.get_template("page.md").render()
