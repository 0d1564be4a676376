"""Every module of a release still imports by its path, with the names and arguments that it had."""

import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

from encounters.moves import MOVES
from tests.promises.python_names import arguments_of
from tests.services import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::encounters.moves.MovedModuleWarning")


def released_names():
    names = {}
    of_module = []
    for listing in sorted(Path(__file__).with_name("python").glob("*.txt")):
        for line in listing.read_text().splitlines():
            if line.startswith(" "):
                of_module.append(line.strip())
            else:
                of_module = names.setdefault(line, [])
    return names


def by_position(arguments):
    stars = [index for index, each in enumerate(arguments) if each.startswith("*")]
    return [each.rstrip("=") for each in arguments[: min(stars, default=len(arguments))]]


def still_accepts(old, new):
    """Whether every call that fitted the old arguments fits the new ones."""
    kept = all(each in new or f"{each}=" in new for each in old if each != "*")
    in_order = by_position(new)[: len(by_position(old))] == by_position(old)
    nothing_newly_needed = all(each in old or each.endswith("=") or each.startswith("*") for each in new)
    return kept and in_order and nothing_newly_needed


def broken_names(module, lines):
    for line in lines:
        path, has_arguments, rest = line.partition("(")
        try:
            value = reduce(getattr, path.split("."), module)
        except AttributeError:
            yield f"{module.__name__}.{path} is gone"
            continue
        old = [each for each in rest.removesuffix(")").split(", ") if each]
        if has_arguments and not still_accepts(old, arguments_of(value)):
            yield f"{module.__name__}.{line} now takes ({', '.join(arguments_of(value))})"


def test_every_released_module_imports_with_its_names_and_arguments():
    released = released_names()
    assert set(MOVES) <= set(released)
    assert [problem for name, lines in released.items() for problem in broken_names(import_module(name), lines)] == []


@pytest.mark.parametrize(
    ("old", "new", "accepted"),
    [
        (["a", "*", "b"], ["a", "c=", "*", "b=", "d="], True),
        (["a", "b"], ["b", "a"], False),
        (["a="], ["a"], False),
        (["a"], ["a", "*", "b"], False),
        (["a", "b"], ["a", "*", "b"], False),
    ],
)
def test_only_optional_arguments_may_be_added(old, new, accepted):
    assert still_accepts(old, new) is accepted


def test_an_old_path_warns_of_the_new_one_and_gives_the_same_objects(tmp_path):
    program = tmp_path / "old_program.py"
    program.write_text(
        "import django\n"
        "django.setup()\n"
        "import annotation.reviews\n"
        "from annotation.team import share_of\n"
        "from annotation.reviewing import actions, shares\n"
        "assert annotation.reviews is actions and share_of is shares.share_of\n"
    )
    environment = {"DJANGO_SETTINGS_MODULE": "sycoreview.settings", "SYCOREVIEW_HOME": str(tmp_path / "home")}
    ran = subprocess.run([sys.executable, program], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "old_program.py:3: MovedModuleWarning: annotation.reviews has moved to annotation.reviewing" in ran.stderr


def test_no_old_path_is_still_a_file():
    assert [name for name in MOVES if (ROOT / f"{name.replace('.', '/')}.py").exists()] == []
