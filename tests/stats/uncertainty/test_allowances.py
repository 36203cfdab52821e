import re
from pathlib import Path

from depool_stats.stats.uncertainty import allowances


def test_the_manual_lists_every_assumed_constant_and_no_other():
    page = (Path(__file__).parents[3] / "docs/ranking.md").read_text(encoding="utf-8")
    listed = re.findall(r"`([A-Z_]{4,})`", page.partition("## What is assumed")[2])
    constants = [name for name in vars(allowances) if name.isupper()]
    assert [name for name in constants if not name.startswith(tuple(listed))] == []
    assert [start for start in listed if not any(c.startswith(start) for c in constants)] == []
