import pytest

from jaxnor.data_pipeline.demo import figures, wardrobe
from tests.support import warnings_logged


@pytest.mark.parametrize("has_digest", [True, False])
@pytest.mark.parametrize(
    ("demo", "sizes", "name"), [(wardrobe, (8, 10), "pairs.csv"), (figures, (2,), "*.jpg")]
)
def test_a_truncated_demo_is_drawn_again(tmp_path, monkeypatch, demo, sizes, name, has_digest):
    write = demo.write
    monkeypatch.setattr(demo, "write", lambda folder: write(folder, *sizes))
    path = next(demo.cached(tmp_path).rglob(name))
    whole = path.read_bytes()
    path.write_bytes(whole[:-3])
    for record in () if has_digest else tmp_path.glob("*.sha256"):
        record.unlink()
    left = tmp_path / f".{path.relative_to(tmp_path).parts[0]}.0123abcd.partial"  # By a kill.
    left.mkdir()
    with warnings_logged() as said:
        assert demo.cached(tmp_path) == demo.cached(tmp_path)
    assert not left.exists()
    assert (path.read_bytes(), said.getvalue().count("is damaged")) == (whole, has_digest)
