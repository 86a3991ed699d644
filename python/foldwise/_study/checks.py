"""Quick checks for samples that failed, were copied or were swapped, and for depth that goes with the groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._base.codes import members
from foldwise._design import Contrast, Design
from foldwise._kernels.sums import detected_genes
from foldwise._kernels.tails import f_tail
from foldwise._study.distances import Distances
from foldwise._study.libraries import Prepared
from foldwise._study.profiles import MIN_GENES, Profiles
from foldwise._study.study import Study
from foldwise._study.swaps import find_swaps
from foldwise.errors import listing

# Genes x samples that the checks look at.
_VALUES = 150_000
_MAX_GROUPS = 100
# Each is a ratio to the typical sample.
_FEW_READS, _FEW_GENES, _FAR = 0.1, 0.5, 2.5
# Distances by fewer genes differ twofold by chance.
_MIN_GENES_FOR_DISTANCES = 50
_MAX_POISSON_RATIO_OF_COPIES = 0.2
_DEPTH_RATIO, _DEPTH_PVALUE = 2.5, 0.02
_SMALL_PANEL = 100
_MAX_NAMED = 5


@dataclass(frozen=True, eq=False)
class SampleChecks:
    """What was found for each sample."""

    flags: list[str]
    """Empty, or what is odd."""
    distance: Floats
    """From its nearest samples, as a root mean square of log2 differences."""
    detected: Positions | None
    """The genes with any reads. None unless the values are counts."""


# Many contrasts of one fit, and their reports, ask for the same checks.
_CHECKED: WeakKeyDictionary[Prepared, dict[tuple[str, ...], SampleChecks]] = WeakKeyDictionary()


def sample_warnings(prepared: Prepared, contrast: Contrast) -> list[str]:
    """A sentence for each kind of trouble, for the summary."""
    study = prepared.study
    flagged: dict[str, list[str]] = {}
    for sample, flag in zip(study.samples, check_samples(prepared, contrast.about(study.design)).flags, strict=True):
        if flag:
            flagged.setdefault(flag.partition(":")[0], []).append(f"Sample {str(sample)!r} {flag}.")
    warnings = []
    for kind, sentences in flagged.items():
        more = [f"{len(sentences) - _MAX_NAMED:,} more {kind}."] * (len(sentences) > _MAX_NAMED)
        warnings.append(" ".join([*sentences[:_MAX_NAMED], *more]))
    return warnings + _uneven_depth(study, contrast) + _few_genes(study)


def check_samples(prepared: Prepared, columns: Sequence[str]) -> SampleChecks:
    """Check each sample against the others, and against the groups of these columns of the design."""
    factors = tuple(column for column in columns if column in prepared.study.design.factors)
    checked = _CHECKED.setdefault(prepared, {})
    if factors not in checked:
        checked[factors] = _checked(prepared, factors)
    return checked[factors]


def _checked(prepared: Prepared, factors: tuple[str, ...]) -> SampleChecks:
    study, design = prepared.study, prepared.study.design
    profiles = Profiles.of(study, max(_VALUES // len(study.samples), MIN_GENES), prepared.mean)
    groups, names = _named_groups(design, factors)
    distances = Distances.of(profiles.logs, groups)
    # In a cohort, a few samples that failed alike must not vouch for each other.
    distance = distances.ranked(np.maximum(np.bincount(groups[distances.landmarks])[groups] // 10 - 1, 0))
    detected = detected_genes(study.values) if study.scale == "counts" else None
    flags = [""] * len(groups)
    for sample, group in find_swaps(profiles, design, factors, groups).items():
        flags[sample] = f"may be swapped: it looks like {names[group]}"
    enough_genes = len(profiles.logs) >= _MIN_GENES_FOR_DISTANCES
    copies = _copies(profiles, distances) if len(profiles.logs) >= _MIN_GENES_FOR_DISTANCES / 5 else {}
    # Copies make the typical distance too small.
    faults = _faults(study, groups, distance if enough_genes and not copies else None, detected)
    for sample in np.flatnonzero(np.any(list(faults.values()), axis=0)).tolist():
        flags[sample] = "may have failed: " + ", ".join(name for name, found in faults.items() if found[sample])
    for sample, original in copies.items():
        flags[sample] = f"may be a copy: it is the same as {str(study.samples[original])!r}"
    return SampleChecks(flags, distance, detected)


def _named_groups(design: Design, factors: tuple[str, ...]) -> tuple[Positions, list[str]]:
    groups = design.groups(factors) if design.formula else design.cells()
    if groups.max() >= (_MAX_GROUPS if design.formula else min(len(groups) / 2, _MAX_GROUPS)):
        return np.zeros_like(groups), ["all"]
    firsts, own = np.unique(groups, return_index=True)[1], [design.factors[column] for column in factors]
    names = [", ".join(str(factor.levels[factor.codes[first]]) for factor in own) for first in firsts]
    return groups, [name or f"group {number + 1}" for number, name in enumerate(names)]


def _faults(study: Study, groups: Positions, distance: Floats | None, detected: Positions | None) -> dict[str, Mask]:
    shallow = np.zeros(len(groups), dtype=bool)
    faults = {"few reads": shallow}
    if detected is not None:
        shallow |= study.totals < _FEW_READS * np.median(study.totals)
        faults["few genes detected"] = detected < _FEW_GENES * _typical(detected.astype(float), groups)
    if distance is not None:
        has_sound_peer = np.bincount(groups, ~shallow)[groups] > ~shallow
        usual = np.maximum(_typical(distance, groups), np.median(distance))
        faults["unlike all other samples"] = (distance > _FAR * usual) & has_sound_peer
    return faults


def _typical(values: Floats, groups: Positions) -> Floats:
    """The median of each sample's group, or of all samples where the group is too small to have a majority."""
    return np.array([np.median(values[own] if len(own) > 2 else values) for own in members(groups)])[groups]


def _copies(profiles: Profiles, distances: Distances) -> dict[int, int]:
    """For each sample that is an earlier one again, perhaps rescaled or rounded, that one."""
    logs = profiles.logs[:: max(len(profiles.logs) // MIN_GENES, 1)]
    # Copies are neighbours along any direction, so those that are no landmarks are found too.
    order = np.argsort(np.cos(np.arange(len(logs))) @ logs)
    first = np.concatenate([order[:-1], np.arange(len(order))])
    second = np.concatenate([order[1:], distances.landmarks[distances.values.argmin(axis=1)]])
    if profiles.counts is None:
        alike = (logs[:, first] - logs[:, second]).std(axis=0) < 1e-6 * logs.std()
    else:
        some = Profiles(logs, profiles.counts[:: max(len(profiles.logs) // MIN_GENES, 1)])
        assert some.counts is not None
        # A sample with hardly any reads is no copy of anything.
        read = np.count_nonzero(some.counts, axis=0) >= min(len(logs) / 2, _MIN_GENES_FOR_DISTANCES)
        limit = _MAX_POISSON_RATIO_OF_COPIES * min(len(logs) / _MIN_GENES_FOR_DISTANCES, 1) ** 2
        alike = (some.poisson_ratios(first, second) < limit) & read[first] & read[second]
    copies: dict[int, int] = {}
    for earlier, later in sorted(map(sorted, zip(first[alike].tolist(), second[alike].tolist(), strict=True))):
        copies.setdefault(later, copies.get(earlier, earlier))
    return copies


def _few_genes(study: Study) -> list[str]:
    is_estimated = study.scale == "counts" and study.factors is None and study.control_genes is None
    if not is_estimated or len(study.genes) >= _SMALL_PANEL:
        return []
    return [
        f"The samples were normalised by the table's {len(study.genes)} genes, as if most of them did not change. If "
        "they were picked for their response, give control_genes= or factors=."
    ]


def _uneven_depth(study: Study, contrast: Contrast) -> list[str]:
    if study.scale != "counts":
        return []
    places, names = contrast.groups(study.design)
    logs, compared = np.log(study.totals)[places >= 0], places[places >= 0]
    sizes = np.bincount(compared, minlength=len(names))
    if len(names) < 2 or not sizes.all() or len(compared) <= len(names):
        return []
    means = np.bincount(compared, logs) / sizes
    df = len(names) - 1, len(compared) - len(names)
    between, within = sizes @ np.square(means - logs.mean()) / df[0], np.square(logs - means[compared]).sum() / df[1]
    if np.ptp(means) < np.log(_DEPTH_RATIO) or f_tail(between / max(within, 1e-12), *df) > _DEPTH_PVALUE:
        return []
    return [
        f"Sequencing depth goes with the groups: the libraries of {listing([names[means.argmax()]])} have "
        f"{np.exp(np.ptp(means)):.1f} times the reads of those of {listing([names[means.argmin()]])}. Normalisation "
        "corrects for that, but not for any difference in how the groups were prepared."
    ]
