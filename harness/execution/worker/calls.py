"""One call of a trainable, in whichever form it was written, taken a step at a time."""

import copy
import inspect
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from harness.definition.config import Config
from harness.execution.messages import PackMember, TrainingSpec
from harness.execution.worker.model_scores import model_of, predict_for, scores_of
from harness.seeds import derive_seed
from harness.trials.objective import MetricError, clean_metrics
from harness.trials.records import Metrics


class Call:
    """The trainable's generator for some trials, on one fold and for one repeat."""

    def __init__(
        self, spec: TrainingSpec, members: Sequence[PackMember], seed: int, split: Any, repeat: int
    ) -> None:
        self.spec, self.split, self.repeat = spec, split, repeat
        self.fold = 0 if split is None else split.fold
        batch_seed = derive_seed(seed, "batches", self.fold, repeat)
        self._configs = [
            Config(
                copy.deepcopy(member.config),
                member.trial_id,
                derive_seed(seed, "trial", member.trial_id, self.fold, repeat),
                batch_seed,
                member.steps or spec.max_steps,
            )
            for member in members
        ]
        self.latest: dict[int, Metrics] = {}
        self.models: dict[int, Any] = {}
        # In a refit, the values of the metric that came from the trainable and not from its model.
        self.own_values: dict[int, list[float]] = defaultdict(list)
        self._done: set[int] = set()
        self._finishers: dict[int, Callable[[], Any]] = {}
        self._returned = False
        self._results = self._call()

    def step(self, live: Collection[int]) -> list[int]:
        """Take the live trials one step further, and return those that had one to take."""
        self._configs[:] = [
            config
            for config in self._configs
            if config.trial_id in live and config.trial_id not in self._done
        ]
        ids = [config.trial_id for config in self._configs]
        if not ids:
            return []
        try:
            result = next(self._results)
        except StopIteration:
            return []
        if self.spec.packed and not (isinstance(result, Sequence) and len(result) == len(ids)):
            raise MetricError(
                f"a packed trainable must give a list with one dict for each of the {len(ids)} "
                f"configs still in its pack, not {result!r:.80}"
            )
        if self.spec.packed:
            _require_own_model_functions(result)
        for trial_id, each in zip(ids, result if self.spec.packed else [result], strict=True):
            self._take(trial_id, each)
        return ids

    def has_ended(self, trial_id: int) -> bool:
        return self._returned or trial_id in self._done

    def finish(self, trial_id: int) -> int | None:
        """Take the result that the trainable states as its score, if any, and return its step.

        A result's `finish` is a function that returns such a result and its step, or None.
        """
        if trial_id not in self._finishers or not (stated := self._finishers[trial_id]()):
            return None
        self._take(trial_id, stated[0])
        return stated[1]

    def close(self) -> None:
        self._results.close()

    def _take(self, trial_id: int, result: Any) -> None:
        spec = self.spec
        if not isinstance(result, Mapping):
            raise MetricError(
                f"a trainable must return or yield a dict such as {{{spec.metric!r}: 0.5}}, "
                f"not {result!r:.80}"
            )
        metrics = dict(result)
        if metrics.pop("done", False):
            self._done.add(trial_id)
        if callable(metrics.get("finish")):
            self._finishers[trial_id] = metrics.pop("finish")
        is_own = spec.metric in metrics or metrics.get("predictions") is not None
        if spec.scorer:
            if "model" not in metrics:
                raise MetricError("a task with scorer= must report its fitted model as 'model'")
            self.models[trial_id] = model = metrics.pop("model")
            predicted = metrics.pop("predictions", None)
            if spec.metric not in metrics:
                if predicted is None:
                    predicted = predict_for(spec, model_of(model), self.split.x_val)
                metrics = scores_of(spec, self.split.y_val, predicted) | metrics
        self.latest[trial_id] = clean_metrics(metrics, spec.metric)
        if (spec.test or spec.probe_rows) and is_own:
            self.own_values[trial_id].append(cast(float, self.latest[trial_id][spec.metric]))

    def _call(self) -> Generator[Any, None, None]:
        random.seed(self._configs[0].seed)
        np.random.seed(self._configs[0].seed)
        data = [] if self.split is None else [self.split]
        result = self.spec.trainable(self._configs if self.spec.packed else self._configs[0], *data)
        if isinstance(result, Iterator):
            result = yield from cast(Generator[Any, None, Any], result)
        self._returned = True
        if result is not None or not self.latest:
            yield result


def _require_own_model_functions(results: Sequence[Any]) -> None:
    """Refuse lambdas that all see the last value of a loop's variable. The trials rerun singly."""
    models = (each.get("model") for each in results if isinstance(each, Mapping))
    bindings = [
        (f.__code__, *map(id, [*f.__closure__, *(f.__defaults__ or ()), f.__kwdefaults__]))
        for f in models
        if inspect.isfunction(f) and f.__closure__
    ]
    if len(set(bindings)) < len(bindings):
        raise MetricError("several trials report the same model function; write `lambda c=c: ...`")
