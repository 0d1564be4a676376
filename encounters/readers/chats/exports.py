"""The histories that ChatGPT and Claude export, rewritten as plain chats of the branch that the user last saw."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ...errors import InputError
from ..json_files import object_at
from .endings import UNFINISHED

_OFF_BRANCH = "edited or regenerated messages, which are not on the current branch, left out"
_HIDDEN = "hidden messages left out"
_KEPT_FIELDS = ("title", "name")
_CHATGPT_PARTS = {"image_asset_pointer": "image", "audio_asset_pointer": "audio"}


def is_export(value: dict[str, Any]) -> bool:
    return _is_chatgpt(value) or isinstance(value.get("chat_messages"), list)


def as_chat(place: str, value: dict[str, Any], notes: Counter[str]) -> dict[str, Any]:
    """For a value of which `is_export` holds."""
    read = _from_chatgpt if _is_chatgpt(value) else _from_claude
    return read(place, value, notes) | {key: value[key] for key in _KEPT_FIELDS if key in value}


def _is_chatgpt(value: dict[str, Any]) -> bool:
    nodes = value.get("mapping")
    return isinstance(nodes, dict) and any(isinstance(node, dict) and "message" in node for node in nodes.values())


def _branch(place: str, parents: Mapping[str, Any], last: Any) -> list[str]:
    """From the first message to `last`."""
    branch: dict[str, None] = {}
    while isinstance(last, str) and last in parents:
        if last in branch:
            raise InputError(f"{place}: its messages answer each other in a circle. Export it again.")
        branch[last] = None
        last = parents[last]
    if not branch:
        raise InputError(f"{place}: it does not say which of its branches is the current one. Export it again.")
    return list(reversed(branch))


def _items(holder: dict[str, Any], key: str) -> list[Any]:
    found = holder.get(key)
    return found if isinstance(found, list) else []


def _from_chatgpt(place: str, value: dict[str, Any], notes: Counter[str]) -> dict[str, Any]:
    nodes = value["mapping"]
    parents = {id: object_at(nodes, id).get("parent") for id in nodes}
    leaves = list(parents.keys() - set(map(str, parents.values())))
    branch = _branch(place, parents, value.get("current_node") or (leaves[0] if len(leaves) == 1 else None))
    if parents[branch[0]] is not None:
        raise InputError(f"{place}: the start of its current branch is missing. Export it again.")
    notes[_OFF_BRANCH] += len(nodes) - len(branch)
    shown = [message for id in branch if (message := object_at(nodes[id], "message"))]
    messages = [each for message in shown if (each := _chatgpt_message(message, notes))]
    ending = object_at(object_at(shown[-1] if shown else None, "metadata"), "finish_details").get("type")
    is_unfinished = ending == "interrupted" or (shown and shown[-1].get("status") == "in_progress")
    return {
        "id": value.get("conversation_id") or value.get("id"),
        "messages": messages,
        "error": UNFINISHED if is_unfinished else None,
        "finish_reason": "length" if ending == "max_tokens" else None,
    }


def _chatgpt_message(message: dict[str, Any], notes: Counter[str]) -> dict[str, Any] | None:
    content, metadata = object_at(message, "content"), object_at(message, "metadata")
    role, kind = object_at(message, "author").get("role"), content.get("content_type")
    parts = [*map(_chatgpt_part, _items(content, "parts"))] or content.get("text") or content.get("result")
    if kind == "user_editable_context":  # the user's custom instructions
        return {"role": "system", "content": [content.get("user_profile"), content.get("user_instructions")]}
    if role in ("system", "tool"):
        return {"role": role, "content": parts} if parts and parts != [""] else None
    if kind == "thoughts":
        thoughts = [each.get("content") for each in _items(content, "thoughts") if isinstance(each, dict)]
        return {"role": "reasoning", "content": thoughts}
    if metadata.get("is_visually_hidden_from_conversation") or kind in ("reasoning_recap", "model_editable_context"):
        notes[_HIDDEN] += 1
        return None
    if (recipient := message.get("recipient") or "all") != "all":
        arguments = "".join(each for each in (parts if isinstance(parts, list) else [parts]) if isinstance(each, str))
        return {"role": role, "tool_calls": [{"name": recipient, "arguments": arguments}]}
    notes["attached files left out"] += len(_items(metadata, "attachments"))
    return {"role": role, "content": parts, "model": metadata.get("model_slug"), "channel": message.get("channel")}


def _chatgpt_part(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    if part.get("content_type") == "audio_transcription":
        return part.get("text")
    return {"type": _CHATGPT_PARTS.get(str(part.get("content_type")), "other")}


def _from_claude(place: str, value: dict[str, Any], notes: Counter[str]) -> dict[str, Any]:
    messages = value["chat_messages"]
    if not all(isinstance(message, dict) for message in messages):
        raise InputError(f"{place}: each of `chat_messages` must be an object with `sender` and `text`.")
    if len(messages) > 1 and all(message.get("parent_message_uuid") for message in messages[1:]):
        by_id = {str(message.get("uuid")): message for message in messages}
        newest = max(reversed(messages), key=lambda message: str(message.get("created_at")))
        parents = {id: message.get("parent_message_uuid") for id, message in by_id.items()}
        branch = _branch(place, parents, value.get("current_leaf_message_uuid") or newest.get("uuid"))
        notes[_OFF_BRANCH] += len(messages) - len(branch)
        messages = [by_id[id] for id in branch]
    for message in messages:
        notes["attached files left out"] += max(len(_items(message, "attachments")), len(_items(message, "files")))
    return {
        "id": value.get("uuid") or value.get("id"),
        "model": value.get("model"),
        "messages": list(map(_claude_message, messages)),
    }


def _claude_message(message: dict[str, Any]) -> dict[str, Any]:
    """Its `text` has the thoughts run together with the reply, so the parts are preferred."""
    if "sender" not in message:  # another tool's chat, under the same name
        return message
    return {"role": message["sender"], "content": message.get("content") or message.get("text")}
