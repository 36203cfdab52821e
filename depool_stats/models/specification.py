"""What a run trains. Importing this loads no PyTorch."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

POOLINGS = ("mean", "stats", "attention", "transformer", "bigru", "netvlad")

Normalisation = Literal["none", "standardise", "layer_norm"]
Threshold = Literal["fixed", "validation"]
Count = Annotated[int, Field(gt=0, strict=True)]
Rate = Annotated[float, Field(ge=0, lt=1)]
LearningRate = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Settings(BaseModel):
    """Settings that cannot be changed once made, and in which a misspelt name is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Sizes(Settings):
    """Widths, depths and dropout rates. The defaults are the paper's."""

    projection: Count = 256
    classifier_hidden: Count = 128
    classifier_dropout: Rate = 0.3
    attention_hidden: Count = 128
    transformer_width: Count = 64
    transformer_heads: Count = 4
    transformer_feed_forward: Count = 128
    transformer_dropout: Rate = 0.5
    gru_hidden: Count = 128
    gru_layers: Count = 2
    netvlad_clusters: Annotated[int, Field(ge=2, strict=True)] = 2

    @model_validator(mode="after")
    def _heads_divide_width(self) -> "Sizes":
        if self.transformer_width % self.transformer_heads:
            raise ValueError("transformer_width must be a multiple of transformer_heads")
        return self


class Variant(Settings):
    """A changed copy of the architecture `of`, as a study file gives it."""

    of: str
    normalisation: Normalisation = "none"
    learning_rate: LearningRate | None = None
    threshold: Threshold = "fixed"


class Architecture(Settings):
    """A pooling, and how it is trained. A sweep compares architectures.

    `pooling` is one of `POOLINGS`, or the name of a class that `source` defines.
    """

    name: str
    pooling: str
    normalisation: Normalisation = "none"
    learning_rate: LearningRate = 1e-3
    threshold: Threshold = "fixed"
    variant_of: str | None = None
    source: str | None = Field(default=None, repr=False)


class Recipe(Settings):
    """The training settings that all the runs of a study share."""

    epochs: Count = Field(40, le=10_000, title="N", description="passes over the training speakers")
    batch_size: Count = 8
    weight_decay: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1e-4
    sizes: Sizes = Sizes()
