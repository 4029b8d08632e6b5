"""The program in a process forked from one that has imported it, which spares each 4 seconds."""

import atexit
import multiprocessing
import os
import sys
from unittest import mock

import jax

from jaxnor import main

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["jaxnor.jobs.training"])


def _program(arguments, environment, log, devices):
    os.environ.update(environment)
    jax.config.update("jax_num_cpu_devices", devices)
    with log.open("w") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    status = main.main(arguments)
    atexit._run_exitfuncs()  # Joined processes part here, as at an ordinary exit.
    jax.distributed.shutdown()  # From Python 3.13, a forked child inherits no exit function.
    sys.exit(status)


class Forked:
    """Starts at once, and writes to a log file."""

    def __init__(self, arguments, log, devices):
        self.log, given = log, (list(map(str, arguments)), dict(os.environ), log, devices)
        self._process = CONTEXT.Process(target=_program, args=given)
        log.touch()
        with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
            self._process.start()

    def wait(self, seconds=None):
        """The exit status, or None if it is still running."""
        self._process.join(seconds)
        return self._process.exitcode

    def send(self, signal):
        if self._process.is_alive():
            os.kill(self._process.pid, signal)
