"""The documented examples run, and the tables that the docs quote are today's."""

import re
import shlex
from unittest.mock import patch

import pytest

from model.architectures import ARCHITECTURES
from model.settings import declared_settings
from study.calibration import markdown_table
from study.plan.requests import make_plan
from tests.helpers import ROOT, invoke
from tools.write_reference import reference_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def _blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch, empty_cache):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    with patch.dict(ARCHITECTURES):  # an example may register one
        exec("\n".join(_blocks(page, "python")), {})
    for line in "".join(_blocks(page, "sh")).splitlines():
        if line.startswith("python -m"):
            invoke(*shlex.split(line, comments=True)[2:])
    for text in _blocks(page, "toml"):
        (tmp_path / "campaign.toml").write_text(text)
        assert make_plan([], tmp_path / "campaign.toml", {}).requests
    for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()


def test_the_readme_shows_what_explain_prints(monkeypatch):
    monkeypatch.chdir(ROOT)
    (shown,) = _blocks(PAGES[0], "console")
    command, *lines = shown.splitlines()
    printed = [line.rstrip() for line in invoke(*command.split()[3:]).stdout.splitlines()]
    assert [line for line in lines if line != "..." and line not in printed] == []


def test_the_reference_is_current():
    assert reference_page() == (ROOT / "docs/reference.md").read_text(encoding="utf-8")


def test_the_calibration_table():
    assert markdown_table() in (ROOT / "docs/calibration.md").read_text(encoding="utf-8")


def test_every_setting_is_documented():
    page = (ROOT / "docs/networks.md").read_text(encoding="utf-8")
    assert [name for name in declared_settings() if f"`{name}`" not in page] == []
