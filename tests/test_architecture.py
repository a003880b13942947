"""Imports run one way: a module may use its own layer and the more basic ones."""

import ast

import pytest

from tests.conftest import ROOT

LAYERS = [
    {"arrays", "caching", "errors", "merging", "output", "progress", "tolerances", "words"},
    {"facts"},
    {"options"},
    {"inputs"},
    {"engine"},
    {"policies"},
    {"weighting"},
    {"models"},
    {"estimate"},
    {"diagnose"},
    {"measure"},
    {"planning"},
    {"lint", "rules"},
    {"decide", "render"},
    {"api"},
    {"lab"},
    {"cli", "__init__", "__main__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}
SOURCES = {
    path: path.relative_to(ROOT / "opelint").parts[0].removesuffix(".py")
    for path in (ROOT / "opelint").rglob("*.py")
}
SOURCES |= dict.fromkeys((ROOT / "rules").glob("*.py"), "rules")


def upward_imports(source, layer):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            base = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *inner in (f"{base}{alias.name}".split(".") for alias in node.names):
                # Anything else at the top of the package is its public API, which is above all.
                name = inner[0] if inner else "__init__"
                if (
                    package == "opelint"
                    and name != "__version__"
                    and LEVEL.get(name, LEVEL["cli"]) > LEVEL[layer]
                ):
                    yield name


def test_no_module_imports_from_a_layer_above():
    found = {
        str(path): list(upward_imports(path.read_text(), layer)) for path, layer in SOURCES.items()
    }
    assert len(found) > 100
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "line", ["from opelint.lab.bandits import x", "from opelint import report", "import opelint"]
)
def test_an_upward_import_would_be_seen(line):
    assert list(upward_imports(line, "estimate"))
