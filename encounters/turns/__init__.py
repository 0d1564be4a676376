"""What a turn holds beside its words: a model's private thoughts, and its tool calls."""
