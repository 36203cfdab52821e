"""Running a user's file. It travels as text, so it may import only what is installed."""

import builtins
import hashlib
import inspect
import linecache
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import nn

from depool_stats.errors import InputError
from depool_stats.models.specification import Architecture

IMPORT_ADVICE = (
    "The file may import installed packages, but not other files of yours: workers may not have "
    "them, and a change to them would go unnoticed. Copy their code into the file, or install it."
)


def load_class(architecture: Architecture) -> type[nn.Module]:
    """Run the file afresh, so that nothing made at its top level is shared between runs."""
    source = architecture.source
    assert source is not None
    name = f"depool_custom_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
    filename = f"<file of {architecture.pooling}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    module = sys.modules[name] = ModuleType(name)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import_installed}
    exec(compile(source, filename, "exec"), vars(module))
    for value in list(vars(module).values()):  # importlib does not go through __import__
        if inspect.ismodule(value):
            _refuse_uninstalled(value.__name__)
        elif (inspect.isclass(value) or inspect.isfunction(value)) and value.__module__ != name:
            _refuse_uninstalled(value.__module__ or "builtins")
    kind = getattr(module, architecture.pooling, None)
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise InputError(f"The file defines no nn.Module called {architecture.pooling}.")
    return kind


@contextmanager
def refusing_exit() -> Iterator[None]:
    """Turn `sys.exit` in a user's file into an error, or a sweep would seem to have ended well."""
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


def _import_installed(name: str, *arguments: Any, **keywords: Any) -> ModuleType:
    _refuse_uninstalled(name)
    return builtins.__import__(name, *arguments, **keywords)


def _refuse_uninstalled(name: str) -> None:
    package = name.partition(".")[0]
    if package == "__main__" or not all(_is_installed(package, p) for p in _places(package)):
        raise InputError(f"It imports {package}, which is not installed. {IMPORT_ADVICE}")


def _places(package: str) -> list[str]:
    """The package's folders, or its one file. A built-in or missing one has none."""
    if package in sys.modules:
        spec = getattr(sys.modules[package], "__spec__", None)
    else:
        spec = find_spec(package) if package else None
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return list(spec.submodule_search_locations)
    return [spec.origin] if spec.has_location and spec.origin else []


@cache
def _is_installed(package: str, place: str) -> bool:
    return (
        package == "depool_stats"
        or Path(place).parent.resolve() in _library_folders()
        or package in packages_distributions()
    )


def _library_folders() -> set[Path]:
    """Python's own, those that installers write to, and those that editable installs link to."""
    sites = [Path(each) for each in (*site.getsitepackages(), site.getusersitepackages())]
    linked = [
        folder / line
        for folder in sites
        for file in folder.glob("*.pth")
        for line in file.read_text(errors="replace").splitlines()
        if not line.startswith(("#", "import"))
    ]
    standard = Path(sysconfig.get_path("stdlib"))
    return {each.resolve() for each in (standard, standard / "lib-dynload", *sites, *linked)}
