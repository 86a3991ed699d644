"""The files and objects that users have, as an `Experiment` and a sample sheet."""

from foldwise._io.reading.counts import as_experiment, read_counts, read_experiment
from foldwise._io.reading.sheet import as_sheet, read_samples

__all__ = ["as_experiment", "as_sheet", "read_counts", "read_experiment", "read_samples"]
