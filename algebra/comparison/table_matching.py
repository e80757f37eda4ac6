"""Table bijections: permutations of the classes and of the irreps that turn one character table into another."""

import numpy as np

from algebra.arrays import Integers, positions, row_keys
from algebra.characters import CharacterTable
from algebra.comparison.matching import Colours, Structure, mix


class TableStructure(Structure):
    """The points are the classes. Rows are the irreps and then any integer class functions, each with a label."""

    def __init__(self, characters: CharacterTable, more: Integers, labels: Integers, maps: list[Integers]) -> None:
        self.characters, self.more, self.labels, self.maps = characters, more, labels, maps
        values = characters.values
        value_hashes = mix(values.astype(np.uint64) @ mix(np.arange(values.shape[1])))
        self._hashes = np.vstack([value_hashes[characters.entries], mix(more)])
        self._label_hashes = mix(labels)

    def first_colours(self) -> Colours:
        return mix(self.characters.group.class_sizes)

    def recolour(self, colours: Colours) -> Colours:
        new = mix(colours + mix(self._label_hashes + self._hashes @ colours) @ self._hashes)
        for image in self.maps:
            np.add.at(new, image, mix(colours))
            new = mix(mix(new) + colours[image])
        return new

    def fingerprint(self) -> int:
        """Equal for tables that match, and seldom otherwise: the colours after singling out each class."""
        colours = np.where(np.eye(len(self.colours), dtype=bool), ~self.colours, self.colours)
        for _ in range(2):
            colours = mix(colours + mix(colours @ self._hashes.T) @ self._hashes)
        return int(mix(colours.sum(1)).sum())

    def row_images(self, other: TableStructure, image: Integers) -> Integers:
        """[row]: the other's row that equals it once the classes are carried across, or -1."""
        ours, theirs = self.characters, other.characters
        renamed = positions(row_keys(theirs.values), row_keys(ours.values))[ours.entries]
        rows = np.column_stack([self.labels, np.vstack([renamed, self.more])])
        targets = np.column_stack([other.labels, np.vstack([theirs.entries, other.more])[:, image]])
        return positions(row_keys(targets), row_keys(rows))

    def is_carried(self, other: Structure, image: Integers) -> bool:
        assert isinstance(other, TableStructure)
        commutes = all((image[f] == g[image]).all() for f, g in zip(self.maps, other.maps, strict=True))
        return commutes and len(self.labels) == len(other.labels) and int(self.row_images(other, image).min()) >= 0
