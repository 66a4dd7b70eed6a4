"""Verify a maximum-entropy density and its generated code, and judge a claim about it."""
