"""Verify a Parzen derivation and its generated code, and judge a claim about it."""
