"""Optuna's tree-structured Parzen estimator, through ask and tell.

Optuna sees a choice as a category, and any other domain as its probability in [0, 1), so that
every kind of sampling and step is searched on its own scale.
"""

import math
import random
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from harness.results.records import Standing, Status
from harness.search.searcher import Seen
from harness.seeds import derive_seed
from harness.space.domains import Choice
from harness.space.space import Space, Values

Point = dict[str, float]
BELOW_ONE = math.nextafter(1, 0)


class Tpe:
    learns = True

    def __init__(self, space: Space, seed: int, mode: str, first: Sequence[Values] = ()) -> None:
        self._space, self._seed, self._sign = space, seed, 1 if mode == "min" else -1
        self._seen, self._first = Seen(space), first
        self._asked: dict[int, Any] = {}
        self._recalled: dict[int, Point] = {}

    def propose(self, trial_id: int) -> tuple[Values, Point]:
        if trial_id < len(self._first):
            self._study.enqueue_trial(self._positions(self._first[trial_id]))
        trial = self._study.ask()
        values, point = self._walk(trial)
        if not self._seen.add(values):
            self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)
            values, point = self._unseen(trial_id)
            trial = self._ask_for(point)
        self._asked[trial_id] = trial
        return values, point

    def recall(self, trial_id: int, note: Point) -> Values:
        self._recalled[trial_id] = note
        self._seen.add(values := self._values(note))
        return values

    def observe(self, standing: Standing) -> None:
        trial_id = standing.trial_id
        trial = self._asked.pop(trial_id, None) or self._ask_for(self._recalled.pop(trial_id))
        loss = self._sign * (standing.score or 0.0)
        if standing.status == Status.COMPLETED:
            self._study.tell(trial, loss)
            return
        # Optuna orders pruned trials by how far they got, so one that broke counts as the worst.
        if standing.status == Status.PRUNED:
            trial.report(loss, standing.steps)
        self._study.tell(trial, state=self._optuna.trial.TrialState.PRUNED)

    @cached_property
    def _optuna(self) -> Any:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        return optuna

    @cached_property
    def _study(self) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", self._optuna.exceptions.ExperimentalWarning)
            sampler = self._optuna.samplers.TPESampler(
                # A resumed run must not draw its first proposals again.
                seed=derive_seed(self._seed, "tpe", len(self._recalled)),
                multivariate=True,
                group=True,  # models each branch of a conditional space apart
                constant_liar=True,  # spreads the members of a pack out
            )
        return self._optuna.create_study(sampler=sampler)

    def _positions(self, choices: Values) -> Point:
        domains: Any = {name: self._space.parameters[name].domain for name in choices}
        return {name: domains[name].values.index(value) for name, value in choices.items()}

    def _ask_for(self, point: Point) -> Any:
        self._study.enqueue_trial(point)
        self._walk(trial := self._study.ask())
        return trial

    def _walk(self, trial: Any) -> tuple[Values, Point]:
        """Ask the trial for each active parameter in turn."""
        point: Point = {}
        for name, parameter in self._space.parameters.items():
            domain = parameter.domain
            if domain.size == 1 or not parameter.is_active(self._values(point)):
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
        chance = _Chance(derive_seed(self._seed, "unseen", trial_id))
        while True:
            values, point = self._walk(chance)
            if self._seen.add(values):
                return values, point


class _Chance(random.Random):
    """Answers like an Optuna trial, at random."""

    def suggest_categorical(self, name: str, choices: range) -> int:
        return self.choice(choices)

    def suggest_float(self, name: str, low: float, high: float) -> float:
        return self.random()
