"""What the default did to one test's fold changes, in words."""

from dataclasses import dataclass

from foldwise._base.citations import cite
from foldwise._methods.steady.chance import Removal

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
    removals: tuple[Removal, ...] = ()
    """One for each contrast of the hypothesis, if components were sought."""

    def line(self) -> str:
        """For the summary."""
        if self.why_uncentred:
            return f"nothing centred or taken out: {self.why_uncentred}"
        centred = f"fold changes centred on their mode{self._mode}"
        if not self.removals:
            return f"{centred}; no components taken out"
        broad = "the changes are broad, so " * any(removal.broad for removal in self.removals)
        widened = f"; standard errors x{self._widening:.2f}" * (self._widening != 1)
        return f"{centred}; {broad}{self._taken if self._share else 'no components'} taken out{widened}"

    def sentences(self) -> tuple[str, ...]:
        """For the methods paragraph."""
        if self.why_uncentred:
            return (f"Fold changes were not centred or adjusted for residual components: {self.why_uncentred}.",)
        centred = f"The log2 fold changes were centred on their precision-weighted mode{self._mode}."
        if not self._share:
            return centred, "No principal components of the residuals were taken out."
        taken = f"Robust regression across genes took out {self._taken} ({_COMPONENTS_PAPER})."
        widened = f"Standard errors were multiplied by {self._widening:.2f}, to fit the bulk of the genes."
        return (centred, taken, widened) if self._widening != 1 else (centred, taken)

    @property
    def _share(self) -> float:
        return sum(removal.share for removal in self.removals) / max(len(self.removals), 1)

    @property
    def _widening(self) -> float:
        return round(max(removal.inflation for removal in self.removals) ** 0.5, 2)

    @property
    def _mode(self) -> str:
        return "" if self.mode is None else f", {round(self.mode, 2) + 0.0:+.2f}"

    @property
    def _taken(self) -> str:
        part = "" if self._share > 0.995 else f"{max(self._share, 0.01):.0%} of the "
        return f"{part}chance differences along {self.components} residual component{'s' * (self.components > 1)}"
