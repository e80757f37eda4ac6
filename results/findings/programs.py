"""The estimates that results/plan.md asks of the seeds' programs."""

import pandas as pd

from algebra.verified import INDICATOR_NAMES, VerifiedGroup
from results.findings.campaign import Campaign
from study.analysis.statistics import Estimate, mean_interval

HOLDS = 0.9  # both the share of seeds with a faithful program, and their mean share among survivors


def sieve_holds(faithful: pd.Series, survivor_share: pd.Series) -> bool:
    """The plan's rule for one cell. Both go by seed."""
    return bool(faithful.mean() >= HOLDS and survivor_share[faithful == 1].mean() >= HOLDS)


def by_seed(campaign: Campaign, cell: str) -> pd.DataFrame:
    """A row for each of a cell's seeds that grokked, and a column for each measure."""
    readings = campaign.tables["measurements"]
    table = readings[readings["cell"] == cell].pivot(index="seed", columns="measure", values="value")
    return table[table["censored"] == 0]


def verdict(campaign: Campaign, cell: str) -> str:
    seeds = by_seed(campaign, cell)
    if campaign.group(cell).is_abelian:
        return "Abelian"
    return "Holds" if sieve_holds(seeds["program_faithful"], seeds["program_survivor_share"]) else "Fails"


def verdicts(campaign: Campaign) -> pd.DataFrame:
    """By cell whose group is not abelian: its order, whether that is a power of two, and whether the sieve holds."""
    orders = {cell: campaign.group(cell).order for cell in campaign.in_order() if not campaign.group(cell).is_abelian}
    rows = [(order, order.bit_count() == 1, verdict(campaign, cell) == "Holds") for cell, order in orders.items()]
    return pd.DataFrame(rows, index=list(orders), columns=["order", "power_of_two", "holds"])


def faithful_stages(campaign: Campaign, cell: str) -> pd.DataFrame:
    """The stages of a cell's faithful programs."""
    stages, seeds = campaign.tables["stages"], by_seed(campaign, cell)
    return stages[(stages["cell"] == cell) & stages["seed"].isin(seeds.index[seeds["program_faithful"] == 1])]


def attention_share(campaign: Campaign, cell: str, late: bool) -> Estimate:
    """Over the stages of degree above 1 if `late`, and otherwise over the linear ones. Each seed counts once."""
    stages = campaign.tables["stages"]
    chosen = stages[(stages["cell"] == cell) & ((stages["degree"] > 1) == late)]
    return mean_interval(chosen.groupby("seed")["attention_share"].mean().dropna())


def single_block_stages(stages: pd.DataFrame, group: VerifiedGroup) -> pd.DataFrame:
    """Only these stages have one matrix product to be compared with. Each gets its block's `kind`."""
    single = stages[stages["blocks"].map(len) == 1]
    return single.assign(kind=[INDICATOR_NAMES[group.blocks[block].indicator] for (block,) in single["blocks"]])


def one_layer_transformers(campaign: Campaign) -> list[str]:
    settings = {cell: campaign.cells[cell].settings for cell in campaign.in_order()}
    return [cell for cell, own in settings.items() if own.architecture == "transformer" and own.layers == 1]


def multiplications(campaign: Campaign) -> dict[tuple[int, str], pd.DataFrame]:
    """By a block's degree and kind: the stages that it serves alone, in the one-layer transformers."""
    cells = one_layer_transformers(campaign)
    stages = pd.concat(single_block_stages(faithful_stages(campaign, cell), campaign.group(cell)) for cell in cells)
    return {(int(degree), kind): part for (degree, kind), part in stages.groupby(["degree", "kind"])}


def dimensions(stages: pd.DataFrame, group: VerifiedGroup) -> pd.DataFrame:
    """By seed: the total real dimension of its program's `blocks`, and that of the `late` ones, of degree above 1."""
    used = stages.explode("blocks").dropna(subset="blocks").drop_duplicates(["seed", "blocks"])
    blocks = [group.blocks[block] for block in used["blocks"]]
    sizes = {"blocks": [x.real_dim for x in blocks], "late": [x.real_dim * (x.degree > 1) for x in blocks]}
    return pd.DataFrame(sizes, index=used["seed"]).groupby("seed").sum()


def weakest_stages(stages: pd.DataFrame) -> pd.DataFrame:
    """For each seed: the row of the stage that it cuts worst, with how many `stages` it has and how many it `lacks`."""
    seeds = stages.assign(lacking=~stages["present"].astype(bool)).groupby(["cell", "seed"])
    counts = seeds.agg(stages=("stage", "size"), lacks=("lacking", "sum"))
    return stages.loc[seeds["network_accuracy"].idxmin()].join(counts, on=["cell", "seed"])
