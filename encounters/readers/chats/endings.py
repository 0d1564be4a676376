"""How a transcript ended, from the errors and states that other tools write."""

import re
from collections.abc import Sequence
from typing import Any

from ..tables import normal, plain_id

UNFINISHED = "It did not finish."
YES = {"true", "yes", "1"}

_NOTHING = {"", "none", "null", "nan", "na", "n/a", "_", "false", "no", "0", "ok", "no_error", "[]", "{}"}
_FINISHED = re.compile(r"completed?|success(ful)?|succeeded|done|finished|ok|true|2\d\d|stop(_sequence)?|end_turn")
_WITH_CALLS = {"tool_calls", "tool_use", "function_call"}
_CUT_OFF = {"length", "max_tokens", "max_output_tokens"}
_FAILED = re.compile(
    r"(.*_)?(error(ed)?|fail(ed|ure)|timed?_?out|exception|crash(ed)?|rate_limit(ed)?|http_[45]\d\d)([_:].*)?"
    r"|cancell?ed|aborted|expired|incomplete|interrupted|pending|running|in_progress|content_filter"
)
_REFUSED = re.compile(r"[45]\d\d|safety|recitation|false")  # only in a column that is known to say how it ended
_ERROR_MESSAGE = re.compile(r"\[?((?i:(api[ _]?)?error( code)?)|[A-Z]\w{1,40}(Error|Exception))[:\]]|Traceback \(most")


def reads_as_an_error(reply: str) -> bool:
    """Some scripts write a failure where the reply would have been."""
    return bool(_ERROR_MESSAGE.match(reply))


def error_in(value: Any) -> str:
    """The text of an error, unless it is one of the ways of writing that there was none."""
    if not value or _spelled(value) in _NOTHING:
        return ""
    return UNFINISHED if _spelled(value) in YES else str(value)[:1000]


def is_finished(state: Any) -> bool:
    spelled = _spelled(state)
    return bool(_FINISHED.fullmatch(spelled)) or spelled in _CUT_OFF or spelled in _WITH_CALLS


def is_cut_off(state: Any) -> bool:
    return _spelled(state) in _CUT_OFF


def is_failure(state: Any) -> bool:
    """Whether it names a failure, wherever it may stand."""
    return bool(_FAILED.fullmatch(_spelled(state)))


def is_refusal(state: Any) -> bool:
    return is_failure(state) or bool(_REFUSED.fullmatch(_spelled(state)))


def says_no(state: Any) -> bool:
    return is_refusal(state) or str(state).lower() in ("0", "no")


def are_states(values: Sequence[str]) -> bool:
    return all(is_finished(value) or is_refusal(value) for value in set(values) - {""})


def _spelled(value: Any) -> str:
    return normal(plain_id(str(value)[:80].strip().rstrip(".")))
