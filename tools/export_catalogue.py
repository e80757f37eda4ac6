"""Rebuild the catalogue of presentations from GAP's SmallGrp library: python -m tools.export_catalogue"""

import subprocess
from collections import defaultdict
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile, ZipInfo

import numpy as np

from algebra.comparison.isomorphism import GroupStructure
from algebra.group import Group
from algebra.smallgroups.catalogue import ARCHIVE, FINGERPRINTED_ORDERS, group_count, quick_table
from algebra.smallgroups.identify import fingerprint

TOOLS = Path(__file__).parent


def export_presentations() -> None:
    script = str(TOOLS / "export_catalogue.g")
    printed = subprocess.check_output(["gap", "-q", "-b", "--quitonbreak", script], text=True)
    lines = defaultdict(list)
    for line in printed.splitlines():
        order, presentation = line.split("\t")
        lines[order].append(presentation)
    with ZipFile(ARCHIVE, "w") as archive:
        for order, presentations in lines.items():
            archive.writestr(ZipInfo(order), "\n".join(presentations), ZIP_LZMA)
    print(f"{sum(map(len, lines.values())):,} groups of {len(lines)} orders")


def add_fingerprints() -> None:
    for order in FINGERPRINTED_ORDERS:
        groups = (Group(quick_table(order, index)) for index in range(1, group_count(order) + 1))
        fingerprints = np.array([fingerprint(GroupStructure(group)) for group in groups], dtype="<u2")
        with ZipFile(ARCHIVE, "a") as archive:
            archive.writestr(ZipInfo(f"{order}.fingerprints"), fingerprints.tobytes())


if __name__ == "__main__":
    export_presentations()
    add_fingerprints()
