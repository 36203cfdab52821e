"""Small imitations of the five corpora: their layouts and traps, with noise and invented labels.

Each builder returns what a right reading gives: {speaker: (label, seconds of speech)}.
"""

import zlib

import numpy as np
import pandas as pd
import soundfile


def write_noise(path, seconds, rate=16_000, channels=1, level=0.3, subtype=None, voiced=None):
    """`voiced` lists the stretches that hold noise. The rest, 0.9, is the interviewer."""
    path.parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(zlib.crc32("/".join(path.parts[-3:]).encode()))
    sound = random.uniform(-level, level, (round(seconds * rate), channels)).astype("float32")
    if voiced is not None:
        speech, sound = sound, np.full_like(sound, 0.9)
        for start, end in voiced:
            stretch = slice(round(start * rate), round(end * rate))
            sound[stretch] = speech[stretch]
    soundfile.write(path, sound, rate, subtype=subtype)
    return path


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def edaic(root, sessions=range(600, 612)):
    expected, rows = {}, []
    for at, session in enumerate(sessions):
        turns = [(0.5, 1.5), (2.0, 3.5), (4.0, 5.0 + at / 10)]
        folder = root / "data" / f"{session}_P"
        write_noise(folder / f"{session}_AUDIO.wav", 9, voiced=turns)
        written = [*turns, (0.5, 8.9)] if at % 3 == 0 else turns  # the row that spans it all
        lines = "".join(f'{start},{end},"well, yes",0.9\n' for start, end in written)
        write_text(
            folder / f"{session}_Transcript.csv", f"Start_Time,End_Time,Text,Confidence\n{lines}"
        )
        write_text(folder / f"._{session}_AUDIO.wav", "litter")
        write_text(root / "__MACOSX" / f"{session}_P" / f"{session}_AUDIO.wav", "litter")
        score = 10 + at // 2 if at % 2 else 9 - at // 2 % 9
        binary = int(score > 11)  # wrong for the scores 10 and 11
        rows.append(f"{session},{'male ' if at % 4 else 'female'},{binary},{score} ,0,20\r\n")
        expected[str(session)] = (int(score >= 10), 3.5 + at / 10)
    header = "Participant_ID,Gender,PHQ_Binary,PHQ_Score,PCL-C (PTSD),PTSD Severity\r\n"
    for name, part in (("train", rows[:-4]), ("dev", rows[-4:-2]), ("test", rows[-2:])):
        write_text(root / "labels" / f"{name}_split.csv", header + "".join(part))
    misleading = "".join(f"{session},{20 * (1 - at % 2)}\n" for at, session in enumerate(sessions))
    write_text(
        root / "labels" / "Detailed_PHQ8_Labels.csv", f"Participant_ID,PHQ_8Total\n{misleading}"
    )
    return expected


def daic_woz(root, flat=False):
    sessions = [300, 301, 318, 321, 341, 362, 373, 409, 444, 451, 458, 480]
    shifts = {318: 34.32, 321: 3.84, 341: 6.19, 362: 16.86}
    # Rows that run into an interruption, lie within it, and run out of it; and what remains.
    interrupted = {
        373: ([(351, 353), (400, 402), (427, 429)], [(351, 352), (428, 429)]),
        444: ([(285, 287), (300, 302), (386, 388)], [(285, 286), (387, 388)]),
    }
    expected, scores = {}, {}
    for at, session in enumerate(sessions):
        later, remains = interrupted.get(session, ([], []))
        own, shift = [(2.0, 4.0), (7.0, 8.5)], shifts.get(session, 0)
        rows = [
            (0.1, 0.4, "Participant", ["<sync>", "[syncing]", "<synch>", "[synching]"][at % 4]),
            (0.5, 1.9, "Ellie", "how are you"),
            (*own[0], "Participant", "fine <laughter>"),
            (4.1, 5.0, "Ellie", "where are you from"),
            (5.0, 6.5, "Participant", "scrubbed_entry"),
            (*own[1], "Participant", "in sync with it"),
            *((*turn, "Participant", "yes") for turn in later),
        ]
        rows = [row for row in rows if row[2] != "Ellie" or session not in (451, 458, 480)]
        lines = "\n\n".join("\t".join(map(str, row)) for row in rows)
        folder = root if flat else root / f"{session}_P"
        write_text(
            folder / f"{session}_TRANSCRIPT.csv",
            f"start_time\tstop_time\tspeaker\tvalue\n{lines}\n",
        )
        voiced = [(start + shift, end + shift) for start, end in (*own, *remains)]
        write_noise(folder / f"{session}_AUDIO.wav", voiced[-1][1] + 1, voiced=voiced)
        scores[session] = 10 if at % 2 else 3
        expected[str(session)] = (at % 2, 3.5 + len(remains))
    rows = [f"{s},{int(score >= 10 and s != 409)},{score},1\n" for s, score in scores.items()]
    header = "Participant_ID,PHQ8_Binary,PHQ8_Score,Gender\n"
    write_text(root / "train_split_Depression_AVEC2017.csv", header + "".join(rows[:8]))
    write_text(root / "dev_split_Depression_AVEC2017.csv", header + "".join(rows[8:10]))
    write_text(root / "full_test_split.csv", header.replace("PHQ8", "PHQ") + "".join(rows[10:]))
    write_text(root / "test_split_Depression_AVEC2017.csv", "participant_ID,Gender\n458,1\n480,1\n")
    return expected


def modma(root):
    home, expected, rows = root / "audio_lanzhou_2015", {}, []
    for at, subject in enumerate([*range(2010001, 2010007), *range(2020001, 2020007)]):
        for number in range(1, 30):
            name = f"{number}.wav" if at == 1 else f"{number:02d}.wav"
            path = home / f"0{subject}" / name
            if subject == 2010004 and 24 <= number <= 28:
                cut_short = write_noise(path, 3).read_bytes()[:4000]
                path.write_bytes(cut_short if number == 28 else b"not audio")
            else:
                write_noise(path, 0.12, rate=44_100, level=0.01, subtype="PCM_24")
        rows.append([subject, "MDD" if at < 6 else "HC", 20 + at, "MF"[at % 2], 12, 18, None, None])
        expected[f"0{subject}"] = (int(at < 6), 0.12 * (24 if subject == 2010004 else 29))
    rows += [[None] * 8]
    for row in (0, 1, -1):
        rows[row][-1] = "PHQ-9: Patient Health Questionnaire"
    columns = ["subject id", "type", "age", "gender", "education（years）", "PHQ-9", None, None]
    with pd.ExcelWriter(home / "subjects_information_audio_lanzhou_2015.xlsx") as workbook:
        pd.DataFrame(rows, columns=columns).to_excel(workbook, sheet_name="Sheet1", index=False)
        pd.DataFrame({"subject id": [1], "type": ["x"]}).to_excel(workbook, sheet_name="Sheet2")
    return expected


def eatd(root, parts=("t_", "v_")):
    expected = {}
    for part, prefix in zip("tv", parts, strict=True):
        for at, number in enumerate([1, 2, 4, 10, 11, 30]):
            folder, positive = root / f"{prefix}{number}", (at + (part == "v")) % 2
            for answer in ("positive", "negative", "neutral"):
                write_noise(folder / f"{answer}.wav", 1.2, channels=1 + at % 2)
                write_noise(
                    folder / f"{answer}_out.wav", 0 if (at, answer) == (2, "neutral") else 1
                )
            write_text(folder / "new_label.txt", "53.0\n" if positive else "52.5")
            write_text(folder / "label.txt", "42.0")
            expected[f"{part}_{number}"] = (positive, 3.6)
    return expected


def androids(root):
    expected = {}
    for group, folder in (("C", "HC"), ("P", "PT")):
        for number in range(1, 7):
            stem = f"{number:02d}_{group}{'MF'[number % 2]}{30 + number}_{'X1234'[number % 5]}"
            for turn in (1, 2, 10):
                path = root / "Interview-Task" / "audio_clip" / stem / f"{stem}_{turn}.wav"
                write_noise(path, 1.1, rate=44_100)
            write_noise(root / "Interview-Task" / "audio" / folder / f"{stem}.wav", 5)
            write_noise(root / "Reading-Task" / "audio" / folder / f"{stem}.wav", 2)
            expected[f"{number:02d}_{group}"] = (int(group == "P"), 3.3)
    return expected


BUILDERS = {
    "E-DAIC": edaic,
    "DAIC-WOZ": daic_woz,
    "MODMA": modma,
    "EATD": eatd,
    "Androids": androids,
}


def manifest(root, speakers=12, seconds=1.0):
    """A plain corpus of one file a speaker; returns its table, which is saved as manifest.csv."""
    names = [f"s{number:02d}" for number in range(speakers)]
    for name in names:
        write_noise(root / "audio" / f"{name}.wav", seconds)
    table = pd.DataFrame(
        {
            "speaker": names,
            "path": [f"audio/{name}.wav" for name in names],
            "label": [str(number % 2) for number in range(speakers)],
        }
    )
    table.to_csv(root / "manifest.csv", index=False)
    return table
