"""What the default did to one test's fold changes, in words."""

from dataclasses import dataclass

from foldwise._base.citations import cite

_COMPONENTS_PAPER = cite(
    "Wang et al., 2017",
    "Wang J, Zhao Q, Hastie T, Owen AB (2017). Confounder adjustment in multiple hypothesis testing. The Annals of "
    "Statistics 45:1863-1894.",
)


@dataclass(frozen=True)
class Account:
    why_uncentred: str | None = None
    mode: float | None = None
    """What was taken from the log2 fold changes, if they are of one contrast."""
    components: int = 0
    share: float = 0.0
    """How much was taken out of what the components explain."""

    def line(self) -> str:
        """For the summary."""
        if self.why_uncentred:
            return f"nothing centred or taken out: {self.why_uncentred}"
        centred = f"fold changes centred on their mode{self._mode}"
        if not self.components:
            return f"{centred}; no components taken out"
        if not self.share:
            return f"{centred}; no components taken out, since the changes are too broad for chance"
        return f"{centred}; {self._taken} taken out"

    def sentences(self) -> tuple[str, ...]:
        """For the methods paragraph."""
        if self.why_uncentred:
            return (f"Fold changes were not centred or adjusted for residual components: {self.why_uncentred}.",)
        centred = f"The log2 fold changes were centred on their precision-weighted mode{self._mode}."
        if not self.share:
            return centred, "No principal components of the residuals were taken out."
        return centred, f"Robust regression across genes took out {self._taken} ({_COMPONENTS_PAPER})."

    @property
    def _mode(self) -> str:
        return "" if self.mode is None else f", {round(self.mode, 2) + 0.0:+.2f}"

    @property
    def _taken(self) -> str:
        part = "" if self.share > 0.995 else f"{max(self.share, 0.01):.0%} of the "
        return f"{part}chance differences along {self.components} residual component{'s' * (self.components > 1)}"
