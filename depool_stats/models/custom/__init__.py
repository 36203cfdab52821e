"""A user's own pooling: an ordinary `nn.Module` from `(clips, mask)` to a vector a speaker."""
