"""One picture of what the networks will see."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from foldwise.cohort.cohort import Cohort
from foldwise.cohort.storage import atomic

COLUMNS, MIN_TILES, MAX_TILES = 4, 16, 64
TILE, CAPTION, GAP = 320, 18, 8


def write_contact_sheet(path: Path, cohort: Cohort) -> None:
    """Every class of every site is shown, as far as there is room. The test part stays out of sight."""
    samples = cohort.samples.iloc[cohort.rows(*cohort.folds)]
    kinds = list(samples.filter(["site", "label"]))
    turns = samples.groupby(kinds).cumcount()
    count = np.clip(COLUMNS * -(-(turns == 0).sum() // COLUMNS), MIN_TILES, MAX_TILES)
    shown, items = samples.loc[turns.nsmallest(count).index].sort_values(kinds), cohort.items.open()
    tiles = [ImageOps.contain(Image.fromarray(items[index]), (TILE, TILE)) for index in shown["first_item"]]
    width, height = tiles[0].width + GAP, tiles[0].height + CAPTION + GAP
    sheet = Image.new("RGB", (COLUMNS * width + GAP, -(-len(tiles) // COLUMNS) * height + GAP), "#C9D2DA")
    for number, (tile, names) in enumerate(zip(tiles, shown[kinds].to_numpy(), strict=True)):
        left, top = GAP + number % COLUMNS * width, GAP + number // COLUMNS * height
        ImageDraw.Draw(sheet).text((left, top), " ".join(": ".join(names).split())[:45], "black", font_size=13)
        sheet.paste(tile, (left, top + CAPTION))
    with atomic(path) as partial:
        sheet.save(partial, compress_level=1)
