"""Record in, verdicts out, starting again from the density as given."""
