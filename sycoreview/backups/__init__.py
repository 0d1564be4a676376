"""Backups. Each holds a data folder in small, so that a later version can upgrade it as it would any other."""
