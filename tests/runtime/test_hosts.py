"""What JAX makes of each way of launching, with its network mocked."""

import os
from types import SimpleNamespace
from unittest import mock

import jax
import pytest
from jax._src import clusters, distributed

import jaxnor
from jaxnor.runtime import hosts

ADDRESS = "127.0.0.1:1234"
BY_CLUSTER, BY_FLAGS = (None, None, None), (ADDRESS, 2, 1)


def slurm(tasks, nodes, local_rank):
    return {
        "SLURM_JOB_ID": 7,
        "SLURM_STEP_NODELIST": "127.0.0.1",
        "SLURM_STEP_NUM_NODES": nodes,
        "SLURM_STEP_NUM_TASKS": tasks,
        "SLURM_NTASKS": tasks,
        "SLURM_PROCID": 1,
        "SLURM_LOCALID": local_rank,
    }


def open_mpi(ranks_here, local_rank):
    return {
        "OMPI_MCA_orte_hnp_uri": "1531576320.0;tcp://127.0.0.1:34911",
        "OMPI_COMM_WORLD_SIZE": 2 * ranks_here,
        "OMPI_COMM_WORLD_RANK": 1,
        "OMPI_COMM_WORLD_LOCAL_SIZE": ranks_here,
        "OMPI_COMM_WORLD_LOCAL_RANK": local_rank,
    }


@pytest.fixture
def join(monkeypatch):
    """Runs JAX's own start-up, which can open no socket and knows only of two launchers."""
    network, settings, state = mock.Mock(), {}, distributed.State()
    monkeypatch.setattr(distributed, "_jax", network)
    monkeypatch.setattr(distributed.config, "update", settings.__setitem__)
    monkeypatch.setattr(jax.config, "update", settings.__setitem__)
    monkeypatch.setattr(jax.distributed, "initialize", state.initialize)
    launchers = [clusters.OmpiCluster, clusters.SlurmCluster]
    monkeypatch.setattr(clusters.ClusterEnv, "_cluster_types", launchers)

    def joined(flags, environment):
        with mock.patch.dict(os.environ, {k: str(v) for k, v in environment.items()}, clear=True):
            hosts.join(*flags)
        service = network.get_distributed_runtime_service.call_args
        return SimpleNamespace(
            process=state.process_id,
            gpus=settings.get("jax_cuda_visible_devices", "all"),
            listens_on=service and service.args[0],
        )

    return joined


@pytest.mark.parametrize("flags", [BY_CLUSTER, BY_FLAGS])
@pytest.mark.parametrize(
    ("environment", "gpus"),
    [
        (slurm(2, 2, 0), "all"),
        (slurm(2, 2, 0) | {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}, "all"),
        (slurm(2, 2, 0) | {"JAX_LOCAL_DEVICE_IDS": "2,3"}, "2,3"),
        (slurm(8, 2, 1), "1"),
        (slurm(8, 2, 1) | {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}, "1"),
        (slurm(8, 2, 1) | {"CUDA_VISIBLE_DEVICES": "0"}, "all"),
        (open_mpi(1, 0), "all"),
        (open_mpi(4, 1), "1"),
        (open_mpi(4, 1) | slurm(2, 2, 0), "1"),
    ],
)
def test_a_process_takes_the_gpus_that_no_other_needs(join, flags, environment, gpus):
    joined = join(flags, environment)
    assert (joined.process, joined.gpus) == (1, gpus)


@pytest.mark.parametrize(
    ("coordinator", "environment", "address"),
    [
        ("host0.invalid:1234", {}, "[::]:1234"),
        ("host0.invalid:1234", {"JAX_COORDINATOR_BIND_ADDRESS": ADDRESS}, ADDRESS),
        (ADDRESS, {}, ADDRESS),
        (ADDRESS, {"JAX_COORDINATOR_BIND_ADDRESS": "127.0.0.2:1234"}, "127.0.0.2:1234"),
    ],
)
def test_where_the_coordinator_listens(join, coordinator, environment, address):
    assert join((coordinator, 2, 0), environment).listens_on == address


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("127.0.0.1", 2, 0), "needs HOST:PORT"),
        (("127.0.0.1:99999", 2, 0), "needs HOST:PORT"),
        ((ADDRESS, 2, None), "needs --processes and --process-id"),
        ((ADDRESS, 2, 2), "from 0 to N-1"),
        (BY_CLUSTER, "Outside a TPU pod, srun or mpirun"),
    ],
)
def test_a_launch_that_cannot_work_is_refused(join, flags, message):
    with pytest.raises(jaxnor.InputError, match=message):
        join(flags, {})
