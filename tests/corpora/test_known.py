"""The five known corpora, on imitations."""

import json
import shutil

import pytest

from depool_stats.cli.main import main
from depool_stats.corpora.audio import read_speech
from depool_stats.corpora.known import delivery
from depool_stats.corpora.loading import load_corpora
from depool_stats.corpora.options import CorpusOptions
from depool_stats.errors import InputError
from tests.corpora import imitations
from tests.corpora.imitations import BUILDERS, write_text

SKIP = CorpusOptions(skip_unreadable=True)


@pytest.fixture(scope="module")
def delivered(tmp_path_factory):
    """Each corpus two folders below the one that is given."""
    home = tmp_path_factory.mktemp("delivered")
    return {
        name: (home / f"c{at}", build(home / f"c{at}" / "download" / "release"))
        for at, (name, build) in enumerate(BUILDERS.items())
    }


@pytest.fixture
def copy_of(delivered, tmp_path):
    return lambda name: shutil.copytree(delivered[name][0] / "download/release", tmp_path / name)


def load(path, options=None):
    return load_corpora([path], options or CorpusOptions())[0]


def found(corpus):
    return {s.id: (s.label, pytest.approx(s.seconds, abs=1e-3)) for s in corpus.speakers}


def corrected(corpus, kind):
    return [each.speaker for each in corpus.corrections if kind in each.kind]


@pytest.mark.parametrize("name", BUILDERS)
def test_check_finds_the_labels_and_speech_and_its_manifest_reads_back(
    name, delivered, tmp_path, capsys
):
    folder, expected = delivered[name]
    written = tmp_path / "subset.csv"
    assert main(["check", str(folder), "--json", "--write-manifest", str(written)]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert (shown["corpus"], shown["problems"]) == (name, [])
    assert expected == {
        each["speaker"]: (each["label"], pytest.approx(each["seconds"], abs=1e-3))
        for each in shown["speakers"]
    }
    assert load(written).speakers == load(folder).speakers


@pytest.mark.parametrize("name", ["E-DAIC", "DAIC-WOZ"])
def test_no_sample_of_the_interviewer_is_read(name, delivered):
    for speaker in load(delivered[name][0]).speakers:
        speech = read_speech(speaker.spans)
        assert len(speech) == round(speaker.seconds * 16_000)
        assert speech.max() < 0.31


def test_edaic_records_its_corrections(delivered):
    corpus = load(delivered["E-DAIC"][0])
    assert corrected(corpus, "spans others") == ["600", "603", "606", "609"]
    assert corrected(corpus, "overruled") == ["601", "603"]
    assert corpus.speakers[1].attributes == {"gender": "male", "partition": "train"}


@pytest.mark.parametrize(
    ("rows", "seconds"),
    [
        ([(1, 2), (1, 8)], 1),
        ([(1, 2), (3, 4), (1, 6), (7, 8)], 3),  # in the middle
        ([(0.5, 8.5), (1, 2), (3, 4), (5, 6)], 3),  # sorted by someone
        ([(1, 3), (2, 4), (2, 4)], 3),
        ([(3, 4), (1, 2), (6, 5)], 2),
        ([(1, 2), (8, 30), (40, 41)], 2),  # the audio lasts 9 s
    ],
)
def test_odd_transcript_rows(copy_of, rows, seconds):
    root = copy_of("E-DAIC")
    lines = "".join(f"{start},{end},x,1\n" for start, end in rows)
    write_text(
        root / "data/601_P/601_Transcript.csv", f"Start_Time,End_Time,Text,Confidence\n{lines}"
    )
    corpus = load(root)
    assert corpus.speakers[1].seconds == pytest.approx(seconds)
    assert "601" in corrected(corpus, "transcript")


def test_edaic_falls_back_on_the_misspelt_label_file(copy_of, delivered):
    root = copy_of("E-DAIC")
    (root / "labels/test_split.csv").unlink()
    assert corrected(load(root), "no label") == ["610", "611"]
    rows = "Participant,Depression_label,Depression_severity\n600,1,20\n610,0,4\n611,0,15\n"
    write_text(root / "labels/detailed_lables.csv", rows)
    assert found(load(root)) == delivered["E-DAIC"][1]


def test_a_threshold_moves_the_cut_unless_a_manifest_takes_it(delivered, tmp_path):
    folder, options = delivered["E-DAIC"][0], CorpusOptions(threshold=9)
    assert load(folder, options).speakers[0].label == 1
    imitations.manifest(tmp_path).assign(label=range(3, 15)).to_csv(tmp_path / "bdi.csv")
    edaic, _ = load_corpora([folder, tmp_path / "bdi.csv"], options)
    assert found(edaic) == delivered["E-DAIC"][1]


def test_part_of_a_corpus_is_used_and_a_missing_file_stops(copy_of):
    root = copy_of("E-DAIC")
    shutil.rmtree(root / "data/600_P")
    assert corrected(load(root), "no recording") == ["600"]
    (root / "data/601_P/601_AUDIO.wav").unlink()
    with pytest.raises(InputError, match=r"speaker 601: .*601_AUDIO.wav does not exist"):
        load(root)
    assert corrected(load(root, SKIP), "unreadable") == ["601"]


def test_packed_archives_are_named(copy_of, tmp_path):
    root = copy_of("E-DAIC")
    write_text(root / "data/601_P.tar.gz", "unpacked already")
    load(root)
    shutil.rmtree(root / "data/601_P")
    with pytest.raises(InputError, match=r"still packed, such as .*601_P.tar.gz"):
        load(root)
    assert len(load(root, SKIP).speakers) == 11
    for name in ("woz/300_P.zip", "modma/audio_lanzhou_2015.zip"):
        archive = write_text(tmp_path / name, "packed")
        for given in (archive, archive.parent):
            with pytest.raises(InputError, match="still packed"):
                load(given, SKIP)


@pytest.mark.parametrize(
    ("name", "labels", "message"),
    [("E-DAIC", "labels/*", "PHQ scores"), ("MODMA", "*/*.xlsx", "subjects_information")],
)
def test_absent_labels_are_named(copy_of, name, labels, message):
    root = copy_of(name)
    for path in list(root.glob(labels)):
        path.unlink()
    with pytest.raises(InputError, match=message):
        load(root)


def test_daic_woz_flattened(tmp_path):
    expected = imitations.daic_woz(tmp_path, flat=True)
    corpus = load(tmp_path)
    assert found(corpus) == expected
    assert corrected(corpus, "shifted") == ["318", "321", "341", "362"]
    assert corrected(corpus, "interruption") == ["373", "444"]
    assert corrected(corpus, "overruled") == ["409"]


def test_nobody_counts_in_both_edaic_and_daic_woz(delivered, tmp_path):
    imitations.edaic(tmp_path / "large", [300, 301, *range(600, 612)])
    edaic, woz = load_corpora([tmp_path / "large", delivered["DAIC-WOZ"][0]])
    assert [speaker.id for speaker in edaic.speakers] == list(map(str, range(600, 612)))
    assert corrected(edaic, "another corpus") == ["300", "301"]
    assert len(woz.speakers) == 12


def test_modma_orders_by_number_and_forgives_only_the_five_broken_files(copy_of):
    root = copy_of("MODMA")
    corpus = load(root)
    assert [int(span.path.stem) for span in corpus.speakers[1].spans] == list(range(1, 30))
    assert corrected(corpus, "broken in the release") == ["02010004"] * 5
    assert corpus.speakers[0].attributes == {"age": "20", "gender": "M", "education": "12"}
    write_text(root / "audio_lanzhou_2015/02010004/23.wav", "broken too")
    (root / "audio_lanzhou_2015/02020001/17.wav").unlink()
    with pytest.raises(InputError, match=r"(?s)2 problems.*23.wav is not.*17.wav does not exist"):
        load(root)


@pytest.mark.parametrize("parts", [("train/", "validation/"), ("Data/", "ValidationData/")])
def test_eatd_layouts(tmp_path, parts):
    expected = imitations.eatd(tmp_path, parts)
    assert found(load(tmp_path)) == expected


def test_eatd_with_only_its_cleaned_files(copy_of):
    root = copy_of("EATD")
    for path in list(root.glob("*/*[el].wav")):
        path.unlink()
    corpus = load(root)
    assert corrected(corpus, "broken in the release") == ["t_4", "v_4"]
    assert sorted({speaker.seconds for speaker in corpus.speakers}) == [2, 3]


def test_androids_turns_and_reading_task(delivered):
    folder = delivered["Androids"][0]
    first = load(folder).speakers[0]
    assert [span.path.stem.rpartition("_")[2] for span in first.spans] == ["1", "2", "10"]
    assert first.attributes == {"sex": "F", "age": "31", "education": "1"}
    reading = folder / "download/release/Reading-Task"
    assert {speaker.seconds for speaker in load(reading).speakers} == {2}
    with pytest.raises(InputError, match="not independent"):
        load_corpora([folder, reading])
    with pytest.raises(InputError, match="interviewer's speech"):
        load(folder / "download/release/Interview-Task/audio")


def test_other_folders_get_a_message(delivered, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="E-DAIC and DAIC-WOZ and MODMA and EATD and Androids"):
        load(delivered["MODMA"][0].parent)
    (tmp_path / "loop").symlink_to(tmp_path)
    with pytest.raises(InputError, match=r"no manifest\.csv"):
        load(tmp_path)
    monkeypatch.setattr(delivery, "MAX_FILES", 50)
    with pytest.raises(InputError, match="more than 50 files"):
        load(delivered["MODMA"][0])
