"""Options as users type them. A message offers its cure as one, or in Python as a keyword."""

import re
import shlex
from collections.abc import Iterable, Iterator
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


def parse_pairs(pairs: Iterable[str], option: str) -> dict[str, str]:
    """The values of a repeated option, such as `--column seed=run`."""
    parsed: dict[str, str] = {}
    for pair in pairs:
        left, equals, right = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"{option} takes two names with = between them, not {pair!r}.")
        if parsed.setdefault(left.lower(), right) != right:
            raise InputError(f"{option} is given twice for {left!r}. Keep one.")
    return parsed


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
