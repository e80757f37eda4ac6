"""Rebuild the catalogue of presentations from GAP's SmallGrp library: python tools/export_catalogue.py"""

import subprocess
from collections import defaultdict
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile, ZipInfo

TOOLS = Path(__file__).parent


def main() -> None:
    script = str(TOOLS / "export_catalogue.g")
    printed = subprocess.check_output(["gap", "-q", "-b", "--quitonbreak", script], text=True)
    lines = defaultdict(list)
    for line in printed.splitlines():
        order, presentation = line.split("\t")
        lines[order].append(presentation)
    with ZipFile(TOOLS.parent / "algebra/smallgroups/catalogue.zip", "w") as archive:
        for order, presentations in lines.items():
            archive.writestr(ZipInfo(order), "\n".join(presentations), ZIP_LZMA)
    print(f"{sum(map(len, lines.values())):,} groups of {len(lines)} orders")


if __name__ == "__main__":
    main()
