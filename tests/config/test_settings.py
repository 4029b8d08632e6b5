"""The typed settings, configs made from them, and `jaxnor config`."""

import json

import jax
import numpy as np
import pytest

from jaxnor import InputError, config
from jaxnor.config import compute, loading, own_models, setting
from tests.support import cli


def checked(values, given, default=1):
    return setting.Setting(default, values, "").checked("x", given)


@pytest.mark.parametrize(
    ("values", "given", "expected"),
    [
        (setting.COUNT, "12", 12),
        (setting.COUNT, "1_000", 1000),
        (setting.COUNT_OR_ZERO, 0, 0),
        (setting.AMOUNT, "1E-3", 0.001),
        (setting.AMOUNT, 2, 2.0),
        (setting.SHARE, ".5", 0.5),
        (setting.COUNT, np.int64(3), 3),
        (setting.AMOUNT, np.float32(0.001), 0.001),
        (setting.AMOUNT, np.logspace(-3, -2, 2)[0], 0.001),
        (setting.SWITCH, np.True_, True),
        (setting.SWITCH, "False", False),
        (setting.SWITCH, "1", True),
        (setting.TEXT, "007", "007"),
        (setting.TEXTS, ["a=1"], ("a=1",)),
        (setting.one_of("a", "b"), "b", "b"),
    ],
)
def test_a_value_is_read_as_its_type(values, given, expected):
    found = checked(values, given)
    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("values", "given", "message"),
    [
        (setting.COUNT, 0, "above 0, not 0"),
        (setting.COUNT, "1.5", "a whole number"),
        (setting.COUNT, True, "a whole number"),
        (setting.COUNT, None, "a whole number"),
        (setting.COUNT_OR_ZERO, -1, "0 or above 0"),
        (setting.AMOUNT, "inf", "above 0"),
        (setting.AMOUNT, "fast", "a number, not 'fast'"),
        (setting.SHARE, 1, "below 1"),
        (setting.SWITCH, 2, "true or false"),
        (setting.TEXT, 7, "text"),
        (setting.one_of("a", "b"), "c", "a or b, not 'c'"),
    ],
)
def test_another_value_is_refused_with_what_is_wanted(values, given, message):
    with pytest.raises(InputError, match=f"x must be {message}"):
        checked(values, given)


def test_only_a_setting_that_the_hardware_chooses_may_be_unset():
    assert checked(setting.COUNT, None, default=None) is None


@pytest.mark.parametrize("system", loading.SETTINGS)
def test_every_default_is_valid_and_explained_and_survives_json(system):
    for name, each in loading.SETTINGS[system].items():
        assert each.checked(name, each.default) == each.default
        assert each.meaning.endswith("."), name
    defaults = config.defaults(system)
    assert config.system_of(defaults) == system
    assert config.restore(json.loads(defaults.to_json())) == defaults


def test_overrides_change_a_locked_copy():
    base = config.defaults()
    changed = config.override(base, {"train.epochs": "2", "compute.log_every": 5, "seed": 3})
    assert set(config.flatten(changed)) - set(config.flatten(base)) == {
        ("train.epochs", 2),
        ("compute.log_every", 5),
        ("seed", 3),
    }
    assert (base, changed.is_locked) == (config.defaults(), True)
    with pytest.raises(InputError, match=r"no setting is named edit\.step"):
        config.override(base, {"edit.step": 1})


def test_a_saved_config_takes_the_defaults_of_later_settings():
    assert config.restore({"seed": 4}) == config.override(config.defaults(), {"seed": 4})


def test_the_demos_overrides_give_way_to_the_users():
    usual = dict(entry.split("=") for entry in config.load("nor").demo)
    found, taken = loading.resolve("nor", {"train.epochs": 77}, is_demo=True)
    assert (found.train.epochs, taken.keys()) == (77, usual.keys() - {"train.epochs"})
    assert found.data.picture_size == int(usual["data.picture_size"])
    assert loading.resolve("nor", {}, is_demo=False) == (config.load("nor"), {})


def test_a_config_file_is_checked_as_flags_are(tmp_path):
    lines = ["import jaxnor.config", "config = jaxnor.config.defaults()", "config.seed = -1"]
    (tmp_path / "mine.py").write_text("\n".join([*lines, "get_config = lambda: config"]))
    with pytest.raises(InputError, match="seed must be 0 or above 0"):
        config.load(tmp_path / "mine.py")


@pytest.mark.parametrize("name", sorted(own_models.packaged()))
def test_the_config_command_prints_every_setting_with_its_value_and_meaning(name, capsys):
    status, out, err = cli(capsys, "config", name, "--config.seed=7")
    expected = config.override(config.load(name), {"seed": 7})
    known, printed = loading._settings(expected), {}
    for line in out.splitlines():
        assignment, meaning = line.split("  # ")
        key, value = assignment.rstrip().split(" = ")
        assert meaning == known[key].meaning
        printed[key] = None if value == "auto" else json.loads(value)
    assert (status, err) == (0, "")
    assert printed == dict(config.flatten(json.loads(expected.to_json())))
    loading.resolve(name, {}, is_demo=True)  # Its demo overrides are valid too.


def test_the_config_command_suggests_a_close_name(capsys):
    status, out, err = cli(capsys, "config", "nor", "--config.train.epoch=1")
    assert (status, out, "try train.epochs" in err) == (2, "", True)


@pytest.mark.parametrize(
    ("told", "wanted", "used"), [(None, True, True), (None, False, False), ("mine", True, False)]
)
def test_compiled_programs_go_in_the_cache_unless_told_otherwise(
    cache, monkeypatch, told, wanted, used
):
    changed = {}
    monkeypatch.setattr(type(jax.config), "jax_compilation_cache_dir", told)
    monkeypatch.setattr(jax.config, "update", changed.__setitem__)
    settings = config.override(config.defaults(), {"compute.compilation_cache": wanted})
    compute.use_compilation_cache(settings)
    assert changed.get("jax_compilation_cache_dir") == (str(cache / "compiled") if used else None)
