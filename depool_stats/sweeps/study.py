"""A study: what a user asks of a sweep, in a TOML file, as options or as keywords."""

import tomllib
from collections.abc import Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from depool_stats.corpora.options import CorpusOptions
from depool_stats.errors import InputError
from depool_stats.features.checkpoints import KNOWN, LOGMEL
from depool_stats.metrics.definitions import METRICS, PRIMARY_METRIC
from depool_stats.metrics.names import exact_metric
from depool_stats.models.specification import POOLINGS, Count, LearningRate, Recipe, Variant
from depool_stats.splits import Design, Protocol, design_of
from depool_stats.text import did_you_mean

MOST_SEEDS = 10_000


def names_in(given: object) -> object:
    """Names from a list, or from a text with commas between them. Anything else is unchanged."""
    parts = str(given).split(",") if isinstance(given, str | PathLike) else given
    if not isinstance(parts, list | tuple):
        return given
    return [str(part).strip() for part in parts if str(part).strip()]


def _paths(given: object) -> object:
    return [given] if isinstance(given, str | PathLike) else given


Names = Annotated[list[str], BeforeValidator(names_in), Field(min_length=1)]


class Study(Recipe):
    """Each field is a key of the study file and a keyword of `sweep`.

    One with a description is an option of the command too, and its title names the option's value.
    A switch that is on by default becomes `--no-NAME`.
    """

    corpora: Annotated[list[Path], BeforeValidator(_paths)] = Field(default_factory=list)
    seeds: Count = Field(10, le=MOST_SEEDS, title="N", description="runs of each cell")
    backbones: Names | None = Field(
        None,
        title="A,B",
        description="names such as wavlm-base-plus, whisper-tiny or logmel, hub ids, or folders "
        "(default: the paper's six)",
    )
    architectures: Names | None = Field(
        None,
        title="A,B",
        description=f"of {', '.join(POOLINGS)} (default: all), or your own as file.py:ClassName",
    )
    variants: dict[str, Variant] = Field(default_factory=dict)
    learning_rate: LearningRate = 1e-3
    protocol: Protocol = Field(
        "crossval",
        description="crossval rotates five folds and chooses the epoch on validation speakers; "
        "paper keeps one split and chooses on the test speakers, so it gets no verdict",
    )
    splits: Path | None = Field(None, title="FILE", description="who trains, validates and tests")
    halves: bool = Field(True, description="skip the runs in disjoint halves, and claim less")
    metric: str | None = Field(
        None,
        title="NAME",
        description=f"the primary metric (default: {PRIMARY_METRIC}); the first sweep fixes it",
    )
    against: str | None = Field(
        None,
        title="NAME",
        description="compare the others only with this architecture, or with chance; the first "
        "sweep fixes it",
    )
    out: Path | None = Field(None, title="DIR", description="default: depool-sweep, or depool-demo")

    workers: Annotated[int, Field(ge=0, le=100_000, strict=True)] | None = Field(
        None, title="N", description="Ray actors (default: one a core); 0 for no Ray"
    )
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="where to compute")
    precision: Literal["auto", "float32", "bfloat16"] = Field("auto", description="of products")
    ray_address: str | None = Field(None, title="ADDRESS", description="a Ray cluster to work on")

    # The fields of `CorpusOptions`, whose options every command with a corpus shares.
    positive: str | None = None
    threshold: float | None = None
    skip_unreadable: bool = False
    columns: dict[str, str] = Field(default_factory=dict)
    sheet: str | None = None

    @field_validator("metric")
    @classmethod
    def _is_metric(cls, metric: str) -> str:
        if (name := exact_metric(metric) or "") not in METRICS:
            raise ValueError(f"it must be one of {', '.join(METRICS)}")
        return name

    @property
    def corpus_options(self) -> CorpusOptions:
        return CorpusOptions(**self.model_dump(include={f.name for f in fields(CorpusOptions)}))

    @property
    def design(self) -> Design:
        return design_of(self.protocol, given_splits=self.splits is not None)

    @property
    def halvings(self) -> int:
        """How many draws of disjoint halves are asked for."""
        return self.design.halvings(self.seeds) if self.halves else 0

    @property
    def folder(self) -> Path:
        default = Path("depool-sweep" if self.corpora else "depool-demo")
        return (self.out or default).expanduser()


def make_study(config: str | PathLike[str] | None, options: Mapping[str, Any]) -> Study:
    """Validate the study file `config` with `options`. Those that are not None override it."""
    given = {name: value for name, value in options.items() if value is not None}
    from_file = _read_file(Path(config)) if config else {}
    study = _validate(from_file | given, "These settings cannot be used:")
    if study.workers == 0 and study.ray_address:
        raise InputError("--workers 0 runs without Ray, so it cannot go with --ray-address.")
    if study.ray_address and (study.ray_address == "local" or "://" in study.ray_address):
        raise InputError(
            "--ray-address takes HOST:PORT or auto, from a machine that is a node of the cluster. "
            "Leave it out for a local sweep."
        )
    if study.architectures and "architectures" in given and "variants" not in given:
        # Narrowing a study file leaves out the variants of what is left out.
        chosen = {name.rpartition(":")[2] for name in study.architectures}
        variants = {name: each for name, each in study.variants.items() if name in chosen}
        variants = variants or {n: v for n, v in study.variants.items() if v.of in chosen}
        return study.model_copy(update={"variants": variants})
    return study


def _read_file(path: Path) -> dict[str, Any]:
    """The file's settings, with its paths taken as relative to the file."""
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"The study file {path} cannot be read as UTF-8 text: {error}") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"The study file {path} is not valid TOML: {error}. Text goes in quotes, and a path "
            "with backslashes in single ones."
        ) from error
    content = {name.lower().replace("-", "_"): value for name, value in content.items()}
    study = _validate(content, f"The study file {path} cannot be used:")

    def beside(given: str | Path) -> Path:
        return path.parent / Path(given).expanduser()

    content["corpora"] = [beside(corpus) for corpus in study.corpora]
    content |= {name: beside(content[name]) for name in ("splits", "out") if name in content}
    if study.architectures:
        content["architectures"] = [
            str(beside(name)) if ":" in name else name for name in study.architectures
        ]
    if study.backbones:
        content["backbones"] = [
            str(beside(name)) if name not in (*KNOWN, LOGMEL) and beside(name).is_dir() else name
            for name in study.backbones
        ]
    return content


def _validate(content: Mapping[str, Any], heading: str) -> Study:
    try:
        return Study.model_validate(content)
    except ValidationError as error:
        raise InputError.listing(heading, [_explain(each) for each in error.errors()]) from None


def _explain(error: Mapping[str, Any]) -> str:
    where = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        return f"There is no setting {where!r}.{did_you_mean(where, Study.model_fields)}"
    if error["type"] == "missing":
        return f"{where} is missing"
    return f"{where} is {error['input']!r}: {error['msg'].removeprefix('Value error, ')}"
