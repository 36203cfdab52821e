import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from depool_stats.splits import draw_folds, split_for_seed

class_sizes = st.integers(5, 70)
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def labels_of(positives, negatives):
    return np.random.default_rng(positives).permutation([1] * positives + [0] * negatives)


@quick
@given(class_sizes, class_sizes, st.integers(0, 99), st.sampled_from(["crossval", "paper"]))
def test_every_speaker_is_on_one_side_and_each_side_is_stratified(ones, zeros, seed, protocol):
    labels = labels_of(ones, zeros)
    split = split_for_seed(labels, seed, protocol)
    assert sorted([*split.train, *split.validation, *split.test]) == list(range(len(labels)))
    for side in [split.test] + [split.validation] * (protocol == "crossval"):
        assert abs(labels[side].sum() - ones / 5) < 1
        assert abs(len(side) - len(labels) / 5) < 1
        assert set(labels[side]) == {0, 1}


@quick
@given(class_sizes, class_sizes)
def test_ten_seeds_test_everyone_twice_on_splits_that_each_come_twice(ones, zeros):
    splits = [split_for_seed(labels_of(ones, zeros), seed) for seed in range(10)]
    assert set(np.bincount(np.concatenate([split.test for split in splits]))) == {2}
    for seed in range(5):
        assert splits[seed].name == splits[seed + 5].name
        assert np.array_equal(splits[seed].train, splits[seed + 5].train)
        assert np.array_equal(splits[seed].validation, splits[seed + 1].test)


def test_folds_are_redrawn_every_ten_seeds_but_never_under_the_papers_protocol():
    labels = labels_of(20, 32)
    first, later = split_for_seed(labels, 0), split_for_seed(labels, 10)
    assert first.name != later.name and set(first.test) != set(later.test)
    paper = split_for_seed(labels, 13, "paper")
    assert np.array_equal(paper.test, first.test) and not len(paper.validation)


def test_folds_stay_what_stored_sweeps_were_trained_on():
    assert draw_folds(np.arange(10) % 2, 0).tolist() == [4, 1, 0, 3, 2, 4, 3, 2, 1, 0]
