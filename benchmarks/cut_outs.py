"""Does a shop's recommender still judge well when the pieces are cut out of street photos?

python benchmarks/cut_outs.py --shop runs/shop --data ccp/ [--split valid] [--masks DIR] [--json]

A real outfit is all of a photo's cut-outs. A spoiled one has one of them from another photo.

- "auc": how often a real outfit scores above a spoiled one, as the project measures it elsewhere.
- "paired": how often it scores above its own spoiled copy.
- "above_the_shop": how often the other photo's cut-out beats a random item of the shop. Neither
  was chosen for the outfit, so a fair judge gives about a half.
"""

import dataclasses
from pathlib import Path

import harness
import numpy as np
from tqdm import tqdm

from jaxnor import InputError, ShopEditor
from jaxnor.data_pipeline.photos import layouts
from jaxnor.evaluation.outfits import auc
from jaxnor.recommend.items.pieces import Piece, arranged, piece_of

SWAPS = 20  # For each outfit.


def measured(editor: ShopEditor, outfits: list[list[Piece]]) -> dict[str, float]:
    """The same swaps are drawn for every call."""
    run = editor.shop.run
    index = editor.shop.search.index
    rng = np.random.default_rng(0)
    rows = []
    for outfit in outfits:
        others = [x for other in outfits if other is not outfit for x in other]
        real = run.score(arranged(run.model, outfit))
        for slot in rng.integers(len(outfit), size=SWAPS):
            donors = [x for x in others if x.kind == outfit[slot].kind] or outfit[slot : slot + 1]
            sold = piece_of(index, rng.choice(np.flatnonzero(index.kinds.are(outfit[slot].kind))))
            rest = outfit[:slot] + outfit[slot + 1 :]
            swapped = ([*rest, x] for x in (donors[rng.integers(len(donors))], sold))
            rows.append([real, *(run.score(arranged(run.model, x)) for x in swapped)])
    real, spoiled, shops = np.array(rows).T
    each = auc(real[::SWAPS], spoiled)
    return {
        "auc": each.mean(),
        "paired": (real > spoiled).mean(),
        "above_the_shop": (spoiled > shops).mean(),
        "spoiled_probability": np.mean([run.rating(x).probability or np.nan for x in spoiled]),
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=None)
    flags.add_argument("--shop", type=Path, required=True, help="a recommender's run")
    flags.add_argument("--data", type=Path, required=True, help="CCP's folder")
    flags.add_argument("--split", choices=("valid", "test"), default="test")
    flags.add_argument("--masks", type=Path, help="those that parsing.py wrote, to save parsing")
    args = flags.parse_args()
    editor = ShopEditor(args.shop)
    reader = editor.shop.run.reader
    found: dict[bool, list[list[Piece]]] = {False: [], True: []}
    for source in tqdm(layouts.ccp_split(args.data, args.split)[: 4 if args.tiny else None]):
        try:
            mask = args.masks and args.masks / f"{source.photo.stem}.png"
            worn = [
                x for x in editor.garments(source.photo, mask=mask) if x.kind in editor.shop.kinds
            ]
        except InputError as error:
            harness.note(f"{source.photo.name}: {error}")
            continue
        for is_mended, outfits in found.items() if len(worn) > 1 else ():
            photos = [dataclasses.replace(reader.decode(x), is_cut_out=is_mended) for _, x in worn]
            named = zip(photos, worn, strict=True)
            outfits.append([reader.piece(x, kind, kind, trusted=True) for x, (kind, _) in named])
    results = {
        "outfits": len(found[True]),
        "as_any_photo": measured(editor, found[False]),
        "as_in_a_studio": measured(editor, found[True]),
    }
    harness.report(results, args.json)
