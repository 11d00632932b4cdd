"""The package's modules can be put in an order in which each imports only earlier ones."""

import ast
from graphlib import TopologicalSorter

from tests.tools import ROOT


def test_no_import_circle():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "fairreport").rglob("*.py")
    }
    # Imports inside functions and under TYPE_CHECKING count too.
    imports = {
        module: {
            full if (full := f"{node.module}.{alias.name}") in paths else node.module
            for node in ast.walk(ast.parse(path.read_text("utf-8")))
            if isinstance(node, ast.ImportFrom) and node.module.startswith("fairreport")
            for alias in node.names
        }
        for module, path in paths.items()
    }
    order = list(TopologicalSorter(imports).static_order())
    assert set(order) == set(paths)
    assert order.index("fairreport.engine.run") < order.index("fairreport.api")
