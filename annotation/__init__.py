"""Everything said about a transcript: rubrics, judges, reviews, statistics, reports and releases."""

from encounters import moves

moves.install()
