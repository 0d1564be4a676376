"""What reading left out or changed, so that nothing goes missing unsaid."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ..text import listed, storable


class Notes(Counter[str]):
    """Counts things by what happened to them, and lists those that have names."""

    def __init__(self) -> None:
        super().__init__()
        self._names: dict[str, dict[str, None]] = defaultdict(dict)

    def name(self, what: str, names: Iterable[str]) -> None:
        self._names[what].update(dict.fromkeys(names))

    def sentences(self) -> list[str]:
        said = [(what, f"{count:,}") for what, count in self.items() if count]
        said += [
            (what, listed(storable(each[-120:]) for each in names)) for what, names in self._names.items() if names
        ]
        return [f"{what[0].upper()}{what[1:]}: {detail}." for what, detail in said]
