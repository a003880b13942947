"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class OpelintError(Exception):
    """The work could not be done. The message names the place and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name; empty if nothing is near."""
    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
    return f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""
