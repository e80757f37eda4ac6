"""Where a study's cells lie among its swept settings, for the figures of a whole study."""

from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import pandas as pd

from algebra.verified import InputError
from model.settings import declared_settings
from study.analysis.records import Tables
from study.analysis.summaries import newest

if TYPE_CHECKING:
    from study.api import Study

GROUP = "group"  # may stand wherever a swept setting may


def coordinates(tables: Tables) -> pd.DataFrame:
    """By cell: its value of each setting in which the cells differ, and last its group if those differ too.

    A setting that does not apply to a cell's architecture has its default there.
    """
    cells = tables["cells"].set_index("cell")
    swept = [name for name in declared_settings() if cells[name].nunique() > 1]
    groups = cells["label"].str.replace(r", \w+=[^,]*", "", regex=True)  # what is left of a label without its settings
    frame = cells[swept].assign(**{GROUP: groups})
    return frame if groups.nunique() > 1 or not swept else frame.drop(columns=GROUP)


def tables_of(study: "Study") -> Tables:
    from study.api import Study

    if not isinstance(study, Study):
        raise InputError("this figure is of a whole study: give a Study, such as Study('runs/sweep')")
    return study._tables()


def require_swept(name: str, places: pd.DataFrame) -> None:
    if name not in places:
        raise InputError(f"{name!r} does not vary in this study; choose among {', '.join(places)}")


def declaration(tables: Tables, measure: str) -> pd.Series:
    measures = tables["measures"].set_index("measure")
    if measure not in measures.index:
        close = get_close_matches(str(measure), measures.index, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "study.table('measures') lists those that it has"
        raise InputError(f"the study has no readings of {measure!r}; {hint}")
    return measures.loc[measure]


def shown_value(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def alike_but_for(places: pd.DataFrame, without: list[str]) -> dict[str, pd.DataFrame]:
    """The cells that agree in all but the given settings, under a label that says in what."""
    if not (others := [name for name in places if name not in without]):
        return {"": places}
    return {
        ", ".join(
            x if name == GROUP else f"{name}={shown_value(x)}" for name, x in zip(others, values, strict=True)
        ): cells
        for values, cells in places.groupby(others, sort=False)
    }


def values_of(places: pd.DataFrame, name: str) -> list[Any]:
    """Numbers in ascending order, and words as they came."""
    values = places[name].unique().tolist()
    return values if isinstance(values[0], str) else sorted(values)


def cell_means(tables: Tables, measure: str) -> pd.DataFrame:
    summary = tables["cell_summary"]
    return newest(summary[summary["measure"] == measure], ["measure"]).set_index("cell")
