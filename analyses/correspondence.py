"""Which numbers of a stacked head are which numbers of the plain model."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from analyses.plain import PlainModel
from depool_stats.models.head import Head
from depool_stats.models.specification import Sizes

Read = Callable[[nn.Parameter], Tensor]


def paired_views(
    head: Head, run: int, plain: PlainModel, read: Read = Tensor.detach
) -> dict[str, tuple[Tensor, Tensor]]:
    """Views of equal shape, stacked first. `read` takes the values, or the gradients."""
    pairs = {}

    def own(parameter: nn.Parameter) -> Tensor:
        return read(parameter)[run]

    def pair(name: str, stacked: Tensor, theirs: Tensor) -> None:
        pairs[name] = (stacked.reshape(theirs.shape), theirs)

    def layer(name: str, stacked: nn.Module, theirs: nn.Module) -> None:
        pair(f"{name} weight", own(stacked.weight).T, read(theirs.weight))
        pair(f"{name} bias", own(stacked.bias), read(theirs.bias))

    pair("layer logits", own(head.layer_logits), read(plain.layer_logits))
    for name in ("projection", "hidden", "decision"):
        layer(name, getattr(head, name), getattr(plain, name))
    ours, theirs, kind = head.pooling, plain.pooling, head.architecture.pooling
    if kind in ("attention", "bigru"):
        layer("scorer", ours.scorer.hidden, theirs.hidden)
        pair("context", own(ours.scorer.context), read(theirs.context.weight))
    if kind == "bigru":
        for at, weights in enumerate(theirs.gru.all_weights):
            gru, direction = ours.layers[at // 2], at % 2
            stacked = (
                own(gru.input_weight).chunk(2, 1)[direction].T,
                own(gru.state_weight)[direction].T,
                own(gru.input_bias).chunk(2, 1)[direction],
                own(gru.state_bias)[direction],
            )
            for part, (mine, weight) in enumerate(zip(stacked, weights, strict=True)):
                pair(f"gru {at} {part}", mine, read(weight))
    if kind == "netvlad":
        layer("assign", ours.assign, theirs.assign)
        pair("centres", own(ours.centres), read(theirs.centres))
    if kind == "transformer":
        encoder, attention = theirs.layer, theirs.layer.self_attn
        pair("cls", own(ours.cls), read(theirs.cls))
        maps = read(attention.in_proj_weight).chunk(3)
        for name, weight in zip(("query", "key", "value"), maps, strict=True):
            pair(name, own(getattr(ours, name)).T, weight)
        query_bias, _, value_bias = read(attention.in_proj_bias).chunk(3)
        pair("query bias", own(ours.query_bias), query_bias)
        pair("value bias", own(ours.value_bias), value_bias)
        layer("narrow", ours.narrow, theirs.narrow)
        layer("output", ours.output, attention.out_proj)
        layer("expand", ours.expand, encoder.linear1)
        layer("contract", ours.contract, encoder.linear2)
        layer("first norm", ours.first_norm, encoder.norm1)
        layer("second norm", ours.second_norm, encoder.norm2)
    return pairs


def plain_twin(head: Head, run: int, sizes: Sizes) -> PlainModel:
    """A plain model with the weights that one run has now, built on `nn.GRU` itself."""
    layers, width = head.layer_logits.shape[1], head.projection.weight.shape[1]
    plain = PlainModel(head.architecture.pooling, layers, width, sizes).to(head.layer_logits)
    plain.pooling.pack_on_cpu = True
    with torch.no_grad():
        for stacked, theirs in paired_views(head, run, plain).values():
            theirs.copy_(stacked)
    return plain
