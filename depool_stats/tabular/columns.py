"""Finding the column that plays a role, however its name is spelt."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from depool_stats.errors import InputError
from depool_stats.text import quoted


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """Letters and digits only, in lower case: `Speaker ID` and `speaker_id` are one name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def words(name: str) -> list[str]:
    """In lower case: `valLoss` and `val/loss` are the same two words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold())


def loosely(text: str) -> str:
    """Without what nobody means by it: letter case, spacing, Unicode form and a full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def refuse_unknown_roles(overrides: Mapping[str, str], roles: Collection[str]) -> None:
    if unknown := [role for role in overrides if role not in roles]:
        raise InputError(f"There is no role {quoted(unknown)}. The roles are {quoted(roles, 20)}.")


def named_column(columns: Iterable[str], name: str) -> str | None:
    """The column that a user means by `name`: as written, or else the only one spelt like it."""
    columns = list(columns)
    if name in columns:
        return name
    alike = [column for column in columns if fold(column) == fold(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(
    columns: Iterable[str], role: str, aliases: Sequence[str] = (), *, source: object
) -> str | None:
    """The column named after the role, or else the only one with one of its folded aliases."""
    columns = list(columns)
    found = [column for column in columns if fold(column) == fold(role)] or [
        column for column in columns if fold(column) in aliases
    ]
    if len(found) > 1:
        raise InputError(
            f"{source}: the {role} could be any of {quoted(found)}. Add --column {role}=NAME."
        )
    return found[0] if found else None


def require_column(
    columns: Iterable[str], role: str, aliases: Sequence[str] = (), *, source: object
) -> str:
    """`find_column`, for a table whose layout is fixed."""
    columns = list(columns)
    if found := find_column(columns, role, aliases, source=source):
        return found
    raise InputError(f"{source} has no column {role!r}. Its columns are {quoted(columns)}.")
