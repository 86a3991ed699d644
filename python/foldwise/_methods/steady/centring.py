"""When the other genes may be asked what no change looks like."""

from foldwise._study.study import Study

MIN_CROWD = 600
"""Fewer genes are a panel. They were chosen for a reason, and most of them may well change."""


def why_not_centre(study: Study, genes: int) -> str | None:
    """The reason that the fold changes of this many tested genes must stay as normalised, if there is one."""
    if study.factors is not None:
        return "the normalisation factors were given"
    if study.control_genes is not None:
        return "control genes set the normalisation"
    return f"{genes:,} genes are too few" if genes < MIN_CROWD else None
