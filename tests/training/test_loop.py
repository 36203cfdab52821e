"""Stacked runs stay separate, and test speakers teach them nothing."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from analyses.correspondence import plain_twin
from depool_stats.features.tensors import feature_scales
from depool_stats.models.specification import Architecture, Recipe
from depool_stats.splits import split_for_seed
from depool_stats.training.history import RECORDED
from depool_stats.training.loop import Stack
from tests.training.simulated import ALL, CUSTOM, SMALL, STILL, corpus, stored, train_runs

RECIPE = Recipe(epochs=2, sizes=SMALL)
VARIANTS = [
    Architecture(name="standardised", pooling="bigru", normalisation="standardise"),
    Architecture(name="normed", pooling="stats", normalisation="layer_norm"),
    Architecture(name="tuned", pooling="mean", threshold="validation", learning_rate=0.01),
]
EVERYTHING = [*ALL, *VARIANTS, CUSTOM]


def splits_of(labels, seeds):
    return {seed: split_for_seed(labels, seed) for seed in seeds}


def assert_same(first, second):
    for name in RECORDED:
        assert_allclose(
            getattr(first, name), getattr(second, name), rtol=1e-7, atol=1e-10, err_msg=name
        )


def test_adding_seeds_or_architectures_changes_no_run_dropout_included():
    clips, labels = corpus(27)  # 16 and 17 training speakers: two batches or three
    together = train_runs(stored(clips), labels, splits_of(labels, range(4)), EVERYTHING, RECIPE)
    for architecture in EVERYTHING:
        for seed in (0, 3):
            alone = train_runs(
                stored(clips), labels, splits_of(labels, [seed]), [architecture], RECIPE
            )
            assert_same(alone[architecture.name, seed], together[architecture.name, seed])


def test_seeds_that_share_a_split_still_differ_and_global_randomness_is_untouched():
    clips, labels = corpus(20)
    before = torch.get_rng_state()
    runs = train_runs(stored(clips), labels, splits_of(labels, [0, 5]), EVERYTHING, RECIPE)
    assert torch.equal(before, torch.get_rng_state())
    for each in EVERYTHING:
        assert not np.allclose(runs[each.name, 0].log_odds, runs[each.name, 5].log_odds)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
@pytest.mark.parametrize("broken", ["layer_logits", "projection.weight"])
def test_one_runs_nan_stays_in_that_run(dtype, broken):
    clips, labels = corpus(27)
    histories = []
    for poisoned in (False, True):
        stack = Stack(stored(clips, dtype), labels, splits_of(labels, range(3)), ALL, RECIPE)
        for head in stack.heads[::2] if poisoned else ():
            head.get_parameter(broken).data[1] = torch.nan
        histories.append(stack.histories([stack.epoch(), stack.epoch()]))
    clean, poisoned = histories
    assert np.isnan(poisoned[1].train_loss[:, 0]).tolist() == [True, False] * 3
    assert_same(clean[0], poisoned[0])
    assert_same(clean[2], poisoned[2])
    assert_same(clean[1][np.array([1, 3, 5])], poisoned[1][np.array([1, 3, 5])])


@pytest.mark.parametrize("changed", ["features", "labels"])
def test_held_out_speakers_change_no_weights(changed):
    clips, labels = corpus(30, effect=0.5)
    split = split_for_seed(labels, 0)
    other_clips, other_labels = list(clips), labels.copy()
    for speaker in split.held_out:
        if changed == "features":
            other_clips[speaker] = 5 + 3 * clips[speaker].repeat(2, 1, 1)
        else:
            other_labels[speaker] = 1 - labels[speaker]
    outcomes = []
    for features, truth in ((clips, labels), (other_clips, other_labels)):
        stack = Stack(stored(features), truth, {0: split}, EVERYTHING, RECIPE)
        for _ in range(5):
            stack.epoch()
        outcomes.append([each for head in stack.heads for each in head.parameters()])
    assert all(torch.equal(*pair) for pair in zip(*outcomes, strict=True))


@pytest.mark.parametrize("how", ["standardise", "layer_norm"])
def test_a_normalised_variant_equals_its_original_on_features_normalised_beforehand(how):
    clips, labels = corpus(20)
    clips = [40 + 7 * each for each in clips]
    splits = splits_of(labels, [1])
    if how == "standardise":
        scaler = StandardScaler().fit(torch.cat([clips[at] for at in splits[1].train]).flatten(1))
        ready = [torch.tensor(scaler.transform(c.flatten(1))).view(c.shape) for c in clips]
    else:
        ready = [F.layer_norm(each, each.shape[-1:]) for each in clips]
    variants = [each.model_copy(update={"normalisation": how}) for each in ALL]
    expected = train_runs(stored(ready), labels, splits, ALL, RECIPE)
    for key, history in train_runs(stored(clips), labels, splits, variants, RECIPE).items():
        assert_same(history, expected[key])


def test_every_architecture_learns_a_planted_difference():
    clips, labels = corpus(60, effect=1.5)
    splits, recipe = splits_of(labels, [0]), Recipe(epochs=8)
    runs = train_runs(stored(clips, torch.float32), labels, splits, [*ALL, CUSTOM], recipe)
    for history in runs.values():
        assert roc_auc_score(labels[splits[0].held_out], history.log_odds[-1]) > 0.9
        assert history.train_loss[-1] < history.train_loss[0]


def test_traces_equal_what_a_plain_model_shows():
    clips, labels = corpus(20)
    split = split_for_seed(labels, 0)
    stack = Stack(stored(clips), labels, {0: split}, ALL[2:3], Recipe(sizes=STILL, batch_size=99))
    speakers = [each.transpose(0, 1) for each in clips]
    plain, truth = plain_twin(stack.heads[0], 0, STILL), torch.from_numpy(labels[split.train])
    logits = plain([speakers[at] for at in split.train])
    loss = F.cross_entropy(logits, truth, 1 / truth.bincount().double())
    loss.backward()
    history = stack.histories([stack.epoch()])[0][0]
    assert history.train_loss[0] == pytest.approx(loss.item())
    norm = torch.cat([each.grad.flatten() for each in plain.parameters()]).norm()
    assert history.gradient_norm[0] == pytest.approx(norm.item())

    plain, seen = plain_twin(stack.heads[0], 0, STILL).requires_grad_(False), {}
    for name in ("hidden", "pooling.context"):
        plain.get_submodule(name).register_forward_hook(
            lambda _module, _given, output, name=name: seen.setdefault(name, []).append(output)
        )
    for at in split.held_out:
        plain([speakers[at]])
    dead = (torch.cat(seen["hidden"]) <= 0).all(0).double().mean()
    entropies = [
        torch.special.entr(scores.flatten().softmax(0)).sum() / np.log(scores.numel())
        for scores in seen["pooling.context"]
        if scores.numel() > 1
    ]
    assert history.dead_units[0] == pytest.approx(dead.item())
    assert history.routing_entropy[0] == pytest.approx(np.mean(entropies))


def test_feature_scales_are_those_of_all_clips_together():
    clips, _ = corpus(9)
    joined = torch.cat(clips).numpy()
    expected = [(joined**2).mean((0, 2)), (joined.mean(0) ** 2).mean(1), joined.var(0).mean(1)]
    assert_allclose(feature_scales(stored(clips)), np.sqrt(expected).T)


@pytest.mark.parametrize("held_on", ["meta", "cpu"])
def test_no_tensor_is_left_on_the_host_when_training_on_another_device(held_on):
    """The meta device computes nothing, but refuses to mix with the host as a GPU does."""
    clips, labels = corpus(13, longest=4)
    speakers = [each.to(held_on) for each in stored(clips, torch.bfloat16)]
    stack = Stack(speakers, labels, splits_of(labels, [0, 1]), EVERYTHING, RECIPE, "meta")
    stack.losses(next(stack.batches())).sum().backward()
    gradients = [each.grad for head in stack.heads for each in head.parameters()]
    assert all(each.is_meta for each in [*gradients, *stack.evaluate().values()])
