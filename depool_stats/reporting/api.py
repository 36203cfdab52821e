"""`report`: one analysis, shown in every format."""

from dataclasses import dataclass, replace
from html import escape
from os import PathLike
from pathlib import Path

from depool_stats.console import printable
from depool_stats.reporting.analysing import analyse
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.destination import DATA, EXPORTS, PAGE, check_destination, write_report
from depool_stats.reporting.document import Document
from depool_stats.reporting.figures import render_figures
from depool_stats.reporting.html import html_page
from depool_stats.reporting.json_export import json_text
from depool_stats.reporting.latex import latex_report, latex_table
from depool_stats.reporting.markdown import markdown_report, markdown_table
from depool_stats.reporting.outline import compose
from depool_stats.reporting.terminal import terminal_text
from depool_stats.results.bundle import Results
from depool_stats.results.sources import Sources, load_results
from depool_stats.stats.uncertainty.intervals import ALPHA
from depool_stats.stats.uncertainty.question import Over
from depool_stats.tabular.writing import csv_text


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Prints as the opening summary, and shows whole in a notebook.

    `analysis` holds the result objects, and `folder` is where the files were written, if anywhere.
    """

    analysis: Analysis
    document: Document
    folder: Path | None = None

    def write(self, out: str | PathLike[str]) -> "Report":
        """Write report.html, report.json and exports/, in place of an earlier report's."""
        folder = Path(out).expanduser()
        check_destination(folder)
        write_report(folder, self._files())
        return replace(self, folder=folder)

    def __repr__(self) -> str:
        where = printable(f"\n\nFull report: {self.folder / PAGE}") if self.folder else ""
        return terminal_text(self.document) + where

    def _repr_html_(self) -> str:
        page = html_page(self.document, render_figures(self.document, ["svg"]))
        style = "width:100%;height:44rem;border:0"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{escape(page)}"></iframe>'

    def _files(self) -> dict[str, bytes]:
        document, figures = self.document, render_figures(self.document)
        texts = {
            f"{EXPORTS}/report.md": markdown_report(document),
            f"{EXPORTS}/report.tex": latex_report(document),
        }
        for table in document.tables:
            data = table.data.assign(synthetic=True) if document.synthetic else table.data
            stem = f"{EXPORTS}/tables/{table.name}"
            texts[f"{stem}.csv"] = csv_text(data)
            texts[f"{stem}.md"] = markdown_table(table, document)
            texts[f"{stem}.tex"] = latex_table(table, document)
        texts |= {DATA: json_text(self.analysis, document), PAGE: html_page(document, figures)}
        images = {
            f"{EXPORTS}/figures/{name}.{kind}": formats[kind]
            for name, formats in figures.items()
            for kind in ("pdf", "png")
        }
        return images | {name: text.encode() for name, text in texts.items()}


def report(
    source: Sources,
    out: str | PathLike[str] | None = None,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    *,
    margin: float | None = None,
    seed: int = 0,
    against: str | None = None,
    alpha: float = ALPHA,
    over: Over | None = None,
) -> Report:
    """Analyse a sweep or a table of results, and write the report into `out`.

    Without `out`, a sweep's report goes into the sweep's folder, and any other is only returned.
    The keywords are those of `rank`.
    """
    results = source
    if not isinstance(results, Results):
        results = load_results(source, metric=metric, higher_is_better=higher_is_better)
    folder = results.folder if out is None else Path(out).expanduser()
    if folder is not None:
        check_destination(folder)  # before the work, not after it
    found = analyse(
        results,
        metric,
        higher_is_better,
        margin=margin,
        seed=seed,
        against=against,
        alpha=alpha,
        over=over,
    )
    made = Report(found, compose(found))
    return made if folder is None else made.write(folder)
