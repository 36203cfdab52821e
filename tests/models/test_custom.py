import pytest

from depool_stats import InputError
from depool_stats.models.custom import check_custom
from depool_stats.models.specification import Architecture, Sizes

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
