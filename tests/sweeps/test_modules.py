"""A user's module, as a whole sweep meets it."""

import sys

import pytest

from depool_stats import InputError
from depool_stats.cli.main import main
from tests.sweeps.small import QUICK_OPTIONS, module, sweep, units


@pytest.mark.parametrize(
    ("in_training", "message"),
    [
        ("raise SystemExit", r"calls sys\.exit\(None\), at or from line 5"),
        ("clips = clips - clips.mean((0, 1)) * mask[..., None]", "depends on padding"),
        ("clips = clips + ord(os.urandom(1))", "different results from the same seed"),
        ("import beside", "imports beside, which is not installed"),
    ],
)
def test_a_fault_that_shows_only_in_training_stops_the_sweep(
    corpus, out, in_training, message, monkeypatch
):
    (out.parent / "beside.py").touch()
    monkeypatch.syspath_prepend(out.parent)
    with pytest.raises(InputError, match=message):
        sweep(corpus, out, architectures=module(out.parent / "own.py", in_training))
    assert not units(out) and "beside" not in sys.modules


def test_an_exit_at_import_has_status_2_and_a_message(corpus, out, capsys):
    (out.parent / "own.py").write_text("import sys\nsys.exit(0)\n")
    own = f"--architectures={out.parent / 'own.py'}:Own"
    assert main(["sweep", str(corpus), f"--out={out}", "--workers=0", *QUICK_OPTIONS, own]) == 2
    assert "calls sys.exit(0), at or from line 2" in capsys.readouterr().err
