"""What each release promises to later ones: its names keep working, and its stored data opens whole."""
