"""What every benchmark shares: flags, interleaved timing, peak memory and output.

Import it before JAX or jaxnor: it sets them up.
"""

import argparse
import contextlib
import importlib.metadata
import json
import os
import platform
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))  # A bare machine has no installed jaxnor.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch shares the GPU.

from jaxnor.runtime import allocator

Work = Callable[[], Any]  # Does one unit of work, and returns when it is complete.


def parser(description: str | None, rounds: int | None = 7) -> argparse.ArgumentParser:
    """The flags that all benchmarks take."""
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument(
        "--json", nargs="?", const="-", metavar="FILE", help="JSON, printed or to a file"
    )
    if rounds is not None:
        flags.add_argument("--rounds", type=int, default=rounds, help="timings of each contender")
    flags.add_argument("--tiny", action="store_true", help="toy sizes, to check that it runs")
    return flags


def note(message: str) -> None:
    """Progress, on standard error."""
    print(message, file=sys.stderr, flush=True)


def machine() -> dict[str, Any]:
    """The hardware and the versions."""
    import jax

    cpus = Path("/proc/cpuinfo")
    names = [x for x in cpus.read_text().splitlines() if "model name" in x] if cpus.exists() else []
    described = {
        "device": f"{jax.device_count()} x {jax.devices()[0].device_kind}",
        "cpu": names[0].partition(": ")[2] if names else platform.processor(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
    }
    for package in ("jax", "flax", "torch"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            described[package] = importlib.metadata.version(package)
    return described


def resident_bytes(process: int | str = "self", field: str = "VmRSS") -> int:
    """A process's memory from /proc, or 0 on a system without it."""
    status = Path(f"/proc/{process}/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def _in_use() -> int:
    """Bytes in use on the accelerator by JAX and PyTorch or, on a CPU, by this process."""
    import jax

    stats = jax.local_devices()[0].memory_stats()
    torch = sys.modules.get("torch")
    if not stats:
        return resident_bytes()
    return stats["bytes_in_use"] + (torch.cuda.memory_allocated() if torch else 0)


@contextlib.contextmanager
def peak_memory() -> Iterator[list[int]]:
    """Samples how far memory rises above its level at entry."""
    start = _in_use()
    peak = [0]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.002):
            peak[0] = max(peak[0], _in_use() - start)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield peak
    finally:
        done.set()
        thread.join()


def seconds(work: Work) -> float:
    """One timing."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def fastest(what: str, options: dict[Any, Callable[[], Work]], trials: int = 3) -> Any:
    """Builds and warms each option, times them in turn, and returns the quickest one's key."""
    if len(options) == 1:
        return next(iter(options))
    ready = {}
    for key, build in options.items():
        try:
            ready[key] = build()
            ready[key]()
        except RuntimeError as error:  # No compiler, or no memory for it: it cannot be the best.
            note(f"  {what} {key} failed: {str(error)[:200]}")
            ready.pop(key, None)
    rounds = [{key: seconds(work) for key, work in ready.items()} for _ in range(trials)]
    times = {key: min(each[key] for each in rounds) for key in ready}
    note(f"  tuning {what}: " + ", ".join(f"{key} {value:.3g} s" for key, value in times.items()))
    return min(times, key=times.__getitem__)


def race(
    contenders: dict[str, Work],
    rounds: int,
    *,
    units: dict[str, int] | None = None,
    slow: tuple[str, ...] = (),
) -> dict[str, dict[str, Any]]:
    """Times contenders in turn, in an order that is reversed after each round.

    The first call, which compiles, is reported apart, with the memory that it needs. Times are
    divided by a contender's `units`. Those in `slow` run in the first two rounds only.
    """
    results: dict[str, dict[str, Any]] = {"first_call_seconds": {}, "peak_bytes": {}}
    for name, work in contenders.items():
        allocator.release_freed_memory()  # What earlier work left would hide a contender's needs.
        with peak_memory() as peak:
            results["first_call_seconds"][name] = seconds(work)
        results["peak_bytes"][name] = peak[0]
    for name in contenders.keys() - set(slow):
        contenders[name]()  # Takes back the memory that was released above.
    times: dict[str, list[float]] = {name: [] for name in contenders}
    system: dict[str, list[float]] = {name: [] for name in contenders}
    for number in range(rounds):
        for name in list(contenders)[:: -1 if number % 2 else 1]:
            if number < 2 or name not in slow:
                before = os.times().system
                count = (units or {}).get(name, 1)
                times[name].append(seconds(contenders[name]) / count)
                system[name].append(round((os.times().system - before) / count, 5))
        note(f"  round {number + 1}: " + ", ".join(f"{k} {v[-1]:.4g}" for k, v in times.items()))
    return {
        "seconds": {name: statistics.median(each) for name, each in times.items()},
        "spread": {name: [min(each), max(each)] for name, each in times.items()},
        "rounds": times,
        "rounds_in_the_kernel": system,  # Large where a round had to fault in fresh memory.
    } | results


def lead(raced: dict[str, dict[str, Any]], over: str, ours: str = "jaxnor") -> float:
    """How many times as fast jaxnor was: the median of each round's ratio.

    A shared host drifts by a quarter within minutes. That cancels within a round, but not in a
    ratio of medians, which may come from different rounds.
    """
    pairs = zip(raced["rounds"][over], raced["rounds"][ours], strict=False)
    return statistics.median(theirs / own for theirs, own in pairs)


def least_cosine(one: Any, other: Any) -> float:
    """Between the rows of two arrays."""
    one = one.astype(float)
    other = other.astype(float)
    return float(((one * other).sum(1) / ((one**2).sum(1) * (other**2).sum(1)) ** 0.5).min())


def require_one_device() -> None:
    """Refuses a race in which PyTorch would not run on the same single device as JAX."""
    import jax
    import torch

    theirs = "gpu" if torch.cuda.is_available() else "cpu"
    if jax.default_backend() != theirs or jax.device_count() > 1:
        raise SystemExit(
            f"JAX has {jax.device_count()} {jax.default_backend()} device(s) and PyTorch has one "
            f"{theirs}, so a ratio would mean nothing. CUDA_VISIBLE_DEVICES=0 picks one GPU; on a "
            "TPU, accelerator.py times jaxnor alone."
        )


def report(results: dict[str, Any], destination: str | None, text: str = "") -> None:
    """Prints the results as `text`, an outline or as JSON, or writes the JSON to a file."""
    results = {"machine": machine()} | results
    if destination == "-":
        print(json.dumps(results, indent=1))
        return
    if destination:
        Path(destination).write_text(json.dumps(results, indent=1))
    print(text) if text else _outline(results, "")


def _outline(tree: dict[str, Any], indent: str) -> None:
    def shown(value: Any) -> str:
        if isinstance(value, list):
            return (" to " if len(value) == 2 else " ").join(map(shown, value))
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    for name, value in tree.items():
        if name.startswith("rounds"):  # They were shown as they came, and are in the JSON.
            continue
        if not isinstance(value, dict):
            print(f"{indent}{name}: {shown(value)}")
        elif any(isinstance(each, dict) for each in value.values()):
            print(f"{indent}{name}:")
            _outline(value, indent + "  ")
        else:
            print(f"{indent}{name}: " + ", ".join(f"{k} {shown(v)}" for k, v in value.items()))
