"""The one training loop: some architectures on a stack of seeds, over one set of features."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from depool_stats.features.tensors import SpeakerFeatures
from depool_stats.models.head import Head, Output, run_heads
from depool_stats.models.specification import Architecture, Recipe
from depool_stats.models.stacked.layout import Layout
from depool_stats.models.stacked.streams import stream
from depool_stats.splits import Split
from depool_stats.targets import BINARY, Target
from depool_stats.training.history import History
from depool_stats.training.normalisation import normalise
from depool_stats.training.optimiser import StackOptimiser

# Evaluation takes speakers in groups of about this size, a run.
EVALUATION_CLIPS, EVALUATION_SPEAKERS = 4096, 24

Members = Sequence[np.ndarray]  # the speakers that each run takes at once
_NOBODY = np.empty(0, dtype=np.int64)


class Stack:
    """Runs that step together but share nothing that is learned or random."""

    def __init__(
        self,
        speakers: Sequence[SpeakerFeatures],
        labels: np.ndarray,
        splits: Mapping[int, Split],
        architectures: Sequence[Architecture],
        recipe: Recipe,
        device: str = "cpu",
        target: Target = BINARY,
    ) -> None:
        self.labels, self.splits, self.recipe = labels, list(splits.values()), recipe
        self.seeds, self.target = list(splits), target
        self.device, self.dtype = torch.device(device), speakers[0].mean.dtype
        self.clip_counts = np.array([speaker.clips for speaker in speakers])
        layers, width = speakers[0].mean.shape
        self.heads = [
            Head(architecture, self.seeds, layers, width, recipe.sizes).to(device, self.dtype)
            for architecture in architectures
        ]
        self.optimisers = [StackOptimiser(head, recipe.weight_decay) for head in self.heads]
        self.orders = [stream(seed, "batch order") for seed in splits]
        training_sets = [split.train for split in self.splits]
        everyone = np.arange(len(labels))
        self.weights = [target.weights(labels, np.isin(everyone, own)) for own in training_sets]
        self.views = {
            how: normalise(speakers, how, training_sets)
            for how in dict.fromkeys(each.normalisation for each in architectures)
        }
        groups = [self._evaluation_groups(split.held_out) for split in self.splits]
        self.evaluation = [
            (members, self._layout(members)) for members in zip_longest(*groups, fillvalue=_NOBODY)
        ]

    def batches(self) -> Iterator[Members]:
        """One epoch. A run with fewer training speakers sits out the last batch."""
        size = self.recipe.batch_size
        by_run = [
            np.split(order.permutation(split.train), range(size, len(split.train), size))
            for order, split in zip(self.orders, self.splits, strict=True)
        ]
        return zip_longest(*by_run, fillvalue=_NOBODY)

    def outputs(self, members: Members, layout: Layout | None = None) -> list[Output]:
        layout = layout or self._layout(members)
        outputs: dict[Head, Output] = {}
        for how, views in self.views.items():
            heads = [head for head in self.heads if head.architecture.normalisation == how]
            batch = [[view[at] for at in own] for view, own in zip(views, members, strict=True)]
            outputs.update(zip(heads, run_heads(heads, batch, layout), strict=True))
        return [outputs[head] for head in self.heads]

    def losses(self, members: Members) -> Tensor:
        """The target's weighted loss, `[architectures, runs]`; zero for a run that sits out."""
        labels, shares = np.zeros((2, len(members), max(map(len, members))))
        for run, own in enumerate(members):
            weights = self.weights[run][own]
            labels[run, : len(own)] = self.labels[own]
            shares[run, : len(own)] = weights / weights.sum()
        log_odds = torch.stack([output.log_odds for output in self.outputs(members)])
        label, share = torch.from_numpy(np.stack([labels, shares])).to(log_odds)
        return (self.target.loss(log_odds, label, F.logsigmoid) * share).sum(-1)

    def update(self, members: Members) -> None:
        for optimiser in self.optimisers:
            optimiser.step([len(own) > 0 for own in members])

    def train_epoch(self) -> dict[str, Tensor]:
        for head in self.heads:
            head.train()
        losses, norms = [], None
        for members in self.batches():
            loss = self.losses(members)
            loss.sum().backward()
            if norms is None:
                norms = torch.stack([each.gradient_norms() for each in self.optimisers])
            self.update(members)
            losses.append(loss.detach())
        assert norms is not None
        steps = [-(-len(split.train) // self.recipe.batch_size) for split in self.splits]
        return {"train_loss": sum(losses) / norms.new_tensor(steps), "gradient_norm": norms}

    @torch.no_grad()
    def evaluate(self) -> dict[str, Tensor]:
        """Traces as `[architectures, runs]`; log odds have a further axis over all speakers."""
        for head in self.heads:
            head.eval()
        shape = (len(self.heads), len(self.splits))
        like = self.heads[0].layer_logits
        log_odds, entropy = like.new_full((2, *shape, len(self.labels)), torch.nan)
        activity = like.new_zeros(*shape, self.recipe.sizes.classifier_hidden)
        for members, layout in self.evaluation:
            run, slot = (torch.from_numpy(at).to(self.device) for at in np.nonzero(layout.counts))
            who = torch.from_numpy(np.concatenate(members)).to(self.device)
            for at, output in enumerate(self.outputs(members, layout)):
                log_odds[at, run, who] = output.log_odds[run, slot]
                activity[at].index_add_(0, run, output.hidden[run, slot])
                if output.routing_entropy is not None:
                    entropy[at, run, who] = output.routing_entropy[run, slot]
        return {
            "log_odds": log_odds,
            "dead_units": (activity == 0).to(self.dtype).mean(-1),
            "routing_entropy": entropy.nanmean(-1),
            "layer_weights": torch.stack([head.layer_logits.softmax(-1) for head in self.heads]),
        }

    def epoch(self) -> dict[str, np.ndarray]:
        traces = self.train_epoch() | self.evaluate()
        return {name: trace.cpu().numpy() for name, trace in traces.items()}

    def histories(self, epochs: Sequence[dict[str, np.ndarray]]) -> dict[int, History]:
        """By seed, with a leading axis for the architecture."""
        traces = {name: np.stack([epoch[name] for epoch in epochs], 2) for name in epochs[0]}
        histories = {}
        for run, (seed, split) in enumerate(zip(self.seeds, self.splits, strict=True)):
            own = {name: trace[:, run] for name, trace in traces.items()}
            own["log_odds"] = own["log_odds"][..., split.held_out]
            histories[seed] = History(**own)
        return histories

    def _layout(self, members: Members) -> Layout:
        counts = [self.clip_counts[own].tolist() for own in members]
        return Layout(counts, self.dtype, self.device)

    def _evaluation_groups(self, held_out: np.ndarray) -> list[np.ndarray]:
        """Speakers of like length together, which shortens the recurrent loops."""
        groups: list[list[int]] = [[]]
        for speaker in held_out[np.argsort(-self.clip_counts[held_out], kind="stable")]:
            clips = self.clip_counts[[*groups[-1], speaker]].sum()
            if groups[-1] and (clips > EVALUATION_CLIPS or len(groups[-1]) == EVALUATION_SPEAKERS):
                groups.append([])
            groups[-1].append(speaker)
        return [np.array(group) for group in groups]
