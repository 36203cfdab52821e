import pytest
from pandas.testing import assert_frame_equal

from depool_stats import InputError
from tests.sweeps.small import ready_corpus, sweep

ROLES = ["train"] * 10 + ["validation"] * 4 + ["test"] * 6
CLEAN = "speaker,split,role\n" + "".join(f"s{at:02},0,{role}\n" for at, role in enumerate(ROLES))


def with_splits(text, corpus, out, **settings):
    (out.parent / "given.csv").write_text(text)
    return sweep(corpus, out, splits=out.parent / "given.csv", **settings)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", " ; ").replace("validation", "Dev").replace("\n", "\r\n"),
        CLEAN.replace(",0,", ",").replace("speaker,split,role", "Participant_ID,split"),
    ],
)
def test_every_seed_takes_a_published_split(text, corpus, out):
    results = with_splits(text, corpus, out)
    assert list(results.splits["role"]) == ROLES and set(results.runs["test_speakers"]) == {6}
    assert set(results.predictions["speaker"]) == {f"s{at}" for at in range(14, 20)}


def test_a_sweeps_own_splits_repeat_it(corpus, out):
    corpora = [corpus, ready_corpus(out.parent / "other", 15)]
    small = {"seeds": 17, "epochs": 1, "architectures": "mean"}
    expected = sweep(corpora, out, **small).runs
    again = sweep(corpora, out.parent / "again", splits=out / "splits.csv", **small).runs
    assert_frame_equal(again, expected)


def test_validation_is_optional_only_under_the_papers_protocol(corpus, out):
    text = CLEAN.replace("validation", "train")
    with pytest.raises(InputError, match="no validation speakers"):
        with_splits(text, corpus, out)
    assert set(with_splits(text, corpus, out, protocol="paper").runs["train_speakers"]) == {14}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "s00,0,test\n", "two roles to speaker 's00'"),
        (CLEAN.replace("s07", "s7"), "has no speaker 's7'"),
        (CLEAN.replace("s19,0,test", "s19,0,tset"), "row 21: 'tset' is no role"),
        (CLEAN.replace("s11,0,validation\n", "").replace("s13,0,validation\n", ""), "both classes"),
        (CLEAN.replace("speaker", "who"), "no column 'speaker'"),
    ],
)
def test_a_wrong_split_is_refused(text, message, corpus, out):
    with pytest.raises(InputError, match=message):
        with_splits(text, corpus, out)


def test_a_changed_split_never_mixes_with_stored_runs(corpus, out):
    with_splits(CLEAN, corpus, out)
    with pytest.raises(InputError, match="split of seed 0 has changed"):
        with_splits(CLEAN.replace("s00,0,train", "s00,0,test"), corpus, out)
