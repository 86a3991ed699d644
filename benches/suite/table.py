"""Writes the results as Markdown, between the markers of a page."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from .jobs import FEATURES, MAIN, Job
from .rows import ROWS, Record, Results, Row
from .studies import HUGE, LARGE, LONG, MEDIUM, Shape

START, END = "<!-- results -->", "<!-- end of results -->"


def _number(value: float, digits: int = 2) -> str:
    return f"{value:,.0f}" if value >= 10 ** (digits - 1) else f"{value:#.{digits}g}".rstrip(".")


def _seconds(value: float | None) -> str:
    return f"{_number(value)} s" if value else "fails"


def _ratio(rival: Record, ours: str = "ours") -> str:
    if not rival[ours]:
        return "(foldwise fails)"
    return "> " * (rival["state"] == "stopped") + _number(rival["seconds"] / rival[ours])


def _fastest(rivals: list[Record], named: bool = True) -> Iterator[str]:
    """The lowest ratio, and those that failed."""
    if timed := [rival for rival in rivals if rival["state"] != "fails"]:
        best = min(timed, key=lambda rival: rival["seconds"] / rival["ours"] if rival["ours"] else 0)
        text = f"{best['name']} " * named + _ratio(best)
        if "command" in best:
            text += f", to the command {_ratio(best, 'command')}"
        yield text if best["whole"] else f"{text} <sub>{best['genes']:,} genes</sub>"
    yield from (f"{rival['name']} " * named + "fails" for rival in rivals if rival["state"] == "fails")


def _cells(record: Record) -> list[str]:
    if "fails" in record:
        return ["fails", "", "", "", "", ""]
    return [
        _seconds(record["seconds"]),
        _seconds(record["first"]),
        f"{_number(record['peak'] / 1e9)} GB",
        _seconds(record["command"]) if "command" in record else "",
        "".join(_fastest(record["r"], named=False)),
        "; ".join([*_fastest(record["libraries"]), *_fastest(record["programs"])]),
    ]


def _markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def _times(results: Results) -> Iterator[list[str]]:
    above = None
    for row in ROWS:
        if not row.for_scaling and row.name in results.rows:
            yield [row.job.label * (row.job is not above), row.shape.name, *_cells(results.rows[row.name])]
            above = row.job


def _growth(results: Results, job: Job, *shapes: Shape) -> str:
    small, large = (results.rows.get(Row(job, shape).name, {}) for shape in shapes)
    if "seconds" not in small or "seconds" not in large:
        return ""
    memory = (large["peak"] - large["idle"]) / max(small["peak"] - small["idle"], 1)
    return f"{_number(large['seconds'] / small['seconds'], 3)} / {_number(memory, 3)}"


def _growth_of_features(results: Results) -> Iterator[list[str]]:
    for job in FEATURES:
        yield [job.label, *(_growth(results, job, MEDIUM, larger) for larger in (LARGE, LONG))]


def _scaling(results: Results) -> Iterator[list[str]]:
    def record(job: Job, shape: Shape, setting: str = "") -> Record:
        return results.rows.get(Row(job, shape, setting).name, {})

    def gain(slow: Record, fast: Record) -> str:
        if "seconds" not in slow or "seconds" not in fast:
            return ""
        return _number(slow["seconds"] / fast["seconds"], 3)

    for label, small, large in [
        ("138 to 1,376 samples", MEDIUM, LARGE),
        ("1,376 to 14,000 samples", LARGE, HUGE),
        ("20,000 to 200,000 genes, of 138 samples", MEDIUM, LONG),
    ]:
        yield [f"Time / memory from {label}", *(_growth(results, job, small, large) for job in MAIN)]
    for shape in LARGE, HUGE:
        gains = (gain(record(job, shape, "one core"), record(job, shape)) for job in MAIN)
        yield [f"All cores against one, {shape.name}", *gains]
    for narrower in "AVX2", "scalar":
        gains = (gain(record(job, LARGE, narrower), record(job, LARGE)) for job in MAIN)
        yield [f"The widest instructions against {narrower} code, {LARGE.name}", *gains]


def render(results: Results) -> str:
    if not results.rows:
        return ""
    programs = ", ".join(f"{name} {version}".strip() for name, version in results.versions.items())
    parts = [
        f"Measured on {results.machine}, with {programs}.",
        _markdown(
            ["Job", "Study", "Python", "First call", "Memory", "Command", "Ratio to R", "Fastest peer"], _times(results)
        ),
    ]
    if scaling := [cells for cells in _scaling(results) if any(cells[1:])]:
        parts.append(_markdown(["Scaling", *(job.label for job in MAIN)], scaling))
    if growth := [cells for cells in _growth_of_features(results) if any(cells[1:])]:
        parts.append(_markdown(["Time / memory", "138 to 1,376 samples", "20,000 to 200,000 genes"], growth))
    return "".join(f"\n{part}\n" for part in parts) + "\n"


def write_page(results: Results, page: Path) -> None:
    text = page.read_text(encoding="utf-8") if page.exists() else f"{START}\n{END}\n"
    before, after = text[: text.index(START)], text[text.index(END) :]
    page.write_text(f"{before}{START}\n{render(results)}{after}", encoding="utf-8")
