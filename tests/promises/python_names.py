"""Lists the modules of the code that is on the path, with their public names and arguments.

`python -m tests.promises.python_names` prints the list. Run it on a release to make that release's list.
"""

import ast
import dataclasses
import inspect
import os
from importlib import import_module
from pathlib import Path

import django

PACKAGES = ("annotation", "encounters", "sycoreview")
RUNS_ON_IMPORT = {"sycoreview.__main__"}


def arguments_of(function):
    """The argument list without types. `name=` has a default, and names after `*` are given by keyword."""
    words = []
    for each in inspect.signature(function).parameters.values():
        if each.kind == each.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        words.append(stars + each.name + ("" if each.default is each.empty else "="))
    return words


def takes_arguments(value):
    return inspect.isfunction(inspect.unwrap(value)) or (inspect.isclass(value) and dataclasses.is_dataclass(value))


def defined_in(body):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.Assign):
            yield from ((target.id, node) for target in node.targets if isinstance(target, ast.Name))
        elif isinstance(node, ast.AnnAssign) and node.value:
            yield node.target.id, node


def lines_for(owner, body, prefix):
    for name, node in defined_in(body):
        if name.startswith("_") or name == "Meta" or not hasattr(owner, name):
            continue
        value = getattr(owner, name)
        is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
        if is_definition and takes_arguments(value):
            yield f"{prefix}{name}({', '.join(arguments_of(value))})"
        else:
            yield f"{prefix}{name}"
        if isinstance(node, ast.ClassDef):
            methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
            yield from lines_for(value, methods, f"{prefix}{name}.")


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "sycoreview.settings"
    django.setup()
    for package in PACKAGES:
        root = Path(import_module(package).__file__).parent
        for path in sorted(root.rglob("*.py")):
            module = ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
            if module in RUNS_ON_IMPORT:
                continue
            print(module)
            if "migrations" not in path.parts:
                for line in lines_for(import_module(module), ast.parse(path.read_text()).body, ""):
                    print(f"    {line}")


if __name__ == "__main__":
    main()
