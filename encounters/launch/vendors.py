"""What the settings of a vendor's own API must have, to be saved and to take a part in a plan."""

from ..errors import InputError, OptionError
from ..llm.connections import HTTP, Connection
from .plans import Plan, Seat

_OF_A_VENDOR = ("request", "reply", "version", "key_header")
_OF_A_MODEL = ("temperature", "max_tokens", "params")


def check_settings_fit(connection: Connection) -> None:
    given = connection.content()
    if not connection.is_vendor:
        for key in _OF_A_VENDOR:
            _refuse_if(key in given, key, f'This is only for a vendor\'s own API, whose model is "{HTTP}".')
        return
    for key in ("api_base", "request"):
        _refuse_if(key not in given, key, "A vendor's own API needs this.")
    for key in _OF_A_MODEL:
        _refuse_if(key in given, key, "A vendor's own API is sent only what its request holds, so put this there.")
    _refuse_if("key_header" in given and "api_key_env" not in given, "key_header", "It needs a key's variable too.")


def _refuse_if(is_wrong: bool, key: str, cause: str) -> None:
    if is_wrong:
        raise OptionError(f"`{key}`: {cause}", cause=cause, option=key)


def check_seat(role: str, seat: Seat, turns: int = 1) -> None:
    try:
        check_settings_fit(seat)
    except OptionError as error:
        raise InputError(f"“{seat.name}”, {error}") from None
    if not seat.is_vendor:
        return
    if not seat.reply:
        raise InputError(
            f"“{seat.name}” needs `reply`, the path to the reply in its response. "
            "On the Models page, Test connection lets you pick it."
        )
    if seat.orders:
        raise InputError(f"A vendor's own API cannot be given a tool. Remove `orders` from “{seat.name}”.")
    if role != "doctor" and "messages" not in seat.placeholders:
        raise InputError(f"As a {role}, “{seat.name}” needs $messages in its request.")
    if turns > 1 and not seat.placeholders & {"messages", "conversation"}:
        raise InputError(
            f"“{seat.name}” would get each message alone. Its request needs $messages, or $conversation if the "
            "vendor keeps the history."
        )


def vendor_notes(plan: Plan) -> list[str]:
    """What will not be as the plan might suggest."""
    notes = [
        f"“{seat.name}” is sent no prompt and no chart, since its request has neither $system nor $messages."
        for seat in plan.doctors
        if not seat.takes_a_prompt
    ]
    notes += [
        f"{seat.model} is called as {seat.model.replace('/', '_chat/', 1)}, which keeps the chat's turns apart."
        for seat in plan.models
        if seat.model.startswith("ollama/")
    ]
    return list(dict.fromkeys(notes))
