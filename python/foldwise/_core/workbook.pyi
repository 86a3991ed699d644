from collections.abc import Sequence

from foldwise._io.workbook import Part

def pack_workbook(parts: Sequence[Part]) -> bytes: ...
