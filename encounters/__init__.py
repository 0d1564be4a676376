"""Makes and stores transcripts, and knows nothing of labels."""

from . import moves

moves.install()
