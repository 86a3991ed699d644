"""Differential usage of exons and transcripts."""
