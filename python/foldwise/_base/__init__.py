"""What every other floor stands on: arrays, threads, progress, paths, limits and optional imports."""
