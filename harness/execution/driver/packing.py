"""Which trials travel together."""

import math
from collections import defaultdict
from dataclasses import dataclass

from harness.execution.driver.supply import Trial
from harness.execution.driver.tally import Tally
from harness.results.records import Status

# Long enough to hide the cost of handing a pack out, and short enough to share work evenly.
PLAIN_PACK_SECONDS = 1.0
MAX_PLAIN_PACK = 2000
# A searcher that learns proposes at most this share of what it has seen before it hears more.
BLIND_SHARE = 0.2


@dataclass
class Parcel:
    """Trials for one worker, on one fold or with None on all. Each leaves as its result arrives."""

    trials: dict[int, Trial]
    fold: int | None

    def __post_init__(self) -> None:
        self.alone = len(self.trials) == 1


def pack_size(limit: int | None, tally: Tally, workers: int, spread: bool, learns: bool) -> int:
    """How many trials to start next. `limit` is a packed task's `pack_size`."""
    ended = tally.ended.total()
    if limit:
        size: float = limit if spread else min(limit, math.ceil(tally.total / workers))
    else:
        by_time = PLAIN_PACK_SECONDS / max(tally.typical_seconds, 1e-6)
        # Packs grow only with trials that worked, and shrink so that workers finish together.
        proven = ended - tally.ended[Status.FAILED] - tally.restored
        fair_share = (tally.remaining - tally.running) / (2 * workers)
        size = min(by_time, proven, fair_share, MAX_PLAIN_PACK)
    return max(1, int(min(size, BLIND_SHARE * ended / workers) if learns else size))


def parcels(trials: list[Trial], folds: int | None) -> list[Parcel]:
    """A parcel for each family and preprocessing, and for each fold if `folds` is a number."""
    alike: dict[object, dict[int, Trial]] = defaultdict(dict)
    for trial in trials:
        alike[trial.family, trial.variant][trial.member.trial_id] = trial
    parts = range(folds) if folds else [None]
    return [Parcel(dict(group), fold) for group in alike.values() for fold in parts]
