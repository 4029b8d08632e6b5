"""Every setting of a recommender. The defaults are those of NOR's paper (section 4.2)."""

from jaxnor.config import common
from jaxnor.config.setting import (
    AMOUNT,
    AMOUNT_OR_ZERO,
    COUNT,
    COUNT_OR_ZERO,
    SHARE,
    SWITCH,
    TEXT,
    group,
    one_of,
)
from jaxnor.model.spec import ENCODERS

_DATA = group(
    "data",
    picture_size=(224, COUNT, "Pictures are stretched to a square with this side."),
    embeddings=(True, SWITCH, "Take a catalogue's own embeddings in place of a backbone's."),
    split_seed=(0, COUNT_OR_ZERO, "Draws the splits and questions that the catalogue lacks."),
    negatives=(100, COUNT, "Wrong partners in each drawn candidate list."),
    comments=(True, SWITCH, "Learn to write comments. False is the paper's NOR-CG."),
    templates=(False, SWITCH, "Without comments.csv, learn sentences made from attributes."),
    drop_chatter=(False, SWITCH, 'Do not train on the likes of "thanks for your comments".'),
    drop_absent=(False, SWITCH, "Do not train on comments about items that the pair lacks."),
    vocabulary_size=(92_295, COUNT, "The most words that the model knows."),
    max_words=(30, COUNT, "Longer comments are cut, and counted in the log."),
    max_comments=(8, COUNT, "A pair with more gives a fresh sample of this many at each visit."),
    max_items=(8, COUNT, "Outfits: a longer one gives a fresh sample of this many at each visit."),
)
_MODEL = group(
    "model",
    name=("nor", TEXT, "One in jaxnor/model/registry.py, or a class in the config file."),
    code=("", TEXT, "Identifies the code of such a class. It is set as the file is loaded."),
    pictures=(True, SWITCH, "Read pictures. False is NOR-LF."),
    latent_factors=(True, SWITCH, "Learn a vector for each item (eq. 9). False is NOR-WLF."),
    mutual_attention=(True, SWITCH, "Let each garment choose where to look in the other."),
    cross_attention=(True, SWITCH, "Let each word of a comment choose where to look."),
    channels=(32, COUNT, "Of each convolution: the paper's D1 and D2."),
    pool=(16, COUNT, "The side of a pooled region, in pixels."),
    item_width=(300, COUNT, "Of the visual vector and of the latent factors: half of m."),
    match_width=(256, COUNT, "Of the matching layer: n."),
    word_width=(300, COUNT, "Of a word's embedding: e."),
    state_width=(512, COUNT, "Of the GRU's state: q."),
    towers=(4, COUNT, "NOR+, outfits: small networks that train side by side, as an ensemble."),
    tower_width=(512, COUNT, "NOR+, outfits: of a tower's hidden layer."),
    retrieval_width=(64, COUNT, "NOR+, outfits: of the vector that each tower gives."),
    input_dropout=(0.4, SHARE, "NOR+, outfits: the share of inputs dropped in training."),
    hidden_dropout=(0.3, SHARE, "NOR+, outfits: the same for its hidden layer."),
    colour_weight=(1.5, AMOUNT_OR_ZERO, "NOR+, outfits: the colour histogram's scale."),
    popularity_weight=(1.0, AMOUNT_OR_ZERO, "NOR+: 1 undoes how often popular items are rivals."),
    hard_negatives=(4, COUNT_OR_ZERO, "NOR+: for mutual attention. 0 leaves only a dot product."),
    word_guess=(0.0, AMOUNT_OR_ZERO, "NOR+: the weight of guessing a comment's words at a glance."),
    word_dropout=(0.0, SHARE, "NOR+: the share of earlier words that training hides from the GRU."),
    outfit_loss=(0.0, AMOUNT_OR_ZERO, "Outfits: the weight of telling them from false ones."),
    by_kind=(True, SWITCH, "Outfits: let each two kinds weigh a vector's entries their own way."),
    text=(False, SWITCH, "Outfits: read each item's title and attributes, besides its picture."),
)
_BACKBONE = group(
    "backbone",
    name=("google/siglip-base-patch16-224", TEXT, "A name on Hugging Face, or a folder."),
    tuned_blocks=(0, COUNT_OR_ZERO, "How many of its last blocks to fine-tune."),
    merge_tokens=(None, SWITCH, "Outfits: halve its arithmetic. Auto is on for the default model."),
)
_OPTIMISER = group(
    "optimiser",
    learning_rate=(1e-3, AMOUNT, "Adam's."),
    warmup_epochs=(0.0, AMOUNT_OR_ZERO, "The rate first rises from zero, for so many."),
    decay_epochs=(
        0.0,
        AMOUNT_OR_ZERO,
        "It then falls to zero as a cosine, in so many. 0 is never.",
    ),
    l2=(1e-4, AMOUNT_OR_ZERO, "The weight of eq. 20, against losses that are sums."),
    clip=(5.0, AMOUNT, "Each entry of the gradient is clipped to this size."),
    weight_decay=(0.0, AMOUNT_OR_ZERO, "Decoupled, as in AdamW."),
    average=(0.0, SHARE, "The decay of a moving average of the weights. 0 keeps none."),
    backbone_rate=(0.01, AMOUNT_OR_ZERO, "Tuned blocks learn at this multiple of the rate."),
    comment_rate=(1.0, AMOUNT, "Weights that only comments use learn at this multiple."),
)
_TRAIN = group(
    "train",
    batch_size=(64, COUNT_OR_ZERO, "Examples in a step, over all devices. 0 is up to 128 on each."),
    epochs=(30, COUNT, "The most passes over the training split."),
    min_epochs=(1, COUNT, "Earlier epochs are never chosen as the best."),
    patience=(3, COUNT, "Stop after this many epochs without a better validation score."),
)
_SHOPPER = group(
    "shopper",
    epochs=(12, COUNT_OR_ZERO, "Passes over purchases.csv. With 0, a history counts by likeness."),
    l2=(30.0, AMOUNT_OR_ZERO, "Holds the shopper model to plain likeness, against summed losses."),
)
_DECODE = group(
    "decode",
    beam_size=(3, COUNT, "Comments that beam search keeps at a time."),
    no_repeat=(0, COUNT_OR_ZERO, "No run of this many words comes twice. 0 allows any."),
    specificity=(0.0, AMOUNT_OR_ZERO, "Favours words that suit this pair over common ones."),
    poor_below=(0.25, SHARE, "A match with a lower probability is marked as poor."),
)
_RULES = group(
    "rules",
    in_stock=(True, SWITCH, "Recommend nothing whose `stock` is 0 or says that it is out."),
    same_gender=(True, SWITCH, "Keep to the `gender` of the given items."),
    one_per_product=(True, SWITCH, "List one colourway of each `product`."),
)
_EVALUATION = group(
    "evaluation",
    anchors=(200, COUNT, "The items whose whole looks the report measures."),
    strict_ties=(False, SWITCH, "Count ties as zero in AUC, as eq. 25 does."),
)
_COMPUTE = group(
    "compute",
    tuned_for=(None, one_of("cpu", "gpu", "tpu"), "Whose defaults to take, on any hardware."),
    encoder=(None, one_of(*ENCODERS), "How NOR's encoder is computed. An accelerator times both."),
    picture_batch=(None, COUNT_OR_ZERO, "Pictures convolved at a time; 0 for all."),
    token_chunk=(None, COUNT, "Words in the output layer at a time."),
)
SETTINGS = (
    common.GENERAL | _DATA | common.BAD_PICTURES | _MODEL | _BACKBONE | _OPTIMISER | _TRAIN
    | common.CHECKPOINTS | _SHOPPER | _DECODE | _RULES | _EVALUATION | common.COMPUTE | _COMPUTE
)  # fmt: skip
