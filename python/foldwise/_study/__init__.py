"""Counts, sample sheet and design: matched, checked and normalised."""
