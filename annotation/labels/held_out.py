"""Gold is split once: one part may be read while tuning a judge, and the other only scores it."""

from encounters.text import derive_seed

from ..rated import Rated

TUNING, HELD_OUT = "tuning", "held_out"
HELD_OUT_SHARE = 0.5


def split_of(encounter: Rated, seed: int, *, by_case: bool) -> str:
    """By hash, so an encounter stays in its part however the study grows. Variants of a case stay together."""
    own = (encounter.doctor_model, encounter.source_id or encounter.public_id)
    draw = derive_seed(seed, *([encounter.scenario] if by_case and encounter.scenario else own)) / 2**31
    return HELD_OUT if draw < HELD_OUT_SHARE else TUNING
