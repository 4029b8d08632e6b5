"""Joining the processes of one run, and keeping them in step where no device is involved."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterator

import jax
from jax._src import distributed  # JAX has no public name for the coordinator's key-value store.

from jaxnor.data_pipeline.errors import InputError, TrainingError

POLL_SECONDS = 0.2
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")

# The blocks of `together` that this process is in: each one's name, and a count of those inside it.
_meetings = [("jaxnor", itertools.count())]


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """Connects this process to the others. JAX asks the cluster for whatever is None."""
    host, _, port = (coordinator or "").rpartition(":")
    if coordinator and not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"--coordinator needs HOST:PORT, not {coordinator!r}")
    if coordinator and None in (processes, process_id):
        raise InputError("--coordinator needs --processes and --process-id")
    # The service takes over SIGTERM for a protocol that the loop does not use.
    jax.config.update("jax_enable_preemption_service", False)
    # JAX listens on every interface, which a run within one machine has no need of.
    private = coordinator if host in _LOOPBACK else None
    try:
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            local_device_ids=None if _shares_gpus() else [],  # An empty list hides none.
            coordinator_bind_address=os.environ.get("JAX_COORDINATOR_BIND_ADDRESS") or private,
        )
    except ValueError as error:
        raise InputError(
            f"cannot join the other processes: {error} Outside a TPU pod, srun or mpirun, give "
            "--coordinator HOST:PORT, --processes N and a --process-id from 0 to N-1"
        ) from error


def _shares_gpus() -> bool:
    """Whether some of the GPUs that this process sees are for other processes.

    JAX assumes so under any launcher, and then keeps only the GPU with the task's local rank.
    """
    setting = os.environ.get
    if setting("JAX_LOCAL_DEVICE_IDS"):
        return True
    if (visible := setting("CUDA_VISIBLE_DEVICES")) and "," not in visible:
        return False  # As with `srun --gpus-per-task=1`, where each task's GPU is its number 0.
    if ranks_here := setting("OMPI_COMM_WORLD_LOCAL_SIZE"):
        return int(ranks_here) > 1  # Under mpirun, Slurm's tasks are Open MPI's daemons.
    return int(setting("SLURM_STEP_NUM_TASKS", 1)) > int(setting("SLURM_STEP_NUM_NODES", 1))


@contextlib.contextmanager
def together() -> Iterator[None]:
    """A block that no process gets past until all have finished it, however long that takes.

    If it raises on one process, the others raise `TrainingError` at its end. They wait on the
    coordinator, because a device collective and JAX's barrier at exit both time out.
    """
    if jax.process_count() == 1:
        yield
        return
    store = distributed.global_state.client
    outcome = "failed"
    assert store is not None
    outer, inside = _meetings[-1]
    meeting = f"{outer}-{next(inside)}"
    _meetings.append((meeting, itertools.count()))
    try:
        yield
        outcome = "finished"
    finally:
        _meetings.pop()
        store.key_value_set(f"{meeting}/{jax.process_index()}", outcome)
    while True:
        arrived = store.key_value_dir_get(meeting)
        # A process that failed in an enclosing block never comes to this one.
        around = [entry for name, _ in _meetings[1:] for entry in store.key_value_dir_get(name)]
        if failed := [key.rpartition("/")[2] for key, its in arrived + around if its == "failed"]:
            raise TrainingError(f"process {failed[0]} has stopped; its own output says why")
        if len(arrived) == jax.process_count():
            return
        time.sleep(POLL_SECONDS)
