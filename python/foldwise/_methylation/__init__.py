"""Differential methylation."""
