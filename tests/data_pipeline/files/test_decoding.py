import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from jaxnor.data_pipeline.files import decoding, pictures
from jaxnor.data_pipeline.files.pictures import Resize
from tests import support

# A user's program, with no `if __name__ == "__main__"`.
SCRIPT = """
import multiprocessing, sys, time
from pathlib import Path
from jaxnor.data_pipeline.files import decoding, pictures
print("started", flush=True)
decoding.worker_count, decoding.BATCH = lambda *_: 2, 3
paths = sorted(Path(sys.argv[1]).glob("*.png"))
for number, (files, pixels) in enumerate(decoding.decoded(paths, pictures.Resize(4))):
    print(*pixels[:, 0, 0, 0], flush=True)
    if number == 2:
        print(*(child.pid for child in multiprocessing.active_children()), flush=True)
        time.sleep(60)
"""


def test_files_come_in_order_with_their_problems(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BATCH", 2)
    contents = [support.picture_bytes((n, 0, 0), (30, 60)) for n in range(5)]
    contents[2] = b"<html>"
    for number, content in enumerate(contents):
        (tmp_path / f"{number}.png").write_bytes(content)
    batches = list(decoding.decoded([tmp_path / f"{n}.png" for n in range(6)], Resize(4)))
    files = [file for batch in batches for file in batch.files]
    assert np.concatenate([x.pixels[:, 0, 0, 0] for x in batches]).tolist() == [0, 1, 0, 3, 4, 0]
    assert [x.problem[:13] for x in files] == ["", "", "not a picture", "", "", "cannot be rea"]
    assert files[3].hash == pictures.content_hash(contents[3])
    assert Image.open(io.BytesIO(files[3].thumbnail)).size == (30, 60)


def test_workers_do_not_run_the_users_script_and_end_with_it(tmp_path):
    for number in range(30):
        (tmp_path / f"{number:02}.png").write_bytes(support.picture_bytes((number, 0, 0)))
    (tmp_path / "mine.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "mine.py", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline().strip() for _ in range(5)]
        os.kill(process.pid, signal.SIGKILL)
    assert lines[:4] == ["started", "0 1 2", "3 4 5", "6 7 8"]
    workers = [Path(f"/proc/{pid}/cmdline") for pid in lines[4].split()]
    assert len(workers) == 2

    def alive():
        return any(path.exists() and path.read_bytes() for path in workers)

    for _ in range(100):
        time.sleep(0.1 * alive())
    assert not alive()


@pytest.mark.parametrize(
    ("files", "free", "expected"),
    [(10**6, 2**40, 96), (9000, 2**40, 4), (3000, 2**40, 0), (10**6, 64 * 2**20, 0)],
)
def test_there_is_a_worker_for_each_core_if_it_pays_and_fits(monkeypatch, files, free, expected):
    monkeypatch.setattr(decoding, "cores", lambda: 96)
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": free}))
    assert decoding.worker_count(files, 224) == expected


@pytest.mark.parametrize(
    ("size", "expected"), [((2000, 1000), (250, 500)), ((900, 300), (300, 900))]
)
def test_a_jpeg_is_decoded_no_larger_than_it_has_to_be(size, expected):
    exif = Image.Exif()
    exif[0x0112] = 6
    content = support.picture_bytes((200, 30, 40), size, kind="JPEG", exif=exif)
    assert pictures.upright(content, least_side=224).size == expected
    reduced, whole = (Resize(224, is_reduced)(content).pixels for is_reduced in (True, False))
    np.testing.assert_allclose(reduced, whole, atol=2)
    np.testing.assert_array_equal(whole, pictures.to_pixels(pictures.decode(content), 224))
