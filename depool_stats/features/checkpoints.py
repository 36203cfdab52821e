"""Backbone names, and finding their checkpoints without loading them."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from depool_stats.errors import InputError, OperationError
from depool_stats.text import did_you_mean

LOGMEL = "logmel"
READY = "ready features"  # the checkpoint and revision of features that came as .npy files
LOGMEL_SHAPE = (3, 64)
FAMILIES = ("wav2vec2", "wavlm", "hubert", "data2vec-audio", "whisper")
SETTINGS_FILES = ["config.json", "preprocessor_config.json", "processor_config.json"]
# In order of preference. The second kind is read with PyTorch's tensors-only loader.
WEIGHT_FILES = (
    ["model.safetensors", "model-*.safetensors", "model.safetensors.index.json"],
    ["pytorch_model.bin", "pytorch_model-*.bin", "pytorch_model.bin.index.json"],
)


@dataclass(frozen=True)
class HubCheckpoint:
    checkpoint: str
    shape: tuple[int, int]  # hidden states, width
    download_bytes: float


PAPER_BACKBONES = {
    "wavlm-base-plus": HubCheckpoint("microsoft/wavlm-base-plus", (13, 768), 0.38e9),
    "wavlm-large": HubCheckpoint("microsoft/wavlm-large", (25, 1024), 1.26e9),
    "hubert-large": HubCheckpoint("facebook/hubert-large-ls960-ft", (25, 1024), 1.26e9),
    "wav2vec2-robust": HubCheckpoint("facebook/wav2vec2-large-robust", (25, 1024), 1.27e9),
    "data2vec-audio-large": HubCheckpoint("facebook/data2vec-audio-large-960h", (25, 1024), 1.25e9),
    "xls-r-1b": HubCheckpoint("facebook/wav2vec2-xls-r-1b", (49, 1280), 3.86e9),
}
KNOWN = PAPER_BACKBONES | {
    "wav2vec2-base": HubCheckpoint("facebook/wav2vec2-base-960h", (13, 768), 0.38e9),
    "whisper-tiny": HubCheckpoint("openai/whisper-tiny", (5, 384), 0.15e9),
    "whisper-base": HubCheckpoint("openai/whisper-base", (7, 512), 0.29e9),
    "whisper-small": HubCheckpoint("openai/whisper-small", (13, 768), 0.97e9),
}


@dataclass(frozen=True)
class Backbone:
    """What is known of a backbone so far. `folder` is set once its files are on this machine."""

    name: str
    checkpoint: str
    revision: str | None = None
    shape: tuple[int, int] | None = None
    folder: Path | None = None
    download_bytes: float | None = None

    @property
    def needs_download(self) -> bool:
        return self.folder is None and self.checkpoint not in (LOGMEL, READY)


def find_backbone(given: str, revision: str | None = None) -> Backbone:
    """A backbone by name, hub id or folder, with no download. `revision` picks a stored one."""
    if given == LOGMEL:
        return Backbone(LOGMEL, LOGMEL, "1", LOGMEL_SHAPE)
    known = KNOWN.get(given)
    if known is None and (folder := Path(given).expanduser().resolve()).is_dir():
        shape = _read_shape(folder, given)
        return Backbone(folder.name, str(folder), _folder_digest(folder), shape, folder)
    if known is None and not _is_hub_id(given):
        names = [*KNOWN, LOGMEL]
        raise InputError(
            f"Unknown backbone {given!r}.{did_you_mean(given, names)} "
            f"Give one of {', '.join(names)}, a hub id such as openai/whisper-small, "
            "or a folder that exists."
        )
    checkpoint = known.checkpoint if known else given
    if snapshot := _downloaded(checkpoint, revision):
        return Backbone(given, checkpoint, snapshot.name, _read_shape(snapshot, given), snapshot)
    if known:
        return Backbone(given, checkpoint, revision, known.shape, None, known.download_bytes)
    return Backbone(given, checkpoint, revision)


def download(backbone: Backbone) -> Backbone:
    """Fetch a missing checkpoint: its settings, then one copy of its weights."""
    from huggingface_hub import constants, snapshot_download

    constants.HF_HUB_DISABLE_TELEMETRY = True

    def fetch(patterns: list[str]) -> Path:
        try:
            return Path(
                snapshot_download(
                    backbone.checkpoint, revision=backbone.revision, allow_patterns=patterns
                )
            )
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            reason = str(error).strip().split("\n")[0]
            raise OperationError(
                f"Could not download {backbone.checkpoint}: {reason}\nCheck the name and the "
                "network, give a local folder, or run with `--backbones logmel`, which needs no "
                "download."
            ) from error

    shape = _read_shape(fetch(SETTINGS_FILES), backbone.name, with_weights=False)
    for patterns in WEIGHT_FILES:
        if _weight_files(folder := fetch(patterns)):
            return Backbone(backbone.name, backbone.checkpoint, folder.name, shape, folder)
    raise InputError(f"{backbone.checkpoint} has no PyTorch weights on the hub.")


def checkpoint_files(folder: Path) -> list[Path]:
    return _matching(folder, SETTINGS_FILES) + _weight_files(folder)


def _matching(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return sorted(file for pattern in patterns for file in folder.glob(pattern))


def _weight_files(folder: Path) -> list[Path]:
    """The preferred kind of weights that is there whole, with every shard that its index names."""
    for patterns in WEIGHT_FILES:
        single, index = folder / patterns[0], folder / patterns[-1]
        if single.is_file():
            return [single]
        if index.is_file():
            shards = _matching(folder, patterns[1:2])
            needed = set(json.loads(index.read_bytes())["weight_map"].values())
            if needed <= {shard.name for shard in shards}:
                return [index, *shards]
    return []


def _is_hub_id(given: str) -> bool:
    from huggingface_hub.utils import HFValidationError, validate_repo_id

    try:
        validate_repo_id(given)
    except HFValidationError:
        return False
    return "/" in given


def _downloaded(checkpoint: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(checkpoint, "config.json", revision=revision)
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    return folder if _weight_files(folder) and _matching(folder, SETTINGS_FILES[1:]) else None


def _folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in checkpoint_files(folder):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _read_shape(folder: Path, given: str, *, with_weights: bool = True) -> tuple[int, int]:
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"Backbone {given!r} has no readable config.json: {error}") from error
    if (family := config.get("model_type")) not in FAMILIES:
        raise InputError(
            f"Backbone {given!r} is a {family} model. These families work: {', '.join(FAMILIES)}."
        )
    if not _matching(folder, SETTINGS_FILES[1:]):
        raise InputError(
            f"Backbone {given!r} has no preprocessor_config.json, which says how to prepare the "
            "waveform. Save its feature extractor beside the model."
        )
    if with_weights and not _weight_files(folder):
        raise InputError(f"Backbone {given!r} has no model.safetensors or pytorch_model.bin.")
    if family == "whisper":
        return config["encoder_layers"] + 1, config["d_model"]
    return config["num_hidden_layers"] + 1, config["hidden_size"]
