"""Background work: claiming it, and playing an encounter."""
