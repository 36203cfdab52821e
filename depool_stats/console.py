"""Text for terminals. Users' text stays text: no markup, no control characters."""

import re
import sys

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Show escape sequences instead of letting the terminal obey them."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(value: object) -> str:
    """Printable text, with one space for each stretch of spaces and line breaks."""
    return printable(" ".join(str(value).split()))


def say(text: str) -> None:
    """Print a result, on standard output."""
    print(printable(text), flush=True)


def tell(text: str) -> None:
    """Print progress or a warning, on standard error."""
    print(printable(text), file=sys.stderr, flush=True)
