import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depool_stats.errors import InputError
from depool_stats.splits import FIRST_HALF_SEED, Design, split_for_seed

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
    labels, design = np.arange(10) % 2, Design("validation", 5)
    expected = [[2, 9], [1, 8], [4, 7], [3, 6], [0, 5]]
    for groups in (None, np.arange(10)[::-1]):
        assert [
            split.test.tolist() for split in design.splits(labels, 5, groups).values()
        ] == expected


@quick
@given(st.integers(3, 8), st.integers(0, 10_000), st.sampled_from([0, 0.3]))
def test_a_group_stays_on_one_side_and_every_fold_has_both_classes(folds, seed, changing):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.arange(40).repeat(rng.integers(1, 7, 40)))
    labels = ((groups < 18) ^ (rng.random(len(groups)) < changing)).astype(int)
    design = Design("validation", folds)
    main, halves = design.splits(labels, 20, groups), design.half_splits(labels, 20, groups)
    for split in (main | halves).values():
        sides = [set(groups[side]) for side in (split.train, split.validation, split.test)]
        assert sum(map(len, sides)) == len(set.union(*sides))
        assert set(labels[split.test]) == {0, 1}
    tested = [main[seed].test for seed in range(folds)]
    assert sorted(np.concatenate(tested)) == list(range(len(labels)))
    assert np.ptp([labels[each].sum() for each in tested]) <= 6  # the largest group


def test_the_few_groups_with_a_rare_class_are_spread_over_the_folds():
    groups = np.repeat(np.arange(8), [2, 2, 2, 9, 30, 30, 30, 1])
    labels = np.isin(np.arange(len(groups)), [0, 2, 4, 6, 7, 8, 105]).astype(int)
    for split in Design("validation", 5).splits(labels, 50, groups).values():
        assert set(labels[split.test]) == {0, 1}
    with pytest.raises(InputError, match=r"Too few groups.*positive class .* 5\. Use at most 5"):
        Design("validation", 6).splits(labels, 10, groups)


@pytest.mark.parametrize(("seeds", "draws"), [(1, 0), (2, 1), (19, 1), (50, 5), (500, 10)])
def test_each_draw_tests_everyone_once_inside_halves_that_share_nobody(seeds, draws):
    labels, design = labels_of(21, 32), Design("validation", 5)
    splits = design.half_splits(labels, seeds)
    assert list(splits) == [FIRST_HALF_SEED + at for at in range(10 * draws)]
    for draw in range(draws):
        own = [split for split in splits.values() if split.draw == draw]
        assert sorted(np.concatenate([split.test for split in own])) == list(range(53))
        first, second = (
            {*np.concatenate([[*each.train, *each.held_out] for each in own if each.half == half])}
            for half in (0, 1)
        )
        assert not first & second and labels[list(first)].sum() in (10, 11)


def test_halves_stay_what_stored_sweeps_were_trained_on():
    splits = Design("validation", 3).half_splits(np.arange(12) % 2, 10)
    assert [split.test.tolist() for split in splits.values()] == [
        [2, 3],
        [8, 11],
        [1, 4],
        [0, 5],
        [9, 10],
        [6, 7],
    ]


def test_no_halves_where_they_cannot_be_run():
    assert Design("validation", 5).half_splits(labels_of(10, 30), 10)
    assert not Design("validation", 5).half_splits(labels_of(9, 30), 10)
    assert not Design("validation").half_splits(labels_of(20, 30), 10)
    assert not Design("test").half_splits(labels_of(20, 30), 10)
