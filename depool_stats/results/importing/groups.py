"""Speakers who are not independent: one person's sessions, a family, a site."""

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.importing.sheet import Sheet, corpora, group_numbers
from depool_stats.results.importing.vocabulary import plain_name
from depool_stats.results.schema import RUN_KEY
from depool_stats.tabular.options import option
from depool_stats.tabular.people import FAMILY, PERSON
from depool_stats.text import quoted

FEW_GROUPS = 5  # so few values may as well be diagnoses, arms of a trial or kinds of model
_GROUP_NAMES = ("group", "groupid", "site", "siteid")


def find_group(sheet: Sheet) -> None:
    """Take the one column that plainly groups the speakers, and ask about a doubtful one."""
    plain, doubtful = [], []
    for column in sheet.free:
        name, count = plain_name(column), sheet.cells[column].nunique()
        is_person = PERSON.fullmatch(name) and count > 2  # not `patient`, which may be yes or no
        may_be_group = name in _GROUP_NAMES or FAMILY.fullmatch(name)
        if is_person or (may_be_group and count > FEW_GROUPS):
            plain.append(column)
        elif may_be_group and _divides_speakers(sheet.cells, column):
            doubtful.append(column)
    if doubtful or len(plain) > 1:
        found = [*plain, *doubtful]
        raise sheet.error(
            f"are speakers who share a value under {quoted(found)} independent of each other? If "
            f"so, add {option('columns', 'group', '')}. If not, as in one person's sessions or a "
            f"family, name the widest group: {option('columns', 'group', found[-1])}."
        )
    if plain:
        sheet.assign("group", plain[0])


def _divides_speakers(cells: pd.DataFrame, column: str) -> bool:
    """Whether a column describes speakers, and says more of them than their corpus or label."""
    is_of_speakers = cells.groupby([corpora(cells), "speaker"])[column].nunique().max() == 1
    is_diagnosis = cells.groupby(column)["label"].nunique().max() == 1
    varies = cells.groupby(corpora(cells))[column].nunique().max() > 1
    return bool(is_of_speakers and varies and not is_diagnosis)


def with_whole_groups(predictions: pd.DataFrame, cure: str = "") -> pd.DataFrame:
    """The predictions, with one group for each speaker, or an error if a group leaked.

    Where tables were joined, a speaker has the group that any of them gives, or else is alone.
    `cure` ends the error's message.
    """
    if "group" not in predictions:
        return predictions
    speakers = group_numbers(predictions, predictions.filter(["corpus", "speaker"]))
    groups = predictions["group"].groupby(speakers)
    if (torn := groups.transform("nunique") > 1).any():
        speaker = predictions["speaker"][torn].iloc[0]
        raise InputError(f"Speaker {speaker} is in several groups. Give each speaker one.{cure}")
    predictions = predictions.assign(group=groups.transform("first").fillna(predictions["speaker"]))
    if "split" in predictions:
        _refuse_leaks(predictions, cure)
    return predictions


def _refuse_leaks(predictions: pd.DataFrame, cure: str) -> None:
    """A fold that tests part of a group trained on the members that the other folds test."""

    def count(column: str, within: list[str]) -> pd.Series:
        return predictions[column].groupby(group_numbers(predictions, within)).transform("nunique")

    run = [key for key in RUN_KEY if key in predictions]
    one_seed = [key for key in run if key != "split"]
    all_seeds = [key for key in one_seed if key != "seed"]
    # A pass is the folds of one seed, unless each seed has only one fold.
    in_pass = count("speaker", [*one_seed, "group"]).where(
        count("split", one_seed) > 1, count("speaker", [*all_seeds, "group"])
    )
    leaked = (count("speaker", [*run, "group"]) < in_pass) & (count("split", all_seeds) > 1)
    if leaked.any():
        first = predictions[leaked].iloc[0]
        raise InputError(
            f"The speakers of group {first['group']} are tested in different folds of "
            f"{first['architecture']}, so the group leaked into training and the scores are too "
            "high. Train again with folds that keep each group whole, such as scikit-learn's "
            f"StratifiedGroupKFold.{cure}"
        )
