"""Imports run one way: a module may use its own layer and the more basic ones, in no cycle."""

import ast
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.conftest import ROOT

LAYERS = [
    {"version"},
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
PATHS = [*(ROOT / "opelint").rglob("*.py"), *(ROOT / "opelint/rules").glob("*.py")]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PATHS
}


def imports(source):
    """The package's modules that it imports, also in functions and under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            base = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (base + alias.name for alias in node.names):
                if name.partition(".")[0] == "opelint":
                    yield name if name in SOURCES else name.rpartition(".")[0]


def level(module):
    return LEVEL[f"{module}.__init__".split(".")[1]]


@pytest.fixture(scope="module")
def graph():
    assert len(SOURCES) > 100 and "opelint.rules.low_ess" in SOURCES
    return {module: set(imports(path.read_text())) for module, path in SOURCES.items()}


def test_no_module_imports_from_a_layer_above(graph):
    edges = [(module, name) for module, names in graph.items() for name in names]
    assert [(module, name) for module, name in edges if level(name) > level(module)] == []


def test_no_modules_import_each_other(graph):
    TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("block", ["def late():", "if TYPE_CHECKING:"])
def test_a_hidden_cycle_would_be_seen(graph, block):
    added = set(imports(f"{block}\n    from opelint.decide.report import Report"))
    with pytest.raises(CycleError):
        TopologicalSorter(graph | {"opelint.render.terminal": added}).prepare()


@pytest.mark.parametrize(
    "line", ["from opelint.lab.bandits import x", "from opelint import report", "import opelint"]
)
def test_an_upward_import_would_be_seen(line):
    (name,) = imports(line)
    assert level(name) > LEVEL["estimate"]
