"""Checking a method on the user's own data: the audit, the benchmark, and what they share with `foldwise.evaluate`."""
