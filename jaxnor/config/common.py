"""The settings that the recommender and the editor both have."""

from jaxnor.config.setting import AMOUNT_OR_ZERO, COUNT, COUNT_OR_ZERO, SWITCH, TEXTS, group, one_of

GENERAL = group(
    "",
    seed=(0, COUNT_OR_ZERO, "Fixes the first weights, the batch order, negatives and dropout."),
    demo=((), TEXTS, "Overrides, each as name=value, that apply when there is no --data."),
)
BAD_PICTURES = group(
    "data", skip_bad_pictures=(False, SWITCH, "Leave out unusable pictures instead of stopping.")
)
CHECKPOINTS = group(
    "train",
    checkpoint_minutes=(10.0, AMOUNT_OR_ZERO, "Save this often, besides after each epoch."),
)
COMPUTE = group(
    "compute",
    dtype=(None, one_of("float32", "bfloat16"), "Of products. Parameters stay float32."),
    steps_per_dispatch=(None, COUNT, "Steps whose batches are sent to the devices together."),
    log_every=(None, COUNT, "Steps between reads of the loss, the loop's only wait for devices."),
    resident_bytes=(None, COUNT_OR_ZERO, "The most inputs kept on a device; more are streamed."),
    threads=(2, COUNT, "Grain's threads."),
    compilation_cache=(True, SWITCH, "Keep compiled programs between processes."),
    profile=(False, SWITCH, "Trace some steps into the run's tensorboard folder."),
)
