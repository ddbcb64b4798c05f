"""Imports point one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import sublid

PACKAGE = Path(sublid.__file__).parent


def imports():
    """Each module of the library with those that it imports, at the top or inside a function."""
    paths = (
        path
        for path in PACKAGE.rglob("*.py")
        if path.relative_to(PACKAGE).parts[0] not in ("recipe", "__init__.py")
    )
    modules = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in paths}
    for name, path in modules.items():
        nodes = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
        named = {
            target
            for node in nodes
            for each in node.names
            for target in (node.module, f"{node.module}.{each.name}")
        }
        yield name, named & modules.keys()


def test_neither_modules_nor_packages_import_each_other_in_a_circle():
    graph, packages = dict(imports()), {}
    for name, imported in graph.items():
        packages.setdefault(name.split(".")[1], set()).update(
            {each.split(".")[1] for each in imported} - {name.split(".")[1]}
        )
    assert len(list(TopologicalSorter(graph).static_order())) > 100
    order = list(TopologicalSorter(packages).static_order())
    assert order.index("systems") < order.index("workflow") < order.index("stages") < order.index("training")


def test_only_the_ready_made_models_know_the_encoder():
    outside = {
        name for name, imported in imports() if any(each.startswith("sublid.encoder.") for each in imported)
    }
    assert {name for name in outside if not name.startswith("sublid.encoder.")} == {
        "sublid.models.ready_made"
    }
