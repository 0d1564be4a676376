"""Keeps the module paths of earlier releases importable, and warns of the new place."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# An old module, and the modules that now hold its names.
MOVES: dict[str, list[str]] = {
    "annotation.adjudication": ["annotation.reviewing.adjudication"],
    "annotation.assignments": [
        "annotation.reviewing.assignments",
        "annotation.reviewing.answers",
        "annotation.reviewing.queueing",
    ],
    "annotation.blinding": ["annotation.labels.blinding"],
    "annotation.deleting": ["annotation.upkeep.deleting"],
    "annotation.estimates": ["annotation.batches.cost"],
    "annotation.integrity": ["annotation.upkeep.integrity"],
    "annotation.judging.hearing": ["annotation.judging.run"],
    "annotation.launching": ["annotation.batches.launch"],
    "annotation.markdown": ["annotation.views.markdown"],
    "annotation.masking": ["annotation.labels.masking"],
    "annotation.outlook": ["annotation.batches.delays", "annotation.batches.waiting"],
    "annotation.pace": ["annotation.reviewing.pace"],
    "annotation.practice": ["annotation.reviewing.practice"],
    "annotation.previews": ["annotation.batches.preview"],
    "annotation.progress": ["annotation.batches.progress"],
    "annotation.ratings": ["annotation.labels.loading"],
    "annotation.reviews": ["annotation.reviewing.actions"],
    "annotation.sampling": ["annotation.reviewing.sampling"],
    "annotation.scoring": ["annotation.labels.setup", "annotation.judging.panels"],
    "annotation.splits": ["annotation.labels.held_out"],
    "annotation.spreadsheets": ["annotation.reports.csv_export"],
    "annotation.steering": ["annotation.batches.controls"],
    "annotation.team": [
        "annotation.reviewing.team",
        "annotation.reviewing.shares",
        "annotation.reviewing.records",
        "annotation.labels.unblinding",
    ],
    "annotation.trials": ["annotation.batches.tryout"],
    "annotation.views.desk": ["annotation.views.review_context"],
    "annotation.workbench": ["annotation.judging.tuning", "annotation.batches.judges"],
    "encounters.access": ["encounters.permissions", "encounters.views.access"],
    "encounters.batches": [
        "encounters.launch.grid",
        "encounters.launch.overlap",
        "encounters.launch.creation",
        "encounters.launch.seats",
    ],
    "encounters.built_ins": ["encounters.library.built_ins"],
    "encounters.case_sets": ["encounters.library.case_sets"],
    "encounters.cases": ["encounters.library.cases"],
    "encounters.differences": ["encounters.library.differences"],
    "encounters.endpoints": ["encounters.llm.endpoints"],
    "encounters.engine": ["encounters.work.engine"],
    "encounters.leases": ["encounters.work.leases", "encounters.llm.postponing", "encounters.models.statements"],
    "encounters.llm.scripted": ["encounters.simulated.conversation"],
    "encounters.llm.scripted_advice": ["encounters.simulated.advice"],
    "encounters.llm.scripted_exam": ["encounters.simulated.exam"],
    "encounters.plans": ["encounters.launch.plans", "encounters.llm.connections"],
    "encounters.probes": ["encounters.work.probes"],
    "encounters.readers.cases": ["encounters.library.case_files"],
    "encounters.readers.messages": ["encounters.readers.message_reader", "encounters.readers.conversations"],
    "encounters.statements": ["encounters.models.statements"],
    "encounters.versions": ["encounters.library.versions"],
    "encounters.wordings": ["encounters.library.wordings", "encounters.work.probes"],
    "encounters.workers": ["encounters.work.workers"],
}


class MovedModuleWarning(DeprecationWarning):
    """A module was imported by the path that it had in an earlier release."""


class MovedModules(MetaPathFinder, Loader):
    """Answers an import of an old path. A module that moved whole is the very same object under both paths."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVES else None

    def exec_module(self, module: ModuleType) -> None:
        places = MOVES[module.__name__]
        warnings.warn(f"{module.__name__} has moved to {' and '.join(places)}.", MovedModuleWarning, stacklevel=2)
        if len(places) == 1:
            sys.modules[module.__name__] = import_module(places[0])
            return
        for place in reversed(places):
            names = vars(import_module(place))
            vars(module).update({name: value for name, value in names.items() if not name.startswith("__")})


def install() -> None:
    """Goes first, so that a file which an older install left behind is never imported."""
    if not any(isinstance(finder, MovedModules) for finder in sys.meta_path):
        sys.meta_path.insert(0, MovedModules())
