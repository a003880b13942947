"""Numbers as people and spreadsheets write them."""

import math

import polars as pl

from opelint.errors import OpelintError

NAN = float("nan")
EMPTY = ("", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "nil", "\\n")
TRUTH = dict.fromkeys(("true", "t", "yes"), 1.0) | dict.fromkeys(("false", "f", "no"), 0.0)
MARKS = {"point": ".", "comma": ","}

_LEADING_GROUP = r"^[-+]?[1-9][0-9]{0,2}"
_ORNAMENTS = r"^([-+]?)[$€£¥] ?| ?[$€£¥%]$"


def is_text(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def from_stored(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Any column but text as Float64: null where it is empty, NaN where it is no number."""
    if dtype.is_float():
        return values.cast(pl.Float64).fill_nan(None)
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        return values.cast(pl.Float64)
    return pl.when(values.is_not_null()).then(pl.lit(NAN))


def from_text(text: pl.Series, mark: str | None, place: str) -> pl.Series:
    """The same for text. `mark` settles 1,234 and 1.234; without it the first is refused."""
    plain = text
    if mark == ",":
        plain = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers.fill_nan(None) if math.isnan(numbers.sum()) else numbers
    rows = (numbers.is_null() & text.is_not_null()).arg_true()
    spellings = text[rows].unique(maintain_order=True)
    meanings = _spelled(spellings, mark, place)
    return numbers.fill_nan(None).scatter(rows, text[rows].replace_strict(spellings, meanings))


def decimal_marks(sample: pl.DataFrame) -> dict[str, str | None]:
    """Each column's decimal mark: the one that its own cells prove, or else its neighbours'."""
    cells = pl.concat(
        pl.DataFrame({"text": column}).with_columns(column=pl.lit(column.name)) for column in sample
    )
    cells = cells.filter(pl.col("text").str.contains("^[^a-df-zA-DF-Z]*[.,][^a-df-zA-DF-Z]*$"))
    cells = cells.with_columns(_bare(pl.col("text")))
    proven = {
        mark: set(cells.filter(_has_decimal(pl.col("text"), mark))["column"]) for mark in ".,"
    }

    def mark_of(column: str) -> str | None:
        marks = [mark for mark, columns in proven.items() if column in columns]
        marks = marks or [mark for mark, columns in proven.items() if columns]
        return marks[0] if len(marks) == 1 else None

    return {column: mark_of(column) for column in sample.columns}


def _spelled(text: pl.Series, mark: str | None, place: str) -> pl.Series:
    """Whatever a plain cast does not read."""
    word, bare = pl.col("word"), pl.col("bare")
    cells = text.to_frame().select(
        word=pl.first().str.strip_chars().str.to_lowercase(), bare=_bare(pl.first())
    )
    if mark is None:
        _refuse_ambiguous(cells["bare"], place)
    usual, other = (",", ".") if mark == "," else (".", ",")
    number = pl.coalesce(_with_mark(bare, usual), _with_mark(bare, other))
    scale = pl.when(word.str.ends_with("%")).then(100).otherwise(1)
    meaning = pl.coalesce(word.replace_strict(TRUTH, default=None), number / scale, NAN)
    return cells.select(pl.when(~word.is_in(EMPTY)).then(meaning)).to_series()


def _bare(text: pl.Expr) -> pl.Expr:
    """ASCII digits and signs, without a currency or percent sign."""
    text = text.str.normalize("NFKC").str.strip_chars().str.replace_many(["−", "’"], ["-", "'"])
    return text.str.replace(_ORNAMENTS, "${1}")


def _with_mark(bare: pl.Expr, mark: str) -> pl.Expr:
    """The number if `mark` can be its decimal mark, with thousands in threes; else null."""
    thousands = "[, ']" if mark == "." else "[. ']"
    grouped = bare.str.contains(rf"{_LEADING_GROUP}({thousands}[0-9]{{3}})+([{mark}][0-9]*)?$")
    digits = pl.when(grouped | ~bare.str.contains(thousands)).then(bare)
    return _float(digits.str.replace_all(thousands, "").str.replace(",", ".", literal=True))


def _has_decimal(bare: pl.Expr, mark: str) -> pl.Expr:
    other = "," if mark == "." else "."
    only_so = _with_mark(bare, mark).is_not_null() & _with_mark(bare, other).is_null()
    return only_so & bare.str.contains(mark, literal=True)


def _refuse_ambiguous(bare: pl.Series, place: str) -> None:
    for text in bare.filter(bare.str.contains(_LEADING_GROUP + ",[0-9]{3}$")).head(1):
        raise OpelintError(
            f"{place} holds '{text}', which may be {text.replace(',', '')} or "
            f"{text.replace(',', '.')}. Give --decimal-mark point or --decimal-mark comma."
        )


def _float(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.Float64, strict=False)
