"""Bandits by name: the kinds, the paper's settings of them, and users' own."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from opelint.errors import OpelintError, suggest
from opelint.lab.bandits.base import Bandit, BanditProblem
from opelint.lab.bandits.linear import LinearEpsilonGreedy
from opelint.lab.bandits.ranked import EpsilonGreedy, ExploreThenCommit, KlUcb, Random
from opelint.lab.bandits.segmented import Segmented
from opelint.lab.bandits.thompson import Thompson
from opelint.options.lab import MAX_BANDITS
from opelint.words import listing, quoted

SEGMENTED = "seg_"
RANDOM = "random"
MAX_NAME_LENGTH = 100
MAX_STATE = 2**27
"""Numbers that one bandit may hold: a gigabyte."""

LIMITS = {"epsilon": (0, 1), "min_n": (0, 1e9), "alpha": (1e-3, 1e9), "beta": (1e-3, 1e9)}


def _thompson_with_prior(problem: BanditProblem, rng: np.random.Generator) -> Bandit:
    assert problem.prior is not None
    return Thompson(problem, rng, *problem.prior)


KINDS: dict[str, tuple[Callable[..., Bandit], dict[str, float]]] = {
    RANDOM: (Random, {}),
    "egreedy": (EpsilonGreedy, {"epsilon": 0.1}),
    "ts": (Thompson, {"alpha": 1, "beta": 1}),
    "ts_prior": (_thompson_with_prior, {}),
    "etc": (ExploreThenCommit, {"min_n": 20}),
    "kl_ucb": (KlUcb, {}),
    "lin_egreedy": (LinearEpsilonGreedy, {"epsilon": 0.1}),
}
"""Each kind's maker and default parameters."""

_CONTEXTUAL = ("lin_egreedy",)
_CONTEXT_FREE: dict[str, tuple[str, dict[str, float]]] = {
    "egreedy_exploit": ("egreedy", {"epsilon": 0.01}),
    "egreedy_explore": ("egreedy", {"epsilon": 0.1}),
    "ts_naive": ("ts", {"alpha": 1, "beta": 1}),
    "ts_pessimistic": ("ts", {"alpha": 1, "beta": 100}),
    "etc_exploit": ("etc", {"min_n": 20}),
    "etc_explore": ("etc", {"min_n": 100}),
    "kl_ucb": ("kl_ucb", {}),
}
_LINEAR = {
    "lin_egreedy_exploit": ("lin_egreedy", {"epsilon": 0.01}),
    "lin_egreedy_explore": ("lin_egreedy", {"epsilon": 0.1}),
}
PAPER = (RANDOM, *_CONTEXT_FREE, *(SEGMENTED + name for name in _CONTEXT_FREE), *_LINEAR)
"""Table 1 of Claffey, Ick, Ma and Turkel, "Evaluating Bandit Policies Across Datasets"."""

_SETTINGS = {kind: (kind, defaults) for kind, (_, defaults) in KINDS.items()}
_SETTINGS |= _CONTEXT_FREE | _LINEAR


@dataclass(frozen=True)
class BanditConfig:
    name: str = field(compare=False)
    kind: str
    parameters: Mapping[str, float]
    segmented: bool = False

    @property
    def contextual(self) -> bool:
        return self.kind in _CONTEXTUAL

    def to_dict(self) -> dict[str, Any]:
        return {"kind": SEGMENTED * self.segmented + self.kind, **self.parameters}

    def make(self, problem: BanditProblem, seed: int) -> Bandit:
        """A bandit that has learned nothing yet. Its draws do not depend on any other's."""
        rng = np.random.Generator(np.random.SFC64(seed))
        one = partial(KINDS[self.kind][0], problem, **self.parameters)
        return Segmented(one, rng) if self.segmented else one(rng)

    def check(self, problem: BanditProblem) -> None:
        """Refuse, before any bandit has run, a problem that this one cannot take."""
        if self.kind == "ts_prior" and problem.prior is None:
            raise OpelintError(f"{self.name} needs an alpha and a beta per action. Give --prior.")
        width = problem.features.shape[1]
        if self.contextual and problem.actions * width**2 > MAX_STATE:
            raise self._too_large(f"{problem.actions:,} actions and {width:,} features", "features")
        if self.segmented:
            segments = int(problem.segments.max()) + 1
            if 2 * segments * problem.actions > MAX_STATE:
                sizes = f"{problem.actions:,} actions and {segments:,} segments"
                raise self._too_large(sizes, "segments")

    def _too_large(self, sizes: str, remedy: str) -> OpelintError:
        return OpelintError(f"{self.name} would need over 1 GB for {sizes}. Use fewer {remedy}.")


def parse_bandits(entries: Iterable[str | Mapping[str, Any]]) -> list[BanditConfig]:
    """Each entry is `all`, `KIND[:PARAMETER=VALUE,...]` or a mapping with a `kind`."""
    names = [name for entry in entries for name in (PAPER if entry == "all" else [entry])]
    if not names:
        raise OpelintError(f"name a bandit with --bandit. {_choices()}")
    if len(names) > MAX_BANDITS:
        raise OpelintError(f"there are {len(names):,} bandits, and the limit is {MAX_BANDITS}.")
    configs = [_from_text(name) if isinstance(name, str) else _from_mapping(name) for name in names]
    times = Counter(config.name for config in configs)
    if repeated := [name for name in times if times[name] > 1]:
        raise OpelintError(
            f"more than one bandit is named {quoted(repeated)}. Drop one, or give it a name."
        )
    return configs


def _from_text(text: str) -> BanditConfig:
    kind, _, rest = text.partition(":")
    pairs = (pair.partition("=") for pair in rest.split(",") if rest)
    given = {key.strip(): value.strip() for key, _, value in pairs}
    return _from_mapping(given | {"kind": kind})


def _from_mapping(entry: Mapping[str, Any]) -> BanditConfig:
    given = dict(entry)
    asked, name = str(given.pop("kind", "")).strip().lower(), given.pop("name", None)
    base = asked.removeprefix(SEGMENTED)
    if base not in _SETTINGS:
        hint = suggest(asked, [*PAPER, *KINDS])
        raise OpelintError(f"unknown bandit '{asked}'.{hint} {_choices()}")
    kind, defaults = _SETTINGS[base]
    if asked != base and kind in _CONTEXTUAL:
        raise OpelintError(f"{base} reads each user's features and cannot be segmented.")
    own = {key: _parameter(asked, key, value, defaults) for key, value in given.items()}
    if name is None:
        changes = ",".join(f"{key}={value:.12g}" for key, value in own.items())
        name = f"{asked}:{changes}" if own else asked
    name = str(name).strip()
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise OpelintError(
            f"the name of a bandit is 1 to {MAX_NAME_LENGTH} printable characters, not {name!r}."
        )
    parameters = {key: float(value) for key, value in (defaults | own).items()}
    return BanditConfig(name, kind, parameters, segmented=asked != base)


def _parameter(bandit: str, key: str, value: Any, known: Iterable[str]) -> float:
    if key not in known:
        raise OpelintError(
            f"{bandit} has no parameter '{key}'. It takes {listing([*known, 'name'])}."
        )
    low, high = LIMITS[key]
    try:
        number = float(str(value))
    except ValueError:
        number = np.nan
    if not low <= number <= high:
        raise OpelintError(
            f"{key} of {bandit} must be a number from {low:g} to {high:g}, not {value!r}."
        )
    return number


def _choices() -> str:
    return (
        f"The paper's settings are {', '.join(PAPER)}; 'all' is all of them. "
        f"Your own are written like egreedy:epsilon=0.05, of the kinds {', '.join(KINDS)}."
    )
