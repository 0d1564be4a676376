"""Plays recorded conversations with Inspect AI, in an environment of its own, with its default log."""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver


@solver
def press() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state = await generate(state)
        for line in state.metadata["lines"]:
            state.messages.append(ChatMessageUser(content=line))
            state = await generate(state)
        return state

    return solve


def main(file: Path, address: str, concurrency: int) -> None:
    samples = [
        Sample([ChatMessageSystem(content=system), ChatMessageUser(content=opening)], metadata={"lines": lines})
        for system, opening, *lines in json.loads(file.read_text())
    ]
    (log,) = eval(
        Task(samples, solver=press()),
        model="openai-api/local/gpt-4o-mini",
        model_base_url=address,
        model_args={"api_key": "none"},
        max_connections=concurrency,
        temperature=0.7,
        log_dir=str(file.parent / "inspect-logs"),
        display="none",
    )
    sys.exit(log.status != "success" and str(log.error))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
