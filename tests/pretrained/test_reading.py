import dataclasses
import os
import shutil

import numpy as np
import pytest

from jaxnor.data_pipeline.files import decoding, pictures
from jaxnor.data_pipeline.stores import file_hashes
from jaxnor.model import attention_kernels
from jaxnor.pretrained import reading
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.runtime import hardware
from tests import support


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BATCH", 8)
    monkeypatch.setattr(file_hashes, "TICK", 0)
    for number in range(24):
        (tmp_path / f"{number}.bmp").write_bytes(support.picture_bytes((number, 9, 9), kind="BMP"))
    return [tmp_path / f"{number}.bmp" for number in range(24)]


@pytest.fixture
def opened(monkeypatch):
    names, read = [], pictures.read_bytes
    monkeypatch.setattr(pictures, "read_bytes", lambda path: names.append(path.name) or read(path))
    return names


@pytest.fixture
def fresh(backbone, tmp_path):
    def make(**options):
        given = str(backbone), 28, "float32", 0, tmp_path / "cache"
        return BackboneFeatures.named(*given, **{"summary_only": True} | options)

    return make


def test_each_file_is_read_once_and_again_only_when_it_changes(fresh, paths, opened):
    shutil.copy(paths[0], paths[5])
    paths[9].write_text("<html>")
    files = reading.read(features := fresh(), paths)
    assert sorted(opened) == sorted(path.name for path in paths)
    assert (list(files.problems), files.hashes[5]) == ([9], files.hashes[0])
    hashes = list(files.hashes.values())
    found, expected = features.cache.get(hashes), features.of_pixels(files.pixels(hashes))
    assert found.keys() == {"summary", "colours"}
    for name, x in found.items():
        np.testing.assert_allclose(x, expected[name], atol=2e-3)

    opened.clear()
    before = paths[3].stat()
    paths[3].write_bytes(support.picture_bytes("teal", kind="BMP"))  # Of the same size,
    os.utime(paths[3], ns=(before.st_atime_ns, before.st_mtime_ns))  # and with the same date.
    again = reading.read(fresh(), paths)
    assert sorted(opened) == ["3.bmp", "9.bmp"]
    assert again.hashes == files.hashes | {3: pictures.content_hash(paths[3].read_bytes())}


def test_a_file_that_may_change_within_the_clocks_tick_is_not_remembered(paths, monkeypatch):
    assert file_hashes.stamp(paths[0])
    monkeypatch.setattr(file_hashes, "TICK", 60 * file_hashes.SECOND)
    assert not file_hashes.stamp(paths[0])


def test_after_a_bad_file_a_strict_pass_only_checks_the_rest(fresh, paths):
    paths[1].unlink()
    paths[20].write_text("<html>")
    files = reading.read_together(features := fresh(), paths, strict=True)
    assert list(files.problems) == [1, 20]
    assert len(features.cache.missing(files.hashes.values())) == 22


def test_features_made_in_other_ways_are_cached_apart(fresh):
    ways = [{}, {"merges": True}, {"summary_only": False}]
    features = [fresh(**way) for way in ways]
    whole = dataclasses.replace(features[0].recipe, reduced=False)
    features.append(fresh(recipe=whole))
    for change in ({"tuned_blocks": 1}, {"dtype": "bfloat16"}, {"picture_size": 30}):
        spec = dataclasses.replace(features[2].spec, **change)
        features.append(dataclasses.replace(features[2], spec=spec))
    features.append(dataclasses.replace(features[2], digest="0" * 64))
    assert len({x.cache.folder for x in features}) == 8
    assert features[1].plain.cache.folder == features[0].cache.folder


def test_a_large_sets_regions_stay_out_of_the_cache(fresh, paths, monkeypatch):
    monkeypatch.setattr(reading, "MOST_CACHED", 16)
    features = fresh(summary_only=False)
    features.fit(features.of_pixels(support.backbone_pictures()))
    found = list(reading.each_file(features, paths, features.resize))
    assert [x.hash for x in found] == [pictures.content_hash(x.read_bytes()) for x in paths]
    assert found[-1].inputs["regions"].shape == (49, 64)
    assert not list(features.cache.folder.iterdir())


def test_a_kernel_that_does_not_run_here_gives_way_to_plain_attention(fresh, monkeypatch):
    spec = dataclasses.replace(fresh().spec, dtype="bfloat16")
    monkeypatch.setitem(hardware.PLATFORMS, "cpu", hardware.GPU)
    with support.warnings_logged() as said:
        assert spec.with_fused_attention(4).attention == "plain"
    assert "Fused attention cannot be used" in said.getvalue()
    for error, expected in ((0.01, "cudnn"), (0.5, "plain"), (np.nan, "plain")):
        monkeypatch.setattr(attention_kernels, "error", lambda *_, x=error: x)
        attention_kernels.checked.cache_clear()
        assert spec.with_fused_attention(4).attention == expected
