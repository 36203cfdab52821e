"""Results that print well in a terminal and in a notebook."""

from html import escape

import pandas as pd

from depool_stats.console import printable
from depool_stats.text import number


class Displayed:
    """Shows `blocks()`: sentences and tables, in order."""

    def blocks(self) -> list[str | pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        shown = [
            block
            if isinstance(block, str)
            else block.to_string(index=False, float_format=number, max_rows=60)
            for block in self._filled()
        ]
        return printable("\n\n".join(shown))

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{escape(block)}</p>"
            if isinstance(block, str)
            else block.to_html(index=False, float_format=number, max_rows=60)
            for block in self._filled()
        )

    def _filled(self) -> list[str | pd.DataFrame]:
        return [block for block in self.blocks() if len(block)]
