import copy
import random
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from depool_stats import InputError
from depool_stats.models.custom.checks import check_custom, check_training
from depool_stats.models.custom.construction import build, example
from depool_stats.models.custom.generators import generator_states
from depool_stats.models.head import Head
from depool_stats.models.specification import Architecture, Recipe, Sizes
from depool_stats.splits import split_for_seed
from depool_stats.training.loop import Stack
from depool_stats.training.optimiser import StackOptimiser
from tests.training.simulated import SMALL, corpus, stored

TEMPLATE = """
import torch
class Pool(torch.nn.Module):
    def forward(self, clips, mask):
        mean = clips.sum(1) / mask.sum(1, keepdim=True)
        return {}
"""


def check(source, name="Pool"):
    check_custom(Architecture(name=name, pooling=name, source=source), Sizes())


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("clips.mean(1)", "depends on padding"),
        ("clips.amax(1)", "depends on padding"),
        ("clips", r"returns \(3, 7, 256\)"),
        ("mean, mask", "one vector a speaker"),
        ("mean - mean.mean(0)", "other speakers"),
        ("mean / (mask.sum(1, keepdim=True) - 1)", "single clip"),
        ("nothing", "NameError: name 'nothing'"),
        ("(", "SyntaxError"),
    ],
)
def test_a_faulty_module_is_refused_with_its_fault(returned, message):
    check(TEMPLATE.format("mean"))
    with pytest.raises(InputError, match=message):
        check(TEMPLATE.format(returned))


def test_a_missing_class_is_named():
    with pytest.raises(InputError, match=r"no nn\.Module called Other"):
        check(TEMPLATE.format("mean"), "Other")


def source(arguments="width", init="pass", forward="pass", top=""):
    return (
        "import importlib, random, sys, numpy as np, torch, torch.nn.functional as F\n"
        f"from torch import nn\n{top}\n"
        "class Pool(nn.Module):\n"
        f"    def __init__(self, {arguments}):\n        super().__init__()\n        {init}\n"
        f"    def forward(self, x, mask):\n        {forward}\n"
        "        return (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)\n"
    )


def architecture(text):
    return Architecture(name="Pool", pooling="Pool", source=text)


def check_both(text):
    check(text)
    check_training(architecture(text), Sizes())


def trained(text, seeds=(0, 1)):
    clips, labels = corpus(20)
    splits = {seed: split_for_seed(labels, seed) for seed in seeds}
    stack = Stack(stored(clips), labels, splits, [architecture(text)], Recipe(sizes=SMALL))
    return stack.histories([stack.epoch() for _ in range(2)])


LAYER, USE = "self.layer = nn.Linear(width, width)", "x = self.layer(x).tanh()"


@pytest.mark.parametrize(
    "move",
    [
        "self.layer.weight.data = self.layer.weight.data.clone()",
        "self.layer.weight.data = self.layer.weight.data.T.contiguous().T",
        "self.layer.weight = nn.Parameter(self.layer.weight.detach().clone())",
        "nn.utils.vector_to_parameters(nn.utils.parameters_to_vector(self.parameters()), "
        "self.parameters())",
        "if self.training and not nn.utils.parametrize.is_parametrized(self.layer): "
        "nn.utils.parametrize.register_parametrization(self.layer, 'weight', nn.Identity())",
    ],
)
def test_weights_that_move_train_as_if_they_had_stayed(move):
    moving = source(init=LAYER, forward=f"{move}\n        {USE}")
    check_both(moving)
    expected = trained(source(init=LAYER, forward=USE))[1].log_odds
    frozen = trained(source(init=f"{LAYER}.requires_grad_(False)", forward=USE))[1].log_odds
    assert_allclose(trained(moving)[1].log_odds, expected, rtol=1e-9)
    assert not np.allclose(frozen, expected, rtol=1e-3)


def test_a_modules_weights_follow_torchs_own_optimiser():
    head = Head(architecture(source(init=LAYER, forward=USE)), [0], 2, 4, SMALL)
    (own,), ours = head.modules_by_run(), StackOptimiser(head, 0.1)
    twin = copy.deepcopy(own)
    theirs = torch.optim.AdamW(twin.parameters(), 1e-3, weight_decay=0.1)
    for _ in range(3):
        theirs.zero_grad()
        for each in (own, twin):
            each(*example(SMALL.projection)).square().sum().backward()
        ours.step([True])
        theirs.step()
    torch.testing.assert_close(own.state_dict(), twin.state_dict(), rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("arguments", "width", "expected"),
    [
        ("heads=4", "256", {"heads": 4}),
        ("dim=-1", "256", {"dim": -1}),
        ("width, heads=4", "width", {"width": 256, "heads": 4}),
        ("heads=4, *, width=8", "width", {"width": 256, "heads": 4}),
        ("heads=4, d_model=768", "d_model", {"d_model": 256, "heads": 4}),
        ("size, /, hidden=64, **more", "size", {"size": 256, "hidden": 64, "more": {}}),
        ("dim", "256", {"dim": 256}),
        ("*given", "given[0]", {"given": (256,)}),
        ("*given", "256", {"given": ()}),
    ],
)
def test_a_constructor_gets_what_it_asked_for(arguments, width, expected):
    init = f"self.got = dict(locals()); self.layer = nn.Linear({width}, 8)"
    module, _ = build(architecture(source(arguments, init, USE)), 256, 0)
    assert {name: module.got[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("arguments", "layer", "asked"),
    [
        ("heads", "nn.Identity()", "heads"),
        ("hidden", "nn.Linear(256, hidden)", "hidden"),
        ("width, clusters", "nn.Linear(width, clusters)", "clusters"),
        ("a, b", "nn.Linear(a, b)", "a, b"),
    ],
)
def test_an_argument_that_cannot_be_identified_is_asked_about(arguments, layer, asked):
    with pytest.raises(InputError, match=rf"constructor get for {asked}\?"):
        check(source(arguments, f"self.layer = {layer}", USE))


def test_runs_of_format_1_that_were_trained_wrongly_are_not_continued():
    check_custom(architecture(source("width, heads=4")), Sizes(), from_format_1=True)
    with pytest.raises(InputError, match=r"heads=256.*--redo Pool"):
        check_custom(architecture(source("heads=4")), Sizes(), from_format_1=True)
    moving = source(init=LAYER, forward=f"self.layer.bias.data = self.layer.bias + 0; {USE}")
    with pytest.raises(InputError, match="without the weights that it moves"):
        check_custom(architecture(moving), Sizes(), from_format_1=True)


@pytest.mark.parametrize(
    "parts",
    [
        {"forward": "x = x * (1 + self.training * np.random.rand())"},
        {"forward": "x = x * (1 + self.training * random.random())"},
        {"init": "self.gain = np.random.rand() + random.random()", "forward": "x = x * self.gain"},
        {"top": "GAIN = torch.rand(()) + np.random.rand()", "forward": "x = x * GAIN"},
        {
            "top": "P = nn.Parameter(torch.rand(()))",
            "init": "self.p = P",
            "forward": "x = x * self.p",
        },
    ],
    ids=str,
)
def test_global_generators_and_layers_made_at_import_give_the_same_bytes(parts):
    text = source(**parts)
    check_both(text)
    before = generator_states()
    together = trained(text)[1].log_odds
    assert generator_states() == before
    np.random.rand(), random.random(), torch.rand(1)
    assert trained(text)[1].log_odds.tobytes() == together.tobytes()
    assert_allclose(trained(text, [1])[1].log_odds, together, rtol=1e-7)


def test_a_seed_set_at_import_does_not_give_every_run_the_same_weights():
    own = architecture(source(init=LAYER, top="torch.manual_seed(0)"))
    first, second = (build(own, 8, seed)[0].layer.weight for seed in (2, 4))
    assert not torch.equal(first, second)


NORM, NORMED = "self.norm = nn.BatchNorm1d(width)", "self.norm(x.mT).mT"
NOISE = "x = x + self.training * torch.randn_like(x)"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"init": NORM, "forward": f"x = {NORMED}"}, "BatchNorm"),
        ({"init": NORM, "forward": f"{NOISE}; x = {NORMED}"}, "BatchNorm"),
        (
            {
                "init": f"{NORM}; self.gate = nn.Parameter(torch.zeros(1))",
                "forward": f"x = x + self.gate * {NORMED}",
            },
            "BatchNorm",
        ),
        (
            {
                "init": "self.m, self.v = torch.zeros(width), torch.ones(width)",
                "forward": "x = F.dropout(x, 0.5, self.training); "
                "x = F.batch_norm(x.mT, self.m, self.v, training=self.training).mT",
            },
            "BatchNorm",
        ),
        ({"forward": "x = x + self.training * np.random.default_rng().random()"}, "same seed"),
        ({"init": "self.a = random.Random().random()", "forward": "x = x * self.a"}, "same seed"),
        ({"forward": "x = x + torch.randn(1)"}, "from call to call"),
        ({"top": "LAYER = nn.Linear(256, 256)", "forward": "x = LAYER(x)"}, "never train"),
        ({"init": "self.all = [nn.Linear(width, 8)]", "forward": "x = self.all[0](x)"}, "never"),
        ({"init": "self.w = torch.ones(1).requires_grad_()", "forward": "x = x * self.w"}, "never"),
        ({"init": f"torch.manual_seed(0); {LAYER}", "forward": USE}, "sets PyTorch's seed"),
        ({"forward": "x = torch.from_numpy(x.detach().numpy())"}, "No gradient"),
        ({"init": LAYER, "forward": "x = self.layer(x.detach())"}, "No gradient"),
        ({"init": "sys.exit('no')"}, r"sys\.exit\('no'\)"),
        ({"forward": "sys.exit()"}, r"sys\.exit"),
        ({"top": "import argparse; argparse.ArgumentParser().parse_args(['-x'])"}, r"sys\.exit"),
        ({"top": "import absent_package"}, "may import installed packages"),
    ],
    ids=str,
)
def test_a_module_whose_runs_could_not_be_trusted_is_refused(parts, message):
    with pytest.raises(InputError, match=message):
        check_both(source(**parts))


@pytest.mark.parametrize(
    "parts",
    [
        {"init": NORM, "forward": "x = x.masked_scatter(mask[..., None], self.norm(x[mask]))"},
        {"init": "self.drop = nn.Dropout()", "forward": f"{NOISE}; x = self.drop(x)"},
        {
            "init": "self.rnn = nn.GRU(width, 8, 2, True, True, 0.5)",
            "forward": "x = self.rnn(x)[0]",
        },
        {
            "init": "self.layer = nn.TransformerEncoderLayer(width, 1, 16, batch_first=True)",
            "forward": "x = self.layer(x, src_key_padding_mask=~mask)",
        },
        {"init": "self.layer = nn.utils.parametrizations.spectral_norm(nn.Linear(width, 8))"}
        | {"forward": USE},
        {"init": "self.layer = nn.LazyLinear(8)", "forward": USE},
        {"top": "import os.path, math, json, scipy.special, depool_stats; from os import path"},
        {"top": "import dataclasses\n@dataclasses.dataclass\nclass Options: rate: 'float' = 1"},
        {"top": "torch.manual_seed(0)", "forward": "x *= 2"},
        {"top": "if __name__ == '__main__': sys.exit()"},
    ],
    ids=str,
)
def test_a_sound_module_is_accepted(parts):
    check_both(source(**parts))
    assert np.isfinite(trained(source(**parts), [0])[0].log_odds).all()


@pytest.mark.parametrize(
    "parts",
    [
        {"top": "from beside import GAIN"},
        {"top": "try: import beside\nexcept ImportError: pass"},
        {"top": "helper = importlib.import_module('beside')"},
        {"forward": "import beside"},
    ],
    ids=str,
)
def test_a_file_beside_it_is_refused_even_where_python_could_import_it(
    parts, tmp_path, monkeypatch
):
    (tmp_path / "beside.py").write_text("GAIN = 2")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        with pytest.raises(InputError, match="imports beside, which is not installed"):
            check(source(**parts))
    finally:
        sys.modules.pop("beside", None)
