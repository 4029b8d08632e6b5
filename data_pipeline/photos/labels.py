"""The label sets of clothing masks, and reading a mask into one of them."""

import dataclasses
import io
import math

import numpy as np
import scipy.io
import scipy.ndimage
from jaxtyping import UInt8

from ..errors import InputError, TooLargeError
from ..files import pictures

# Every label set starts with these eight.
BACKGROUND, HAT, HAIR, GLASSES, TOP, SKIRT, PANTS, DRESS = range(8)
EDITED = range(TOP, DRESS + 1)
GARMENTS = ("top", "skirt", "pants", "dress")  # Their names.
_FIRST = ("background", "hat", "hair", "glasses", *GARMENTS)
MAX_PIXELS = 25_000_000  # Of a mask.
WAIST = 1 / 3  # Of a person's height, from the top. It is a high one.

Labels = UInt8[np.ndarray, "height width"]


@dataclasses.dataclass(frozen=True)
class Scheme:
    """A data set's labels. Its mask files hold values below `stored`."""

    name: str
    labels: tuple[str, ...]
    stored: int

    def numbers(self, *words: str) -> list[int]:
        """The labels whose names end with one of these words."""
        return [n for n, label in enumerate(self.labels) if label.endswith(words)]

    @property
    def head(self) -> list[int]:
        """What an edit never paints over."""
        return self.numbers("hat", "hair", "glasses", "face")


_SIDED = ("left shoe", "right shoe", "face", "left leg", "right leg", "left arm", "right arm")
ATR = Scheme("ATR", (*_FIRST, "belt", *_SIDED, "bag", "scarf"), stored=18)
CCP = Scheme("CCP", (*_FIRST, "belt", "shoes", "face", "skin", "bag", "scarf"), stored=59)
# The shipped parser's. In the two above, a coat is a top.
LAYERED = Scheme("the parser", (*CCP.labels, "outerwear"), stored=len(CCP.labels) + 1)
SHOES, SKIN, BAG, OUTERWEAR = LAYERED.numbers("shoes", "skin", "bag", "outerwear")
SCHEMES = {scheme.name: scheme for scheme in (ATR, CCP)}

# CCP's 59 values by our label. The others are skin, hosiery and small accessories, and become skin.
_CCP_VALUES = {
    "background": (0,),
    "hat": (20,),
    "hair": (19,),
    "glasses": (17, 47),
    "top": (4, 5, 6, 8, 10, 11, 13, 22, 24, 26, 38, 46, 48, 49, 51, 54, 55),
    "skirt": (42,),
    "pants": (25, 27, 31, 40),
    "dress": (14, 35),
    "belt": (3,),
    "shoes": (7, 12, 16, 21, 28, 32, 36, 39, 43, 58),
    "bag": (2, 33, 56),
    "scarf": (37, 52),
}
_CCP_SKIN = 41
_CCP_OUTERWEAR = (4, 10, 11, 13, 24, 46, 55)  # Blazer, cape, cardigan, coat, jacket, suit, vest.


def read_mask(content: bytes, scheme: Scheme, size: tuple[int, int]) -> Labels:
    """A mask file, as a picture or CCP's `.mat`, for a photo of this width and height."""
    if scheme is LAYERED and content.startswith(b"MATLAB"):
        labels = read_mask(content, CCP, size)
        return np.where(np.isin(_matrix(content), _CCP_OUTERWEAR), np.uint8(OUTERWEAR), labels)
    values = _matrix(content) if content.startswith(b"MATLAB") else _picture(content)
    if values.shape[::-1] != size:
        sides = *values.shape[::-1], *size
        raise InputError("a mask of {} x {} pixels for a photo of {} x {}".format(*sides))
    found = np.unique(values)
    wanted = f"{scheme.name}'s labels, 0 to {scheme.stored - 1}"
    if len(foreign := np.setdiff1d(found, np.arange(scheme.stored))):
        listed = ", ".join(f"{value:g}" for value in foreign[-5:])
        raise InputError(f"a mask with the label {listed}; it must use {wanted}")
    if scheme is CCP and 0 < found[-1] < ATR.stored:  # Hair is 19 there, and skin 41.
        raise InputError(f"a mask in another label scheme, probably ATR's; it must use {wanted}")
    return _from_ccp(values.astype(np.uint8)) if scheme is CCP else values.astype(np.uint8)


def _picture(content: bytes) -> np.ndarray:
    picture = pictures.upright(content, MAX_PIXELS)
    if picture.format == "JPEG" or content.startswith(b"\xff\xd8"):
        raise InputError("a JPEG, whose compression alters labels; save the mask as a PNG")
    values = np.asarray(picture)  # Of a palette picture, the indices.
    if values.ndim == 3 and len(values.T) > 2 and np.ptp(values[..., :3], axis=-1).any():
        raise InputError("a mask in colours; each pixel's value must be its label")
    return (values[..., 0] if values.ndim == 3 else values).astype(np.int32)


def _matrix(content: bytes) -> np.ndarray:
    try:
        listed = {name: shape for name, shape, _ in scipy.io.whosmat(io.BytesIO(content))}
        if len(listed.get("groundtruth", ())) != 2:
            raise InputError("a MATLAB file without the matrix `groundtruth`")
        if math.prod(listed["groundtruth"]) > MAX_PIXELS:
            raise TooLargeError(f"larger than the limit of {MAX_PIXELS // 10**6} megapixels")
        matrices = scipy.io.loadmat(io.BytesIO(content), variable_names=["groundtruth"])
        return matrices["groundtruth"].astype(np.float32)
    except InputError:
        raise
    except Exception as error:  # SciPy's reader raises a dozen kinds for a damaged file.
        raise InputError(f"a MATLAB file that cannot be read ({error})") from error


def _from_ccp(values: Labels) -> Labels:
    """CCP has one label for all skin. The face is the part most beside hair, hat or glasses."""
    table = np.full(CCP.stored, CCP.labels.index("skin"), np.uint8)
    for name, members in _CCP_VALUES.items():
        table[list(members)] = CCP.labels.index(name)
    labels = table[values]
    parts, _ = scipy.ndimage.label(values == _CCP_SKIN)
    beside_head = scipy.ndimage.maximum_filter(np.isin(labels, (HAT, HAIR, GLASSES)), 7)
    contact = np.bincount(parts[beside_head & (parts > 0)], minlength=1)
    faces = np.flatnonzero(contact > contact.max() / 4)  # Glasses can cut a face in two.
    labels[np.isin(parts, faces)] = CCP.labels.index("face")
    return labels


def areas(labels: np.ndarray) -> np.ndarray:
    """Each garment's pixels in label maps [..., height, width]."""
    return np.stack([(labels == label).sum(axis=(-2, -1)) for label in EDITED], axis=-1)


def worn(labels: np.ndarray) -> np.ndarray:
    """For each garment, whether it covers 2% of the person: less is a slip of the mask."""
    return areas(labels) > 0.02 * np.count_nonzero(labels, axis=(-2, -1))[..., None]


def with_true_skirts(labels: Labels) -> Labels:
    """A dress that starts below the waist becomes a skirt. CCP calls many skirts dresses."""
    person = np.nonzero(labels)[0]
    dress = np.nonzero(labels == DRESS)[0]
    if not len(dress) or np.percentile(dress, 5) - person[0] < WAIST * np.ptp(person):
        return labels
    return np.where(labels == DRESS, np.uint8(SKIRT), labels)
