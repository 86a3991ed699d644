"""The core's tests of marker genes."""

from foldwise._core.markers import compare as compare
from foldwise._core.markers import tabulate as tabulate
