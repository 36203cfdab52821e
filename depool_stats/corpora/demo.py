"""Two small synthetic corpora, for a sweep with no corpus of its own.

Everyone has flat phrases now and then, and positive speakers have more of them. Nothing else
depends on the label, and the shares overlap, so no model can be perfect.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from filelock import FileLock

from depool_stats.corpora.corpus import SAMPLE_RATE, Corpus
from depool_stats.corpora.loading import load_corpora
from depool_stats.files import atomic_path
from depool_stats.tabular.writing import write_csv

# Raise this with any change to the sound, so that files made before are not reused.
EDITION = 1


@dataclass(frozen=True)
class Recipe:
    name: str
    seed: int
    speakers: int
    positives: int
    noise: float  # relative to speech
    telephone: bool


RECIPES = (
    Recipe("synthetic-clinic", seed=1, speakers=50, positives=23, noise=0.01, telephone=False),
    Recipe("synthetic-phone", seed=2, speakers=50, positives=18, noise=0.04, telephone=True),
)


def demo_corpora(folder: Path) -> list[Corpus]:
    """Generate whatever is not in `folder` yet, and load it as any manifest is loaded."""
    home = Path(folder) / f"edition-{EDITION}"
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / ".lock"):
        manifests = [generate(recipe, home / recipe.name) for recipe in RECIPES]
    return [replace(corpus, synthetic=True) for corpus in load_corpora(manifests)]


def generate(recipe: Recipe, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    random = np.random.RandomState(recipe.seed)  # a stream that NumPy keeps as it is
    names = [f"s{number:02d}" for number in range(1, recipe.speakers + 1)]
    people = pd.DataFrame(
        {
            "speaker": names,
            "path": [f"{name}.flac" for name in names],
            "label": (random.permutation(recipe.speakers) < recipe.positives).astype(int),
            "sex": random.choice(["f", "m"], recipe.speakers),
            "age": random.randint(19, 66, recipe.speakers),
        }
    )
    for number, person in enumerate(people.itertuples()):
        if not (folder / person.path).exists():
            sound = _interview(recipe, number, positive=person.label == 1, female=person.sex == "f")
            with atomic_path(folder / person.path) as scratch:
                soundfile.write(scratch, sound, SAMPLE_RATE, format="FLAC", subtype="PCM_16")
    if not (manifest := folder / "manifest.csv").exists():
        write_csv(people, manifest)
    return manifest


def _interview(recipe: Recipe, number: int, *, positive: bool, female: bool) -> np.ndarray:
    from scipy.signal import butter, sosfilt  # slow to import, and needed only once

    from depool_stats.corpora.voices import draw_voice, speak

    random = np.random.RandomState([recipe.seed, number])
    flat_share = random.beta(6, 3) if positive else random.beta(2, 8)
    voice = draw_voice(random, female=female, flat_share=flat_share)
    sound = speak(voice, random.uniform(24.1, 29.9), random)  # 15 to 18 clips
    sound += recipe.noise * random.lognormal(0, 0.3) * random.uniform(-1.7, 1.7, len(sound))
    if recipe.telephone:
        sound = sosfilt(butter(2, [250, 3600], "bandpass", fs=SAMPLE_RATE, output="sos"), sound)
    return sound * random.uniform(0.4, 0.7) / np.abs(sound).max()
