"""What a seed still needs, going by its files."""

from typing import Literal, NamedTuple

from study.running.measuring import can_be_taken
from study.store.manifests import DamagedSeed
from study.store.readings import SeedReadings
from study.store.seeds import SeedFolder


class Need(NamedTuple):
    work: Literal["training", "measuring", "the user", "nothing"]
    remark: str = ""  # for the user


def need_of(seed: SeedFolder, published: bool) -> Need:
    """A measured seed stays done whatever becomes of its weights, so that a study can be shared without them."""
    try:
        manifest = seed.manifest()
    except DamagedSeed as error:
        return Need("the user", f"{error}. Restore that file, or move the seed's folder away to train it again")
    if not seed.ended(manifest):
        return Need("training")
    if not manifest.final_name:
        return Need("nothing")

    readings = SeedReadings(seed, manifest)
    if can_be_taken(seed, manifest, readings, published):
        return Need("measuring")
    condition = seed.condition(manifest, manifest.final_name)
    if condition == "whole" or (condition == "missing" and readings.measured):
        return Need("nothing")
    remark = f"{manifest.final_name} is {condition}"
    if readings.measured:
        return Need("nothing", f"{remark}. Its readings stand, but no new ones can be taken")
    if not manifest.analysed:
        return Need("nothing")  # its outcome is in its manifest, and that is all that the summaries use
    if condition == "a Git LFS pointer":
        return Need("the user", f"{remark}: run `git lfs pull`")
    return Need("training", remark)
