"""One written report, read back through each format's own reader."""

import csv
import inspect
import json
import shutil
import subprocess

import matplotlib as mpl
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib import font_manager
from matplotlib.text import Text
from PIL import Image

from depool_stats import collapse_model, rank, report
from depool_stats.reporting import figures
from depool_stats.reporting.figures import drawable, render_figures
from depool_stats.reporting.latex import latex_table
from depool_stats.tabular.writing import restore
from tests.reporting.simulated import AWKWARD


def texts(folder):
    paths = [p for p in folder.rglob("[!.]*.*") if p.suffix not in (".pdf", ".png")]
    return {str(p.relative_to(folder)): p.read_text(encoding="utf-8") for p in paths}


def test_the_json_holds_what_the_functions_return(awkward, written):
    data = json.loads((written.folder / "report.json").read_bytes(), parse_constant=pytest.fail)
    ranking = rank(awkward)
    for rows, table, columns in [
        (data["ranking"]["table"], ranking.table, "architecture estimate low high mean_rank"),
        (data["ranking"]["table"], ranking.table, "rank_low rank_high p_best"),
        (data["ranking"]["pairs"], ranking.pairs, "a b difference low high p_adjusted verdict"),
        (data["collapse"]["rates"], collapse_model(awkward).rates, "collapsed runs rate low high"),
    ]:
        names = columns.split()
        pd.testing.assert_frame_equal(pd.DataFrame(rows)[names], table[names], check_dtype=False)


def test_every_section_is_there_with_its_files(written):
    assert written.document.omissions == []
    exports = written.folder / "exports"
    for table in written.document.tables:
        assert {p.suffix for p in exports.glob(f"tables/{table.name}.*")} == {".csv", ".md", ".tex"}
    for figure in written.document.figures:
        assert (exports / f"figures/{figure.name}.pdf").read_bytes().startswith(b"%PDF")
        with Image.open(exports / f"figures/{figure.name}.png") as image:
            assert image.width == 990  # 3.3 inches at 300 dots


def test_nothing_names_a_speaker_a_path_or_a_module(written):
    for name, text in texts(written.folder).items():
        assert not [word for word in ("person0", "/home", "secret") if word in text.lower()], name
    assert "unreadable file left out | 3" in texts(written.folder)["exports/tables/corrections.md"]


def test_every_output_says_that_the_data_are_synthetic(written):
    for name, text in (texts(written.folder) | {"terminal": str(written)}).items():
        assert "synthetic" in text.lower(), name


def words_inside_and_apart(document, monkeypatch):
    """Each figure's texts, having checked that none leaves the figure or covers another."""
    seen = []

    def look(figure, *_, **__):
        figure.draw_without_rendering()
        ticks = [
            label
            for axes in figure.axes
            for axis in (axes.xaxis, axes.yaxis)
            for label in axis.get_ticklabels()
            for low, high in [sorted(axis.get_view_interval())]
            if low <= label.get_position()[axis is axes.yaxis] <= high
        ]
        labels = [t for a in figure.axes for t in (a.xaxis.label, a.yaxis.label, *a.texts)]
        keys = [text for legend in figure.legends for text in legend.findobj(Text)]
        shown = [text for text in (*figure.texts, *ticks, *labels, *keys) if text.get_text()]
        boxes = [text.get_window_extent().padded(-0.5) for text in shown]
        for text, box in zip(shown, boxes, strict=True):
            assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
            assert box.count_overlaps(boxes) == 1, text
        seen.append({text.get_text() for text in shown})

    monkeypatch.setattr(mpl.figure.Figure, "savefig", look)
    render_figures(document, ["png"])
    return seen


def test_figures_say_synthetic_and_keep_their_text_inside_and_apart(written, monkeypatch):
    seen = words_inside_and_apart(written.document, monkeypatch)
    assert all("synthetic" in " ".join(words) for words in seen)
    assert set(map(drawable, AWKWARD)) <= seen[0]


@pytest.mark.parametrize("name", ["W" * 28, "多头注意力统计池化模型", "\U0010fffd" * 9])
def test_figures_make_room_for_wide_names(name, monkeypatch):
    runs = pd.DataFrame({"architecture": [name, "gru"] * 3, "seed": [0, 0, 1, 1, 2, 2]})
    runs["balanced_accuracy"] = [0.71, 0.62, 0.74, 0.66, 0.69, 0.61]
    seen = words_inside_and_apart(report(runs).document, monkeypatch)
    assert drawable(name).replace(" ", "") in {"".join(word.split()) for word in seen[0]}


def test_figures_use_a_font_installed_after_matplotlib_listed_them(monkeypatch):
    georgian, manager = "\u10d0", font_manager.fontManager
    later = font_manager.findfont("DejaVu Sans")
    monkeypatch.setattr(manager, "ttflist", [f for f in manager.ttflist if "STIX" in f.name])
    for installed, expected in [([], "[U+10D0]"), ([later], georgian)]:
        monkeypatch.setattr(font_manager, "findSystemFonts", installed.copy)
        for name in ("_font_with", "_families"):  # without their caches
            monkeypatch.setattr(figures, name, inspect.unwrap(getattr(figures, name)))
        assert drawable(georgian) == expected


def test_the_same_results_give_the_same_bytes_whatever_the_users_style(written):
    section = written.document.sections[0]
    document = type(written.document)(**vars(written.document) | {"sections": [section]})
    first = render_figures(document)
    with mpl.rc_context({"text.usetex": True, "font.size": 30}):
        assert render_figures(document) == first


def test_names_stay_text_in_the_terminal_csv_and_markdown(written):
    assert all(name in str(written) for name in AWKWARD)
    tables = written.folder / "exports/tables"
    for path in tables.glob("*.csv"):
        rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "@", "+"))]
    names = pd.read_csv(tables / "ranking.csv")["architecture"].map(restore)
    assert set(names) == set(AWKWARD)
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse((written.folder / "exports/report.md").read_text(encoding="utf-8"))
    parts = [part for token in tokens for part in token.children or []]
    assert {part.type for part in parts} == {"text", "strong_open", "strong_close", "image"}
    assert {*AWKWARD, "~\\{x}|*"} <= {part.content for part in parts}


def compiled(engine, folder, name):
    if not (shutil.which(engine) and shutil.which("pdftotext")):
        pytest.skip(f"{engine} and pdftotext are not installed")
    command = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", name]
    for _ in range(2):  # long tables find their widths in the second pass
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout
    command = ["pdftotext", "-raw", f"{name}.pdf", "-"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8").stdout


def test_the_latex_report_compiles_and_names_stay_text(written, tmp_path):
    shutil.copytree(written.folder / "exports", tmp_path, dirs_exist_ok=True)
    text = compiled("pdflatex", tmp_path, "report")
    assert all(name in text for name in AWKWARD if name.isascii())
    assert "[U+6CE8]" in text  # pdflatex has no Chinese font


def test_xelatex_prints_chinese_names(written, tmp_path):
    fonts = shutil.which("fc-list") and subprocess.check_output(["fc-list", ":", "family"])
    if not fonts or b"Noto Serif CJK SC" not in fonts:
        pytest.skip("Noto Serif CJK SC is not installed")
    shutil.copytree(written.folder / "exports", tmp_path, dirs_exist_ok=True)
    text = compiled("xelatex", tmp_path, "report")
    assert all(name in text for name in AWKWARD if not name.isascii())
    assert "[U+" not in text


def test_each_table_fits_a_two_column_paper(written, tmp_path):
    document = written.document
    tables = [latex_table(table, document) + r"\clearpage" for table in document.tables]
    floats = [table for table in tables if "longtable" not in table]
    assert len(floats) > 15
    preamble = r"""\documentclass[twocolumn,10pt]{article}\usepackage[a4paper,margin=18mm]{geometry}
        \usepackage{booktabs,graphicx}\begin{document}"""
    source = "\n".join([preamble, *floats, r"\end{document}"])
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    assert "<script>" in compiled("pdflatex", tmp_path, "paper")


def test_a_notebook_shows_the_page_in_a_frame_that_runs_nothing(written):
    shown = written._repr_html_()
    assert shown.count("<") == 2
    assert " sandbox " in shown
    assert "Is the ranking real?" in shown
