"""The LLM judges: their prompts, their verdicts and their tuning."""
