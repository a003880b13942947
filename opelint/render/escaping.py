"""Keeping users' names as text, whatever reads the output."""

import re

# What terminals obey, XML forbids or reorders text; and the bracket of `##[`, which CI runners take
# for a command anywhere in a line of their log. JSON escapes the codes below 32 by itself.
_UNSAFE_IN_JSON = re.compile(
    r"[\[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
    r"(?:(?<!\[)|(?<=##\[)|(?<=##vso\[))"
)
_UNSAFE = re.compile(rf"[\x00-\x1f]|{_UNSAFE_IN_JSON.pattern}")

_WORD = re.compile(r"[^\s|]+|\|")
_GITHUB_ACTS_ON = re.compile(r"[@$]|#\d|gh-\d|://|www\.|:[\w+-]+:(?!\d)", re.IGNORECASE)
_INLINE = re.compile(r"[\\`*\[\]<>|~&#]|(?<![^\W_])_|_(?![^\W_])")
_OPENS_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]+(?: |$)|:))")
_OUTER_SPACE = re.compile(r"^\s|\s$")


def printable(text: str) -> str:
    r"""One line of plain text, with what is unsafe spelt out, as in `\x1b`."""
    return _UNSAFE.sub(lambda found: _spelt(ord(found[0])), text)


def printable_json(document: str) -> str:
    """The same values, with what is unsafe as JSON's own escapes."""
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", document)


def markdown(text: str) -> str:
    """Markdown that shows `text` as it is, in a paragraph, a list or a table."""
    words = _WORD.sub(lambda found: _markdown_word(found[0]), printable(text))
    return _OUTER_SPACE.sub(lambda found: f"&#{ord(found[0])};", _OPENS_BLOCK.sub(r"\1\\", words))


def _spelt(code: int) -> str:
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def _markdown_word(word: str) -> str:
    if not _GITHUB_ACTS_ON.search(word):
        return _INLINE.sub(r"\\\g<0>", word)
    # GitHub finds mentions, links, emoji and math after it has removed backslashes: only a code
    # span stops it.
    ticks = max(map(len, re.findall("`+", word)), default=0)
    fence, pad = "`" * (ticks + 1), " " * bool(ticks)
    return f"{fence}{pad}{word}{pad}{fence}"
