"""A presentation for a group that is given by its table."""

from contextlib import suppress

from algebra.errors import InputError
from algebra.group import Group
from algebra.naming import few_generators
from algebra.presentations.enumeration import enumerate_group
from algebra.presentations.polycyclic import find_series, generator_places, tower_presentation
from algebra.presentations.presentation import Presentation, inverse, reduced, shortest_words

_STEPS = 10  # for each relator and element: an enumeration that needs more would also slow the checker


def find_presentation(group: Group) -> tuple[Presentation, list[int]]:
    """It comes with the element that each generator stands for."""
    if series := find_series(group):
        return tower_presentation(series.tower), series.elements[generator_places(series.tower)].tolist()
    # The cycles that edges close in a spanning tree of the Cayley graph are a full set of relators.
    images = few_generators(group)
    words = shortest_words(group, images)
    cycles = (
        reduced((*word, 2 * s, *inverse(words[int(group.table[element, image])])))
        for element, word in words.items()
        for s, image in enumerate(images)
    )
    orders = [(2 * s,) * int(group.element_orders[image]) for s, image in enumerate(images)]
    relators = orders + sorted(filter(None, dict.fromkeys(cycles)), key=len)
    count = 8
    while count < len(relators):  # the shortest few are usually enough
        shortened = Presentation.lettered(len(images), relators[:count])
        with suppress(InputError):
            if len(enumerate_group(shortened, max_steps=_STEPS * count * group.order)[0]) == group.order:
                return shortened, images
        count *= 2
    return Presentation.lettered(len(images), relators), images
