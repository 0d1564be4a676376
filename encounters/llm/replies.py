"""What comes back from a model, in terms that do not depend on LiteLLM."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from ..turns.tool_calls import ToolCall

CHARACTERS_PER_TOKEN = 4


class Cause(StrEnum):
    KEY = "key"
    DENIED = "denied"
    QUOTA = "quota"
    UNKNOWN_MODEL = "unknown_model"
    BAD_REQUEST = "bad_request"
    THROTTLED = "throttled"
    TIMEOUT = "timeout"
    SERVER = "server"
    EMPTY = "empty"
    REFUSED = "refused"
    FILTERED = "filtered"
    TOO_LONG = "too_long"
    UNSTORED = "unstored"
    CONTEXT = "context"
    NO_REPLY = "no_reply"


EXPLANATIONS = {
    Cause.KEY: "The key is missing or was rejected",
    Cause.DENIED: "The provider denied access, to the key or to this request",
    Cause.QUOTA: "The account's quota is used up",
    Cause.UNKNOWN_MODEL: "The provider does not know this model",
    Cause.BAD_REQUEST: "The provider rejected the request",
    Cause.THROTTLED: "The provider is limiting calls",
    Cause.TIMEOUT: "The model did not answer in time",
    Cause.SERVER: "The provider failed or could not be reached",
    Cause.EMPTY: "The reply was empty",
    Cause.REFUSED: "The model refused to take part",
    Cause.FILTERED: "The provider's filter blocked the reply",
    Cause.TOO_LONG: "The reply was too long to keep",
    Cause.UNSTORED: "The reply came, but could not be stored",
    Cause.CONTEXT: "The server read only part of the prompt",
    Cause.NO_REPLY: "The response has no text at the reply's path",
}


class Exchange(NamedTuple):
    request: bytes
    status: int | None  # None if no response came
    response: bytes


@dataclass(frozen=True)
class Reply:
    text: str = ""
    finish_reason: str = ""
    returned_model: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost_usd: float | None = None
    sent: dict[str, Any] = field(default_factory=dict)
    estimated: bool = False  # the provider gave no token counts, so these come from the length of the text
    cached_tokens: int = 0  # of the prompt's
    cache_write_tokens: int = 0  # of the prompt's
    reasoning_tokens: int = 0  # of the completion's
    exchange: Exchange | None = None  # a vendor's, for the test of a connection
    thoughts: str = ""  # never part of `text`
    tool_calls: tuple[ToolCall, ...] = ()
    # With tool calls, the message to send back beside their results. Some providers need their own ids and signatures.
    message: dict[str, Any] | None = None

    @property
    def characters(self) -> int:
        """All that the model wrote."""
        return len(self.text) + len(self.thoughts) + sum(len(call.arguments) for call in self.tool_calls)

    @property
    def truncated(self) -> bool:
        return self.finish_reason == "length"


class CallError(Exception):
    """A call that gave nothing to use. `reply` holds what is known of it anyway, such as its cost."""

    def __init__(self, cause: Cause, detail: str = "", *, reply: Reply | None = None, retry_after: float = 0) -> None:
        super().__init__(f"{EXPLANATIONS[cause]}. {detail}".strip())
        self.cause = cause
        self.reply = reply or Reply()
        self.retry_after = retry_after

    @property
    def transient(self) -> bool:
        return self.cause in (Cause.THROTTLED, Cause.TIMEOUT, Cause.SERVER)

    @property
    def of_the_model(self) -> bool:
        """Every other request to this model would meet it too."""
        return self.cause in (Cause.KEY, Cause.QUOTA, Cause.UNKNOWN_MODEL)

    @property
    def may_be_of_the_model(self) -> bool:
        """Or of this request alone: a firewall that dislikes one transcript answers as it does to a barred key."""
        return self.transient or self.cause in (Cause.DENIED, Cause.BAD_REQUEST, Cause.NO_REPLY)

    @property
    def answered(self) -> bool:
        """The model was reached and the call worked, but its reply has no usable text."""
        return self.cause in (Cause.EMPTY, Cause.REFUSED, Cause.FILTERED)


def in_words(reply: Reply) -> Reply:
    """For a patient, whose tool calls mean nothing."""
    if not reply.text.strip():
        raise CallError(Cause.EMPTY, "It held only a tool call.", reply=reply)
    return replace(reply, tool_calls=())
