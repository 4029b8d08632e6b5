"""`jaxnor`, or `python -m jaxnor.main`: parses flags, dispatches, and reports errors."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from jaxnor.cli import flags
from jaxnor.data_pipeline.errors import InputError, TrainingError

log = logging.getLogger("jaxnor")


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 2 for bad input, 1 for a failure, 128 + n after signal n."""
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.propagate = False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale may lack a shop's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = flags.parse(sys.argv[1:] if argv is None else argv)
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # As under `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, TrainingError, OSError, FloatingPointError) as error:
        log.error("jaxnor: error: %s", error)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
