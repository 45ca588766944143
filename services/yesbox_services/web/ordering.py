"""Puts like next to like on a page, so that the odd one out catches the eye."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean

from yesbox import Crop

# How far a crop's probability may lie from the first of its run.
RUN_WIDTH = 0.1
# The page marks a crop yes from here on. No run crosses it, so the yeses stay together.
EVEN_ODDS = 0.5
# What two unrelated 63-bit hashes differ by.
_UNKNOWN_DISTANCE = 32

# The crops of one track, or one crop that has none.
Tile = Sequence[Crop]


def like_with_like(crops: Sequence[Crop]) -> list[Crop]:
    """Reorders only within runs of similar probability, and keeps each track as it is."""
    tiles = [list(tile) for _, tile in groupby(crops, key=lambda crop: crop.track or crop)]
    return [crop for run in _runs(tiles) for tile in _chained(run) for crop in tile]


def _runs(tiles: Sequence[Tile]) -> Iterator[list[Tile]]:
    run: list[Tile] = []
    for tile in tiles:
        if run and not _is_as_likely(run[0], tile):
            yield run
            run = []
        run.append(tile)
    if run:
        yield run


def _is_as_likely(first: Tile, second: Tile) -> bool:
    one, other = (fmean(crop.probability for crop in tile) for tile in (first, second))
    return abs(one - other) <= RUN_WIDTH and (one >= EVEN_ODDS) == (other >= EVEN_ODDS)


def _chained(run: Sequence[Tile]) -> list[Tile]:
    """From the best, always on to the nearest that is left. Ties keep their order."""
    chain, left = [run[0]], list(run[1:])
    while left:
        distances = [_distance(chain[-1][-1], tile[0]) for tile in left]
        chain.append(left.pop(distances.index(min(distances))))
    return chain


def _distance(first: Crop, second: Crop) -> int:
    if not (first.look and second.look):
        return _UNKNOWN_DISTANCE
    return (first.look ^ second.look).bit_count()
