"""`--redo` and `--remove`: taking an architecture's runs out of a stored sweep."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from depool_stats.errors import InputError
from depool_stats.models.specification import Architecture
from depool_stats.results.record import Record, RunKey
from depool_stats.results.ties import ties_of
from depool_stats.text import quoted


@dataclass(frozen=True)
class Revision:
    """The architectures to redo or remove. This is meant once, so it is no setting of a study."""

    redo: frozenset[str]
    remove: frozenset[str]

    @classmethod
    def of(cls, redo: str | Sequence[str], remove: str | Sequence[str]) -> "Revision":
        return cls(_names(redo), _names(remove))

    @property
    def names(self) -> frozenset[str]:
        return self.redo | self.remove

    def resolved(self, asked: Sequence[Architecture], stored: Record | None) -> "Revision":
        """Check each name, and add its variants, since they are paired with it."""
        earlier = stored.settings.architectures if stored else []
        known = [*asked, *earlier]
        remove = _with_variants("--remove", self.remove, known, stored.removed if stored else [])
        redo = _with_variants("--redo", self.redo, known, [])
        if both := sorted(self.redo & remove):
            raise InputError(f"{quoted(both)} cannot be both redone and removed. Choose one.")
        staying = {each.name for each in asked} - remove
        if not staying:
            raise InputError("--remove leaves nothing to train. Give another architecture.")
        if absent := sorted(redo - remove - staying):
            raise InputError(
                f"--redo would train {quoted(absent)} again, which this command does not ask for. "
                f"Add it to the architectures, or take it out with --remove {','.join(absent)}."
            )
        return Revision(redo - remove, remove)

    def applied_to(self, record: Record | None) -> Record | None:
        """The stored record, without these architectures."""
        if record is None:
            return None
        before = record.settings.architectures
        architectures = [each for each in before if each.name not in self.remove]
        removed = [each.name for each in before if each.name in self.remove]
        return record.model_copy(
            update={
                "settings": record.settings.model_copy(update={"architectures": architectures}),
                "failures": [f for f in record.failures if f.run.architecture not in self.names],
                "removed": [*record.removed, *removed],
            }
        )

    def withdrawn_ties(self, stored: Record | None, now: Mapping[RunKey, str]) -> set[str]:
        """The ties of the runs to set aside. `now` has the ties of the study as it will be."""
        if stored is None or not self.names:
            return set()
        runs = [*ties_of(stored).items(), *now.items()]
        staying = {tie for run, tie in now.items() if run.architecture not in self.redo}
        return {tie for run, tie in runs if run.architecture in self.names} - staying


def _names(given: str | Sequence[str]) -> frozenset[str]:
    """The names given. A user's module goes by its class's name, with or without its file."""
    parts = (given if isinstance(given, str) else ",".join(given)).split(",")
    return frozenset(part.rpartition(":")[2].strip() for part in parts) - {""}


def _with_variants(
    option: str, given: Collection[str], known: Sequence[Architecture], gone: Sequence[str]
) -> frozenset[str]:
    names = list(dict.fromkeys(each.name for each in known))
    valid = {*names, *gone}
    chosen = {name if name in valid else name.lower() for name in given}
    if unknown := sorted(name for name in given if valid.isdisjoint([name, name.lower()])):
        raise InputError(
            f"{option} names {quoted(unknown)}, and this sweep's architectures are {quoted(names)}."
        )
    return frozenset(chosen | {each.name for each in known if each.variant_of in chosen})
