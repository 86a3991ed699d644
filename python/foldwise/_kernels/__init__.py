"""The core's numerics on plain arrays. Nothing here knows of a study or a design."""
