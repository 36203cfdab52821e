"""A message offers its cure as a command's option, or as a keyword to a caller in Python."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from depool_stats.errors import InputError

_IN_PYTHON = ContextVar("in_python", default=False)
_READING_KEYWORD = re.compile(r"\b(columns|where|ignore|wide|positive|sheet)=[\[{'\"]")


def option(keyword: str, value: str, to: str | None = None) -> str:
    """`option("columns", "seed", "run")` is `--column seed=run`, or `columns={'seed': 'run'}`."""
    if _IN_PYTHON.get():
        given = {value: to} if to is not None else [value] if keyword == "ignore" else value
        return f"{keyword}={given!r}"
    argument = value if to is None else f"{value}={to}"
    return f"--{keyword.removesuffix('s')} {shlex.quote(argument)}"


@contextmanager
def python_keywords() -> Iterator[None]:
    """Within this, cures are keywords, and a refusal says which function takes them."""
    token = _IN_PYTHON.set(True)
    try:
        yield
    except InputError as error:
        if _READING_KEYWORD.search(str(error)):
            how = "Give that to ds.load_results(table, ...); every function takes what it returns."
            error.args = (f"{error} {how}",)
        raise
    finally:
        _IN_PYTHON.reset(token)
