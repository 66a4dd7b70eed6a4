"""Steps, claims and verdicts: frozen data."""
