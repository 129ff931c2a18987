"""Optuna's tree-structured Parzen estimator, through ask and tell.

Optuna sees a choice as a category, and any other domain as its probability in [0, 1), so that
every kind of sampling and step is searched on its own scale.
"""

import bisect
import contextlib
import math
import random
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from harness.search.grid import NotFinite, grid_search
from harness.search.searcher import Searcher, Seen
from harness.seeds import derive_seed
from harness.space.domains import Choice, Domain, identity
from harness.space.space import Space, Values
from harness.trials.records import RANKED, Status, TrialState

Point = dict[str, float]
BELOW_ONE = math.nextafter(1, 0)
# A proposal costs time for each trial in the study. So a study that has this many starts
# again with only the best, the latest, and the latest of those that are still running.
MAX_STUDY = 500
# Optuna counts at most 25 trials as good. More of the best would crowd the bad ones it steers from.
BEST_KEPT, LATEST_KEPT, RUNNING_KEPT = 25, 275, 50
# Random draws for a new configuration, before what is left of a finite space is gone through.
MAX_DRAWS = 20


class _Result(NamedTuple):
    """An ended trial. Results sort as Optuna ranks them, the best first."""

    is_unfinished: bool
    minus_steps: int  # of a pruned trial. One that broke has 0, and so counts as the worst.
    loss: float
    trial_id: int
    point: Point


class Tpe(Searcher):
    def __init__(self, space: Space, seed: int, mode: str, first: Sequence[Values] = ()) -> None:
        self._space, self._seed, self._sign = space, seed, 1 if mode == "min" else -1
        self._seen, self._first = Seen(space), first
        self._running: dict[int, Point] = {}
        self._restored: dict[int, Values] = {}
        self._best: list[_Result] = []
        self._latest: deque[_Result] = deque(maxlen=MAX_STUDY - BEST_KEPT - RUNNING_KEPT)
        self._study: Any = None
        self._asked: dict[int, Any] = {}  # Optuna's trials, for those running in this study
        self._room = 0  # for more trials in this study
        self._first_seed: int | None = None
        self._grid = grid_search(space)

    def suggest(self, trial_id: int) -> Values:
        if self._room <= 0:
            self._start_study(trial_id)
        if trial_id < len(self._first):
            self._study.enqueue_trial(self._positions(self._first[trial_id]))
        trial = self._study.ask()
        values, point = self._walk(trial)
        if not self._seen.add(values):
            self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)
            values, point = self._unseen(trial_id)
            trial = self._ask_for(point)
        self._asked[trial_id], self._running[trial_id] = trial, point
        self._room -= 1
        return values

    def on_trial_restore(self, trial_id: int, values: Values) -> None:
        self._restored[trial_id] = values
        self._seen.add(values)

    def on_trial_complete(self, state: TrialState) -> None:
        trial_id, status = state.trial_id, state.status
        self._settle_seed()
        if trial_id in self._running:
            point = self._running.pop(trial_id)
        else:
            point = self._positions(self._restored.pop(trial_id))
        steps = state.steps if status == Status.PRUNED else 0
        loss = self._sign * (state.score or 0.0) if status in RANKED else 0.0
        result = _Result(status != Status.COMPLETED, -steps, loss, trial_id, point)
        self._latest.append(result)
        bisect.insort(self._best, result)
        del self._best[BEST_KEPT:]
        if self._study is not None:
            self._room -= trial_id not in self._asked
            self._tell(self._asked.pop(trial_id, None) or self._ask_for(point), result)

    @cached_property
    def _optuna(self) -> Any:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        return optuna

    def _settle_seed(self) -> int:
        """The first study's seed. A resumed run must not draw its first proposals again."""
        if self._first_seed is None:
            self._first_seed = derive_seed(self._seed, "tpe", len(self._restored))
        return self._first_seed

    def _start_study(self, trial_id: int) -> None:
        seed, latest = self._settle_seed(), list(self._latest)
        if self._study is not None:
            seed, latest = derive_seed(seed, "restart", trial_id), latest[-LATEST_KEPT:]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", self._optuna.exceptions.ExperimentalWarning)
            sampler = self._optuna.samplers.TPESampler(
                seed=seed,
                multivariate=True,
                group=True,  # models each branch of a conditional space apart
                constant_liar=True,  # spreads the members of a pack out
            )
        self._study = self._optuna.create_study(sampler=sampler)
        kept = {result.trial_id: result for result in (*self._best, *latest)}
        self._study.add_trials([self._frozen(result) for _, result in sorted(kept.items())])
        running = list(self._running.items())[-RUNNING_KEPT:]
        self._asked = {key: self._ask_for(point) for key, point in running}
        self._room = MAX_STUDY - len(kept) - len(running)

    def _tell(self, trial: Any, result: _Result) -> None:
        if not result.is_unfinished:
            self._study.tell(trial, result.loss)
            return
        if result.minus_steps:
            trial.report(result.loss, -result.minus_steps)
        self._study.tell(trial, state=self._optuna.trial.TrialState.PRUNED)

    def _frozen(self, result: _Result) -> Any:
        """The result as a trial of Optuna's. Asking for its point would take many times as long."""
        trials = self._optuna.trial
        return trials.create_trial(
            state=trials.TrialState.PRUNED if result.is_unfinished else trials.TrialState.COMPLETE,
            value=None if result.is_unfinished else result.loss,
            intermediate_values={-result.minus_steps: result.loss} if result.minus_steps else {},
            params=result.point,
            distributions={name: self._distributions[name] for name in result.point},
        )

    @cached_property
    def _distributions(self) -> dict[str, Any]:
        kinds = self._optuna.distributions
        return {
            name: kinds.CategoricalDistribution(range(len(each.domain.values)))
            if isinstance(each.domain, Choice)
            else kinds.FloatDistribution(0, BELOW_ONE)
            for name, each in self._space.parameters.items()
        }

    def _positions(self, values: Values) -> Point:
        domains = {name: self._space.parameters[name].domain for name in values}
        return {n: _position(each, values[n]) for n, each in domains.items() if each.size != 1}

    def _ask_for(self, point: Point) -> Any:
        self._study.enqueue_trial(point)
        self._walk(trial := self._study.ask())
        return trial

    def _walk(self, trial: Any) -> tuple[Values, Point]:
        """Ask the trial for each active parameter in turn."""
        point: Point = {}
        for name, parameter in self._space.parameters.items():
            domain = parameter.domain
            if domain.size == 1 or (
                parameter.when and not parameter.is_active(self._values(point))
            ):
                continue
            if isinstance(domain, Choice):
                point[name] = trial.suggest_categorical(name, range(len(domain.values)))
            else:
                point[name] = trial.suggest_float(name, 0, BELOW_ONE)
        return self._values(point), point

    def _values(self, point: Point) -> Values:
        def probability(name: str, domain: Any) -> float:
            drawn = point.get(name, 0)
            return (drawn + 0.5) / len(domain.values) if isinstance(domain, Choice) else drawn

        parameters = self._space.parameters.items()
        return self._space.at([probability(name, entry.domain) for name, entry in parameters])

    def _unseen(self, trial_id: int) -> tuple[Values, Point]:
        points = self._candidates(_Chance(derive_seed(self._seed, "unseen", trial_id)))
        point = next(each for each in points if self._seen.add(self._values(each)))
        return self._values(point), point

    def _candidates(self, chance: "_Chance") -> Iterator[Point]:
        for _ in range(MAX_DRAWS):
            yield self._walk(chance)[1]
        with contextlib.suppress(NotFinite):
            for values in self._grid:
                yield self._positions(values)
        while True:
            yield self._walk(chance)[1]


def _position(domain: Domain, value: Any) -> float:
    """What Optuna sees for a value: a choice's index, or a probability at which it is drawn."""
    if isinstance(domain, Choice):
        return list(map(identity, domain.values)).index(identity(value))
    low, high = 0.0, BELOW_ONE
    rises = domain.at(low) < domain.at(high)
    while low < (middle := (low + high) / 2) < high and (found := domain.at(middle)) != value:
        low, high = (middle, high) if (found < value) == rises else (low, middle)
    return middle


class _Chance(random.Random):
    """Answers like an Optuna trial, at random."""

    def suggest_categorical(self, name: str, choices: range) -> int:
        return self.choice(choices)

    def suggest_float(self, name: str, low: float, high: float) -> float:
        return self.random()
