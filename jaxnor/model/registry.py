"""The models that a config can name."""

from jaxnor.model import baselines
from jaxnor.model.interface import OutfitModel
from jaxnor.model.nor import Nor
from jaxnor.model.nor_plus import NorPlus
from jaxnor.model.set_model import SetModel

MODELS: dict[str, type[OutfitModel]] = {
    "nor": Nor,
    "nor_plus": NorPlus,
    "outfits": SetModel,
    "nrt": baselines.Nrt,
    "dvbpr": baselines.Dvbpr,
    "setrnn": baselines.SetRnn,
    "ibr": baselines.Ibr,
    "bpr_dae": baselines.BprDae,
}
