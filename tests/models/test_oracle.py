"""The stacked models against stock torch.nn layers and torch.optim.AdamW."""

import numpy as np
import pytest
import torch
from scipy.stats import ks_2samp
from torch.testing import assert_close

from analyses.correspondence import paired_views, plain_twin
from analyses.plain import PlainModel, PlainRun
from depool_stats.models.head import Head
from depool_stats.models.specification import Recipe, Sizes
from depool_stats.splits import Split
from depool_stats.training.loop import Stack
from tests.training.simulated import ALL, LAYERS, SMALL, STILL, WIDTH, corpus, stored

each_architecture = pytest.mark.parametrize("architecture", ALL, ids=lambda each: each.name)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(
    params=["cpu", "a GPU's branches on the cpu", pytest.param("cuda", marks=needs_gpu)]
)
def device(request, monkeypatch):
    if "branches" in request.param:
        monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    return request.param.split()[-1]


def split_with(train, count=85):
    order = np.random.default_rng(train).permutation(count)
    return Split("0", order[:train], order[train : train + 6], order[train + 6 :])


def plain_runs(stack, at, clips, recipe):
    speakers = [each.transpose(0, 1).to(stack.device, stack.dtype) for each in clips]
    labels = torch.from_numpy(stack.labels).to(stack.device)
    return [
        PlainRun(
            plain_twin(stack.heads[at], run, recipe.sizes),
            speakers,
            labels,
            torch.from_numpy(split.train),
            recipe,
        )
        for run, split in enumerate(stack.splits)
    ]


@each_architecture
def test_outputs_gradients_and_steps_match_with_72_and_73_speakers(architecture, device):
    clips, labels = corpus(85)
    recipe = Recipe(sizes=STILL, weight_decay=0.1)
    splits = {0: split_with(72), 1: split_with(73), 7: split_with(61)}
    stack = Stack(stored(clips), labels, splits, [architecture], recipe, device)
    head, oracles = stack.heads[0], plain_runs(stack, 0, clips, recipe)
    close = {"rtol": 1e-7, "atol": 1e-9}
    batches = [*stack.batches(), *stack.batches()][:13]
    assert [len(own) for own in batches[9]] == [0, 1, 0]
    for members in batches:
        losses = stack.losses(members)
        losses.sum().backward()
        for run, (oracle, own) in enumerate(zip(oracles, members, strict=True)):
            if len(own):
                assert_close(losses[0, run].detach(), oracle.step(torch.from_numpy(own)), **close)
                gradients = paired_views(head, run, oracle.model, lambda each: each.grad)
                for name, pair in gradients.items():
                    assert_close(*pair, **close, msg=f"gradient of {name}")
        stack.update(members)
    log_odds = stack.evaluate()["log_odds"][0].cpu()
    for run, (oracle, split) in enumerate(zip(oracles, stack.splits, strict=True)):
        pairs = paired_views(head, run, oracle.model)
        assert sum(ours.numel() for ours, _ in pairs.values()) == sum(
            each[run].numel() for each in head.parameters()
        )
        for name, pair in pairs.items():
            assert_close(*pair, **close, msg=name)
        expected = oracle.probabilities(torch.from_numpy(split.held_out))
        assert_close(log_odds[run, split.held_out].sigmoid(), expected, **close)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.05)])
def test_working_precisions_match_at_full_size_with_all_architectures(dtype, tolerance, device):
    clips, labels = corpus(30, longest=40)
    recipe = Recipe(sizes=Sizes(classifier_dropout=0, transformer_dropout=0))
    splits = {0: split_with(16, 30), 1: split_with(17, 30)}
    stack = Stack(stored(clips, dtype), labels, splits, ALL, recipe, device)
    members = next(stack.batches())
    losses = stack.losses(members)
    losses.sum().backward()
    for at, head in enumerate(stack.heads):
        for run, oracle in enumerate(plain_runs(stack, at, clips, recipe)):
            expected = oracle.step(torch.from_numpy(members[run]))
            assert_close(losses[at, run].detach(), expected, rtol=tolerance / 10, atol=0)
            pairs = paired_views(head, run, oracle.model, lambda each: each.grad).values()
            ours, theirs = (torch.cat([pair[side].flatten() for pair in pairs]) for side in (0, 1))
            assert (ours - theirs).norm() < tolerance * theirs.norm()


@each_architecture
def test_dropout_gives_the_distribution_of_torch_dropout(architecture):
    """One speaker many times over; any one dropout site changes the spread detectably."""
    clips, labels = corpus(4, longest=4)
    stack = Stack(
        stored(clips),
        labels,
        {0: Split("0", *np.split(np.arange(4), [2, 3]))},
        [architecture],
        Recipe(sizes=SMALL),
    )
    plain = plain_twin(stack.heads[0], 0, SMALL).train()
    seen = {"ours": [], "theirs": []}
    torch.manual_seed(0)
    stack.heads[0].hidden.register_forward_pre_hook(
        lambda _, given: seen["ours"].append(given[0][0])
    )
    plain.hidden.register_forward_pre_hook(lambda _, given: seen["theirs"].append(given[0]))
    with torch.no_grad():
        for _ in range(200):
            stack.outputs([np.full(100, 1)])
        plain([clips[1].transpose(0, 1)] * 20_000)
    ours, theirs = (torch.cat(seen[side]) for side in ("ours", "theirs"))
    assert (ours == 0).double().mean() == pytest.approx(0.3, abs=0.005)
    assert ks_2samp(ours.numpy().round(9), theirs.numpy().round(9)).pvalue.min() > 1e-4


@each_architecture
def test_initial_weights_are_distributed_as_torch_draws_them(architecture):
    head = Head(architecture, range(12), LAYERS, WIDTH, SMALL)
    torch.manual_seed(0)
    plain = [PlainModel(architecture.pooling, LAYERS, WIDTH, SMALL) for _ in range(12)]
    views = [paired_views(head, run, model) for run, model in enumerate(plain)]
    for name in views[0]:
        ours, theirs = (torch.cat([run[name][side].flatten() for run in views]) for side in (0, 1))
        assert ks_2samp(ours, theirs, method="asymp").pvalue > 1e-4, name


def test_the_baseline_gru_equals_the_packed_one():
    clips, _ = corpus(7)
    model = PlainModel("bigru", LAYERS, WIDTH, STILL).double()
    speakers = [each.transpose(0, 1) for each in clips]
    quick = model(speakers)
    model.pooling.pack_on_cpu = True
    assert_close(quick, model(speakers))
