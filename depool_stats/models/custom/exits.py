"""A user's module that calls `sys.exit` must not end the sweep as if all were well."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from depool_stats.errors import InputError


@contextmanager
def refusing_exit() -> Iterator[None]:
    try:
        yield
    except SystemExit as error:
        frames = list(traceback.walk_tb(error.__traceback__))
        own = [(f, line) for f, line in frames if f.f_code.co_filename.startswith("<file of ")]
        # Ray ends a worker in the same way, from wherever that worker happens to be.
        if not own or frames[-1][0].f_globals.get("__name__", "").startswith("ray."):
            raise
        raise InputError(
            f"Its file calls sys.exit({error.code!r}), at or from line {own[-1][1]}. Remove that, "
            'or put it under `if __name__ == "__main__":`.'
        ) from error
