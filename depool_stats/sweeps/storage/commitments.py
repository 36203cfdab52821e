"""The primary metric and the reference, which are fixed before anyone has seen a result."""

from depool_stats.errors import InputError
from depool_stats.results.record import SettingsRecord
from depool_stats.results.ties import architecture_digest
from depool_stats.stats.design.chance import CHANCE
from depool_stats.sweeps.study import Study
from depool_stats.text import quoted


def committed(now: SettingsRecord, study: Study, first: SettingsRecord | None) -> SettingsRecord:
    """The settings `now`, with the metric and the reference that hold for the study's folder.

    `first` are the folder's settings, if it has results. Another choice is then an error.
    """
    against = _reference(study.against, now) if study.against else None
    if first is None:
        return now.model_copy(update={"against": against})
    fixed = {"metric": first.metric, "against": _under_todays_name(first, now)}
    for option, what, asked in (
        ("metric", "primary metric", study.metric),
        ("against", "reference", against),
    ):
        if asked not in (None, fixed[option]):
            held = f"the {what} {fixed[option]}" if fixed[option] else f"no {what}"
            raise InputError(
                f"The sweep in {study.folder} began with {held}, and that cannot change once "
                f"there are results. Leave out --{option}. `depool-stats report {study.folder} "
                f"--{option} {asked}` gives that report, marked as exploratory."
            )
    return now.model_copy(update=fixed)


def _reference(given: str, settings: SettingsRecord) -> str:
    """A user's module goes by its class's name, with or without its file."""
    names = [*(each.name for each in settings.architectures), CHANCE]
    for name in (given, given.lower(), given.rpartition(":")[2]):
        if name in names:
            return name
    raise InputError(f"--against names {given!r}. Give one of {quoted(names, 30)}.")


def _under_todays_name(first: SettingsRecord, now: SettingsRecord) -> str | None:
    """The stored reference. A variant may have been renamed, or a module mended and redone."""
    if first.against in (None, CHANCE):
        return first.against
    digests = [architecture_digest(a) for a in first.architectures if a.name == first.against]
    same = [each.name for each in now.architectures if architecture_digest(each) in digests]
    if found := same or [each.name for each in now.architectures if each.name == first.against]:
        return found[0]
    raise InputError(
        f"{first.against} is this sweep's reference, so it must stay among the architectures. "
        "To compare without it, choose another --out."
    )
