"""The OpenAPI description, with examples of this shop's own items, so each can be sent as it is."""

import copy
from typing import Any

from fastapi import APIRouter, Request

from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, TOP
from jaxnor.recommend.answers import look_id
from jaxnor.recommend.recommender import Recommender
from jaxnor.recommend.storefront.showcase import model_name

router = APIRouter()


@router.get("/openapi.json", include_in_schema=False)
def description(request: Request) -> dict[str, Any]:
    """One who may not read the shop gets a stand-in for each id."""
    recommender = request.app.state.service.recommender
    outfit = _outfit(recommender) if request.state.visitor else {TOP: "TOP-ID", BOTTOM: "BOTTOM-ID"}
    ids = list(outfit.values())
    side = TOP if TOP in outfit else BOTTOM
    model = model_name(recommender.run)
    bodies = {
        "/api/complete": {"items": ids[:1], "k": 3},
        "/api/looks": {"sku": ids[0], "history": ids[1:]},
        "/api/rank": {"ids": ids[:1], "history": ids[1:]},
        "/api/wardrobe": {"items": ids, "k": 3},
        "/api/similar": {"item": ids[0], "k": 3},
        "/api/score": {"outfits": [ids]},
        "/api/explain": {"items": ids},
        "/api/swap": {"items": ids},
        "/api/recommend": {side: outfit.get(side, ids[0]), "k": 3},
        "/api/feedback": {"items": ids, "verdict": "keep"},
        "/api/events": {"type": "view", "model": model, "anchor": ids[0], "look": look_id(ids)},
    }
    found = copy.deepcopy(request.app.openapi())
    for path, body in bodies.items():
        found["paths"][path]["post"]["requestBody"]["content"]["application/json"]["example"] = body
    for path in ("/api/looks", "/api/thumbnail"):
        found["paths"][path]["get"]["parameters"][0]["example"] = ids[0]
    return found


def _outfit(recommender: Recommender) -> dict[str, str]:
    """The ids of two items by their kinds: a top and a bottom, if there are such."""
    index = recommender.search.index
    order = recommender.browser.order
    kinds = sorted(index.kinds.names, key=lambda kind: (kind != TOP, kind != BOTTOM))
    return {kind: index.ids[order[index.kinds.are(kind)[order].argmax()]] for kind in kinds[:2]}
