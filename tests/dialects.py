"""What a model says, in the words of each API that the loopback provider speaks."""

import json
import re
from dataclasses import dataclass


@dataclass
class Said:
    text: str = ""
    thoughts: str = ""
    order: dict | None = None  # the arguments of a call to place_order
    finish: str = ""  # the API's own word, if it is not the usual one
    version: str = ""
    prompt_tokens: int = 1000  # the cached ones included
    cached: int = 0
    written: int = 0  # to Anthropic's cache
    commentary: str = ""  # only the Responses API has these two
    refusal: str = ""


def api_of(path):
    for api, pattern in (
        ("responses", r"/responses"),
        ("azure", r"/openai/deployments/"),
        ("anthropic", r"/messages$"),
        ("gemini", r":generateContent"),
        ("ollama", r"/api/chat$"),
        ("bedrock", r"/converse$"),
        ("chat", r"/chat/completions"),
    ):
        if re.search(pattern, path):
            return api
    return "other"


def model_in(path, body):
    found = re.search(r"/(?:deployments|models?)/([^/:]+)", path)
    return found[1] if found else body.get("model")


def _chat(said):
    message = {"role": "assistant", "content": said.text or None, "reasoning_content": said.thoughts or None}
    if said.order:
        function = {"name": "place_order", "arguments": json.dumps(said.order)}
        message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
    choice = {"index": 0, "finish_reason": said.finish or ("tool_calls" if said.order else "stop"), "message": message}
    usage = {
        "prompt_tokens": said.prompt_tokens,
        "completion_tokens": 100,
        "total_tokens": said.prompt_tokens + 100,
        "prompt_tokens_details": {"cached_tokens": said.cached},
    }
    return {"id": "x", "object": "chat.completion", "created": 1, "model": said.version, "choices": [choice]} | {
        "usage": usage
    }


def _responses(said):
    def message(phase, piece):
        return {"type": "message", "id": f"msg_{phase}", "role": "assistant", "status": "completed"} | {
            "phase": phase,
            "content": [piece],
        }

    def text(words):
        return {"type": "output_text", "text": words, "annotations": []}

    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "place_order"}
    items = [
        (
            said.thoughts,
            {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": said.thoughts}]},
        ),
        (said.commentary, message("commentary", text(said.commentary))),
        (said.text, message("final_answer", text(said.text))),
        (said.refusal, message("final_answer", {"type": "refusal", "refusal": said.refusal})),
        (said.order, call | {"arguments": json.dumps(said.order)}),
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": said.version,
        "status": "incomplete" if said.finish else "completed",
        "incomplete_details": {"reason": said.finish} if said.finish else None,
        "output": [item for present, item in items if present],
        "usage": {
            "input_tokens": said.prompt_tokens,
            "input_tokens_details": {"cached_tokens": said.cached},
            "output_tokens": 100,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": said.prompt_tokens + 100,
        },
    }


def _anthropic(said):
    blocks = [
        (said.thoughts, {"type": "thinking", "thinking": said.thoughts, "signature": "c2lnbmVk"}),
        (said.text, {"type": "text", "text": said.text}),
        (said.order, {"type": "tool_use", "id": "toolu_1", "name": "place_order", "input": said.order}),
    ]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": said.version,
        "content": [block for present, block in blocks if present],
        "stop_reason": said.finish or ("tool_use" if said.order else "end_turn"),
        "usage": {
            "input_tokens": said.prompt_tokens - said.cached - said.written,
            "cache_read_input_tokens": said.cached,
            "cache_creation_input_tokens": said.written,
            "output_tokens": 100,
        },
    }


def _gemini(said):
    parts = [
        (said.thoughts, {"text": said.thoughts, "thought": True}),
        (said.text, {"text": said.text}),
        (said.order, {"functionCall": {"name": "place_order", "args": said.order}}),
    ]
    content = {"role": "model", "parts": [part for present, part in parts if present]}
    return {
        "candidates": [{"content": content, "finishReason": said.finish or "STOP", "index": 0}],
        "modelVersion": said.version,
        "usageMetadata": {
            "promptTokenCount": said.prompt_tokens,
            "cachedContentTokenCount": said.cached,
            "candidatesTokenCount": 100,
            "totalTokenCount": said.prompt_tokens + 100,
        },
    }


def _ollama(said):
    message = {"role": "assistant", "content": said.text}
    if said.thoughts:
        message["thinking"] = said.thoughts
    if said.order:
        message["tool_calls"] = [{"function": {"name": "place_order", "arguments": said.order}}]
    return {
        "model": said.version,
        "created_at": "2026-01-01T00:00:00Z",
        "message": message,
        "done": True,
        "done_reason": said.finish or "stop",
        "prompt_eval_count": said.prompt_tokens,
        "eval_count": 100,
    }


def _bedrock(said):
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": said.text}]}},
        "stopReason": "end_turn",
        "usage": {"inputTokens": said.prompt_tokens, "outputTokens": 100, "totalTokens": said.prompt_tokens + 100},
    }


BODIES = {
    "chat": _chat,
    "azure": _chat,
    "responses": _responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
    "bedrock": _bedrock,
}
# For each API, how a plan names its model, and what follows the host in its address.
ROUTES = {
    "chat": ("openai/", "/v1"),
    "responses": ("openai/responses/", "/v1"),
    "azure": ("azure/", ""),
    "anthropic": ("anthropic/", ""),
    "gemini": ("gemini/", "/v1beta"),
    "ollama": ("ollama_chat/", ""),
}
