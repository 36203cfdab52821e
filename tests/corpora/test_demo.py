"""The demo's corpora, made smaller."""

from dataclasses import replace

import numpy as np

from depool_stats.corpora import demo
from depool_stats.corpora.voices import draw_voice, speak
from depool_stats.results.importing.vocabulary import DEMO_CORPORA


def test_generation_is_repeatable_and_mends_a_missing_file(tmp_path, monkeypatch):
    assert [recipe.name for recipe in demo.RECIPES] == DEMO_CORPORA
    monkeypatch.setattr(demo, "RECIPES", [replace(demo.RECIPES[1], speakers=10, positives=5)])
    (corpus,) = demo.demo_corpora(tmp_path)
    assert corpus.synthetic
    assert min(speaker.clips for speaker in corpus.speakers) >= 15
    corpus.speakers[3].spans[0].path.unlink()
    assert demo.demo_corpora(tmp_path) == [corpus]


def test_flat_phrases_are_softer_with_longer_pauses():
    def sound(flat_share):
        random = np.random.RandomState(0)
        return speak(draw_voice(random, female=True, flat_share=flat_share), 20, random)

    flat, lively = sound(1), sound(0)
    assert flat.std() < 0.8 * lively.std()
    assert (flat == 0).mean() > (lively == 0).mean()
