"""Finds, by reading the source, the functions through which a page or a command changes stored data."""

import ast
from collections.abc import Iterator
from importlib import import_module
from types import FunctionType, ModuleType

from tests.services import ROOT

PACKAGES = ("annotation", "encounters", "sycoreview")
WRITING_METHODS = {"bulk_create", "bulk_update", "create", "get_or_create", "save", "update_or_create"}


def functions() -> Iterator[tuple[ModuleType, ast.FunctionDef]]:
    for package in PACKAGES:
        for path in sorted((ROOT / package).rglob("*.py")):
            found = [node for node in ast.parse(path.read_text()).body if isinstance(node, ast.FunctionDef)]
            if found and "migrations" not in path.parts:
                module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
                yield from ((module, node) for node in found)


def takes_an_actor(node: ast.FunctionDef) -> bool:
    return "by" in [each.arg for each in node.args.kwonlyargs]


def _writes_itself(node: ast.FunctionDef) -> bool:
    """A query's `update` and `delete` take no positional argument, unlike a dictionary's and NumPy's."""
    calls = [each for each in ast.walk(node) if isinstance(each, ast.Call) and isinstance(each.func, ast.Attribute)]
    return any(
        call.func.attr in WRITING_METHODS or (call.func.attr in ("update", "delete") and not call.args)
        for call in calls
    )


def _name(function: FunctionType) -> str:
    return f"{function.__module__}.{function.__name__}"


def _uses(module: ModuleType, node: ast.FunctionDef) -> set[str]:
    """The full names of the functions that it mentions, those that it imports itself included."""
    known = dict(vars(module))
    for each in ast.walk(node):
        if isinstance(each, ast.ImportFrom):
            source = import_module("." * each.level + (each.module or ""), module.__package__)
            known |= {name.asname or name.name: getattr(source, name.name, None) for name in each.names}
    values = []
    for each in ast.walk(node):
        if isinstance(each, ast.Name):
            values.append(known.get(each.id))
        elif isinstance(each, ast.Attribute) and isinstance(each.value, ast.Name):
            owner = known.get(each.value.id)
            values.append(vars(owner).get(each.attr) if type(owner) is ModuleType else None)
    return {_name(each) for each in values if type(each) is FunctionType}


def _is_a_front(name: str) -> bool:
    return bool({"views", "cli"} & set(name.split(".")[:-1]))


def writers_without_an_actor(found: list[tuple[ModuleType, ast.FunctionDef]]) -> set[str]:
    """The ways in that reach a write with no function that takes `by` between.

    A way in is a view or a command, a function that one calls, or a public function that only a script would call.
    """
    nodes = {f"{module.__name__}.{node.name}": (module, node) for module, node in found}
    all_uses = {name: _uses(module, node) for name, (module, node) in nodes.items()}
    uses = {name: used for name, used in all_uses.items() if not takes_an_actor(nodes[name][1])}
    itself = {name for name in uses if _writes_itself(nodes[name][1])}
    writers = set(itself)
    while more := {name for name, used in uses.items() if used & writers} - writers:
        writers |= more
    called = {each for name, used in uses.items() if _is_a_front(name) for each in used if not _is_a_front(each)}
    imported = {
        _name(each)
        for module in {module for module, _ in found}
        for each in vars(module).values()
        if type(each) is FunctionType and each.__module__ != module.__name__
    }
    unused = nodes.keys() - imported.union(*all_uses.values())
    for_scripts = {name for name in unused if not _is_a_front(name) and not nodes[name][1].name.startswith("_")}
    return ((called | for_scripts) & writers) | set(filter(_is_a_front, itself))
