"""What every rater's labels share: setup, loading, blinding and the held-out part."""
