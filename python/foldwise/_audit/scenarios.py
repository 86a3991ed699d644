"""The kinds of study that thinning can imitate. Each has made some method miss its false discovery rate."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scenario:
    """The first group is the contrast's numerator."""

    description: str
    share: float = 0.1
    """The part of the expressed genes that differs."""
    one_way: bool = False
    module: bool = False
    depth: float = 1
    """The part of their reads that the other groups keep."""
    ratio: int = 1
    """How many times larger the other groups are."""
    spread: float = 0
    """The standard deviation that is added to the first group's log2 values."""
    confounded: bool = False


SCENARIOS = {
    "scattered": Scenario(""),
    "null": Scenario("", share=0),
    "dense": Scenario("", share=0.5),
    "module": Scenario("among genes that move together anyway", module=True),
    "one-way": Scenario("all upward", share=0.2, one_way=True),
    "depth": Scenario("with a fifth of the reads in one group", depth=0.2),
    "shallow": Scenario("with a fiftieth of the reads in one group", depth=0.02),
    "uneven": Scenario("against three times as many samples", ratio=3),
    "spread": Scenario("against three times as many samples that vary less", ratio=3, spread=0.6),
    "lopsided": Scenario("against fifteen times as many samples", share=0.02, ratio=15),
    "covariate": Scenario("beside a covariate that goes with the groups", confounded=True),
}
