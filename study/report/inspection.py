"""The report on one network."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cli_shared.files import write_csv, write_json
from study.figures import activations, embeddings, program
from study.figures.sources import Lacking, Named
from study.figures.style import BLUE, PALE, group_name
from study.inspection.results import Headline, Inspection
from study.inspection.summary import notable_blocks
from study.report import reading_figures
from study.report.html import Drawing, write_page
from study.report.scores import Score, beats_null
from study.report.seeds import paragraphs
from study.report.sheet import SHARES, Grid
from study.store.folder import require_inspection_folder

# By title: the columns of the `neurons` table that hold a neuron's null and its own score.
_NEURON_VIEWS = {
    "Irreps: share in the strongest block": ("purity_null", "purity"),
    "Irreps: nearness to rank one": ("rank_one_null", "rank_one"),
    "Cosets: concentration": ("coset_concentration_same_rank", "coset_concentration"),
}


def _neurons_against_nulls(neurons: pd.DataFrame) -> Figure | None:
    if not (views := {title: names for title, names in _NEURON_VIEWS.items() if names[1] in neurons}):
        return None
    grid, live = Grid(list(views), "its null", "one neuron"), neurons[neurons["energy"] > 0]
    sizes = np.rint(3 + 8 * np.sqrt(live["energy"] / live["energy"].max()))
    for place, (null, own) in enumerate(views.values()):
        panel = grid.panel(place, SHARES, SHARES)
        panel.line([0, 1], [0, 1], PALE)
        for size, alike in live.groupby(sizes):
            panel.dots(alike[null], alike[own], BLUE, alpha=0.4, markersize=size, markeredgewidth=0)
    return grid.finish()


def _if_exposed(draw: Callable[[Named], Figure], network: Named) -> Figure | None:
    try:
        return draw(network)
    except Lacking:
        return None


def _score(headline: Headline) -> Score | None:
    measure, value, null, _ = headline
    if value is None or null is None:
        return None if value is None else Score(value)
    return Score(value, null=null, level_with_null=not beats_null(np.array([value]), np.array([null]), measure.better))


def write_inspection(inspection: Inspection, folder: Path) -> Path:
    require_inspection_folder(folder)
    found, tables, explanation = inspection.to_json(), inspection.tables, inspection.explanation
    write_json(folder / "inspection.json", found)
    for name, table in tables.items():
        write_csv(folder / "tables" / f"{name}.csv", table)
    title = group_name(inspection.group)
    network = Named(inspection.source.task, title)
    # To the figures of a study, one network is a cell of one seed.
    as_cell = {name: table.assign(cell=title, seed=0, version=1) for name, table in tables.items()}
    as_cell["cells"] = pd.DataFrame({"cell": [title], "label": title, "order": inspection.group.order})
    figures: dict[str, Drawing] = {
        "sieve": lambda: program.draw_sieve(explanation, title) if explanation else None,
        "spectrum": partial(embeddings.draw_spectrum, inspection.group, inspection.readings.blocks, title),
        "embedding": partial(_if_exposed, embeddings.embedding, network),
        "activations": partial(_if_exposed, activations.neurons, network),
        "attention": partial(_if_exposed, activations.attention, network),
        "neurons": partial(_neurons_against_nulls, tables["neurons"]),
        "accounts": partial(reading_figures.accounts, as_cell),
        "retention": partial(reading_figures.retention_curves, as_cell),
        "product-share": partial(reading_figures.product_shares, as_cell),
    }
    return write_page(
        folder,
        "inspection.html",
        figures,
        found=found,
        paragraphs=paragraphs(explanation)[1:] if explanation else [],
        headlines=[(headline, _score(headline)) for headline in inspection.headlines],
        notable_blocks=notable_blocks(found["blocks"]),
    )
