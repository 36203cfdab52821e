"""The six architectures in stock `torch.nn`, trained one run at a time.

This is the oracle for the tests and the baseline for the benchmarks, so it shares no code with the
package and takes the quicker way wherever stock layers offer two.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import rnn

from depool_stats.models.specification import Recipe, Sizes


class Padded:
    """A batch of projected clips, `[speakers, clips, channels]`, zero beyond each length."""

    def __init__(self, clips: Tensor, lengths: list[int]) -> None:
        self.lengths = lengths
        self.values = rnn.pad_sequence(list(clips.split(lengths)), batch_first=True)
        self.counts = torch.tensor(lengths, device=clips.device).unsqueeze(1)
        self.positions = torch.arange(max(lengths), device=clips.device)
        self.padding = (self.positions >= self.counts).unsqueeze(2)


class PlainMean(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.width = sizes.projection

    def forward(self, batch: Padded) -> Tensor:
        return batch.values.sum(dim=1) / batch.counts


class PlainStats(PlainMean):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.width *= 4

    def forward(self, batch: Padded) -> Tensor:
        average = super().forward(batch)
        centred = (batch.values - average.unsqueeze(1)) * ~batch.padding
        deviation = torch.sqrt(centred.square().sum(dim=1) / batch.counts + 1e-6)
        largest = torch.where(batch.padding, -torch.inf, batch.values).amax(dim=1)
        smallest = torch.where(batch.padding, torch.inf, batch.values).amin(dim=1)
        return torch.hstack([average, deviation, largest, smallest])


class PlainAttention(nn.Module):
    def __init__(self, sizes: Sizes, width: int | None = None) -> None:
        super().__init__()
        self.width = width or sizes.projection
        self.hidden = nn.Linear(self.width, sizes.attention_hidden)
        self.context = nn.Linear(sizes.attention_hidden, 1, bias=False)

    def forward(self, batch: Padded) -> Tensor:
        scores = torch.where(
            batch.padding, -torch.inf, self.context(self.hidden(batch.values).tanh())
        )
        return torch.sum(scores.softmax(dim=1) * batch.values, dim=1)


class PlainBiGru(PlainAttention):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes, 2 * sizes.gru_hidden)
        self.gru = nn.GRU(
            sizes.projection,
            sizes.gru_hidden,
            sizes.gru_layers,
            batch_first=True,
            bidirectional=True,
        )
        self.pack_on_cpu = False  # packing is slow to differentiate there; the tests turn it on

    def forward(self, batch: Padded) -> Tensor:
        if self.pack_on_cpu or not batch.values.is_cpu:
            packed = rnn.pack_padded_sequence(batch.values, batch.lengths, True, False)
            batch.values, _ = rnn.pad_packed_sequence(self.gru(packed)[0], batch_first=True)
        else:
            batch.values = self._direction_by_direction(batch)
        return super().forward(batch)

    def _direction_by_direction(self, batch: Padded) -> Tensor:
        """Each speaker is mirrored within its own length, so that padding always comes last."""
        mirror = torch.remainder(batch.counts - 1 - batch.positions, len(batch.positions))
        speakers, values = torch.arange(len(mirror)).unsqueeze(1), batch.values
        rest = torch.zeros(1, len(values), self.gru.hidden_size, dtype=values.dtype)
        options = (True, 1, 0.0, self.training, False, True)
        for layer in range(self.gru.num_layers):
            onward, backward = self.gru.all_weights[2 * layer : 2 * layer + 2]
            ahead, _ = torch.gru(values, rest, onward, *options)
            flat = (speakers * mirror.shape[1] + mirror).flatten()
            mirrored = values.flatten(0, 1).index_select(0, flat).view(values.shape)
            behind, _ = torch.gru(mirrored, rest, backward, *options)
            behind = behind.flatten(0, 1).index_select(0, flat).view(ahead.shape)
            values = torch.dstack([ahead, behind])
        return values


class PlainTransformer(nn.Module):
    LONG = 128  # beyond this, on a CPU, one speaker at a time beats padding

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.width = sizes.transformer_width
        self.narrow = nn.Linear(sizes.projection, self.width)
        self.dropout = nn.Dropout(sizes.transformer_dropout)
        self.cls = nn.Parameter(torch.randn(self.width) * 0.02)
        self.layer = nn.TransformerEncoderLayer(
            self.width,
            sizes.transformer_heads,
            sizes.transformer_feed_forward,
            sizes.transformer_dropout,
            batch_first=True,
        )

    def forward(self, batch: Padded) -> Tensor:
        if batch.values.is_cpu and max(batch.lengths) > self.LONG:
            alone = zip(batch.values.split(1), batch.lengths, strict=True)
            return torch.vstack([self._encode(clips[:, :length], None) for clips, length in alone])
        return self._encode(batch.values, F.pad(batch.padding.squeeze(2), (1, 0), value=False))

    def _encode(self, clips: Tensor, ignored: Tensor | None) -> Tensor:
        tokens = self.dropout(F.relu(self.narrow(clips)))
        tokens = torch.hstack([self.cls.expand(len(tokens), 1, -1), tokens])
        return self.layer(tokens, src_key_padding_mask=ignored)[:, 0]


class PlainNetVlad(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.width = sizes.netvlad_clusters * sizes.projection
        self.assign = nn.Linear(sizes.projection, sizes.netvlad_clusters)
        self.centres = nn.Parameter(torch.randn(sizes.netvlad_clusters, sizes.projection) * 0.02)

    def forward(self, batch: Padded) -> Tensor:
        shares = (self.assign(batch.values).softmax(dim=2) * ~batch.padding).mT
        sums = torch.bmm(shares, batch.values) - shares.sum(dim=2, keepdim=True) * self.centres
        return F.normalize(F.normalize(sums, dim=2).flatten(1), dim=1)


PLAIN_POOLINGS = {
    "mean": PlainMean,
    "stats": PlainStats,
    "attention": PlainAttention,
    "transformer": PlainTransformer,
    "bigru": PlainBiGru,
    "netvlad": PlainNetVlad,
}


class PlainModel(nn.Module):
    """Takes each speaker as `[layers, clips, width]`."""

    def __init__(self, pooling: str, layers: int, width: int, sizes: Sizes) -> None:
        super().__init__()
        self.layer_logits = nn.Parameter(torch.zeros(layers))
        self.projection = nn.Linear(width, sizes.projection)
        self.pooling = PLAIN_POOLINGS[pooling](sizes)
        self.dropout = nn.Dropout(sizes.classifier_dropout)
        self.hidden = nn.Linear(self.pooling.width, sizes.classifier_hidden)
        self.decision = nn.Linear(sizes.classifier_hidden, 2)

    def forward(self, speakers: list[Tensor]) -> Tensor:
        mixture = self.layer_logits.softmax(dim=0).unsqueeze(0)
        clips = [mixture.mm(each.flatten(1)).view(each.shape[1:]) for each in speakers]
        batch = Padded(self.projection(torch.vstack(clips)), [len(each) for each in clips])
        return self.decision(F.relu(self.hidden(self.dropout(self.pooling(batch)))))


class PlainRun:
    def __init__(
        self,
        model: PlainModel,
        speakers: list[Tensor],
        labels: Tensor,
        train: Tensor,
        recipe: Recipe,
    ) -> None:
        self.model, self.speakers, self.labels, self.train = model, speakers, labels, train
        self.batch_size = recipe.batch_size
        self.optimiser = torch.optim.AdamW(
            model.parameters(), 1e-3, weight_decay=recipe.weight_decay
        )
        counts = torch.bincount(labels[train]).to(model.layer_logits.dtype)
        self.criterion = nn.CrossEntropyLoss(weight=counts.sum() / counts / 2)

    def step(self, batch: Tensor) -> Tensor:
        self.model.train()
        self.optimiser.zero_grad()
        logits = self.model([self.speakers[at] for at in batch.tolist()])
        loss = self.criterion(logits, self.labels[batch])
        loss.backward()
        self.optimiser.step()
        return loss.detach()

    @torch.no_grad()
    def probabilities(self, who: Tensor) -> Tensor:
        self.model.eval()
        batches = (
            [self.speakers[at] for at in part.tolist()] for part in who.split(self.batch_size)
        )
        return torch.vstack([self.model(batch) for batch in batches]).softmax(dim=1)[:, 1].cpu()

    def epoch(self, held_out: Tensor) -> Tensor:
        for batch in self.train[torch.randperm(len(self.train))].split(self.batch_size):
            self.step(batch)
        return self.probabilities(held_out)
