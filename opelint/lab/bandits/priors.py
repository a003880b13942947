"""Beta priors per action, from a YAML file like the Open Bandit Dataset's or from a table."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from opelint.arrays import Floats
from opelint.errors import OpelintError, suggest
from opelint.inputs.columns import ROLES, recognise, require
from opelint.inputs.ids import id_codes, id_labels
from opelint.inputs.scan import Scan
from opelint.inputs.sources import open_table
from opelint.inputs.table import named
from opelint.lab.bandits.config import LIMITS
from opelint.lab.yaml_files import read_yaml, typed
from opelint.options.lab import PriorOptions
from opelint.options.log import ReadOptions
from opelint.words import quoted

SHAPES = ("alpha", "beta")


def read_prior(options: PriorOptions) -> pl.DataFrame:
    """The columns `action`, `alpha` and `beta`."""
    name, source = _name(options), options.prior
    if isinstance(source, str | Path) and Path(source).suffix.lower() in (".yaml", ".yml", ".json"):
        prior = _from_document(typed(read_yaml(Path(source))), name, options.campaign)
    else:
        prior = _from_table(source, name)
    labels = id_labels(prior["action"])
    if (repeated := labels.filter(labels.is_duplicated())).len():
        raise OpelintError(f"{name} lists action '{repeated[0]}' more than once.")
    for shape in SHAPES:
        low, high = LIMITS[shape]
        if (bad := labels.filter(~prior[shape].is_between(low, high).fill_null(False))).len():
            raise OpelintError(
                f"{name}: {shape} of action '{bad[0]}' must be a number from {low:g} to {high:g}."
            )
    return prior


def prior_for(actions: pl.Series, options: PriorOptions) -> Floats | None:
    """Alpha and beta of these actions, in two rows; `None` if no prior was given."""
    if options.prior is None:
        return None
    prior = read_prior(options)
    rows = {code: row for row, code in enumerate(id_codes(prior["action"]).tolist())}
    found = np.array([rows.get(code, -1) for code in id_codes(actions).tolist()])
    if (found < 0).any():
        raise OpelintError(
            f"{_name(options)} has no prior for the actions "
            f"{quoted(id_labels(actions.filter(found < 0)))}. Lists in a YAML file number "
            "actions from 0; a table with action, alpha and beta can name them."
        )
    return prior[found].select(SHAPES).to_numpy().T


def prior_paths(options: PriorOptions) -> list[Path]:
    return [Path(options.prior)] if isinstance(options.prior, str | Path) else []


def _name(options: PriorOptions) -> str:
    return str(options.prior) if isinstance(options.prior, str | Path) else "the prior"


def _from_document(document: Any, name: str, campaign: str | None) -> pl.DataFrame:
    if isinstance(document, dict) and document and "alpha" not in document:
        sections = {str(key): section for key, section in document.items()}
        if campaign is None and len(sections) > 1:
            raise OpelintError(f"{name} holds {quoted(sections)}. Choose one with --campaign.")
        campaign = campaign or next(iter(sections))
        if campaign not in sections:
            raise OpelintError(
                f"{name} has no campaign '{campaign}'.{suggest(campaign, sections)} "
                f"It holds {quoted(sections)}."
            )
        document = sections[campaign]
    lists = [document.get(shape) if isinstance(document, dict) else None for shape in SHAPES]
    alpha, beta = (values if isinstance(values, list) else [] for values in lists)
    if not 0 < len(alpha) == len(beta):
        raise OpelintError(
            f"{name} needs two lists, alpha and beta, with a number for each action; "
            f"it has {len(alpha):,} and {len(beta):,}."
        )
    # YAML takes 1e3 for text, so all values go through text.
    texts = pl.DataFrame({"alpha": list(map(str, alpha)), "beta": list(map(str, beta))})
    return texts.cast(pl.Float64, strict=False).with_columns(action=pl.int_range(pl.len()))


def _from_table(source: Any, name: str) -> pl.DataFrame:
    table = open_table(source, ReadOptions(), what=name)
    action = recognise(table, ROLES["action"], "Rename or drop one.")
    columns = {shape: table.number(require(table, shape, "--prior")) for shape in SHAPES}
    columns["action"] = named(action or require(table, "action", "--prior"))
    return Scan(table, columns).collect()
