import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    value: float
    form: str
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def missed(self) -> bool:
        return not self.at_least <= self.value <= self.at_most

    def __str__(self) -> str:
        bounds = (("at least", self.at_least), ("at most", self.at_most))
        target = "".join(f"{words} {self.form.format(bound)}" for words, bound in bounds if math.isfinite(bound))
        return f"| {self.name} | {self.form.format(self.value)} | {target}{', MISSED' * self.missed} |"
