"""The examples in docstrings run, and print what they show."""

import doctest
from importlib import import_module

import pytest

import irrepscope
from model.training.loop import advance
from study.api import Study
from tests.helpers import ROOT
from tests.study.conftest import TINY

pytestmark = pytest.mark.xdist_group("docstrings")

BRIEF = {"seeds": 1, "width": 16, "epochs": 20, "workers": 1}
PACKAGES = ("algebra", "cli_shared", "instruments", "irrepscope", "model", "study", "verify")
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in PACKAGES
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


class ShownOutput(doctest.OutputChecker):
    """An example that shows no output may print anything."""

    def check_output(self, want, got, optionflags):
        return not want or super().check_output(want, got, optionflags)


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    """What the examples take as given, in a folder where their studies are cut short."""
    run = Study.run

    def brief_run(self, *groups, **options):
        return run(self, *groups, **options | BRIEF)

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("examples"))
        patch.setattr(Study, "_write_report", lambda self: "")
        study = Study("runs/first")
        study.run("S4", **BRIEF, train_fraction=0.7)
        study.run("C13", **TINY, seeds=1, workers=1, weight_decay=[0.5, 1])  # these grok
        patch.setattr(Study, "run", brief_run)
        seed = study.seeds[0]
        given = {"study": study, "group": seed.group, "network": seed.network, "split": seed.split}
        public = {name: getattr(irrepscope, name) for topic in irrepscope.TOPICS.values() for name in topic}
        yield public | given | {"advance": advance}


def _results(module, names):
    runner = doctest.DocTestRunner(ShownOutput())
    for example in doctest.DocTestFinder().find(module, globs=names | vars(module)):
        runner.run(example)
    return runner.summarize(verbose=False)


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples(module, names):
    failed, attempted = _results(import_module(module), names)
    assert attempted and not failed


@pytest.mark.parametrize("example", [">>> 1 + 1\n3", ">>> 1 / 0"])
def test_a_wrong_example_fails(example):
    module = type(doctest)("wrong", example)
    assert _results(module, {}).failed == 1
