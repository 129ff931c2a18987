"""Measures which parameters set the best trials apart, with Optuna's PED-ANOVA."""

import warnings
from collections.abc import Sequence

import pandas as pd

from harness.results.leaderboard import PARAM_PREFIX

MIN_TRIALS, MAX_TRIALS = 20, 2000
BEST_SHARE = 0.2


def importances(
    ranked: pd.DataFrame, names: Sequence[str], breaks_ties: bool = False
) -> pd.Series | None:
    """Return each parameter's share of importance, or None if there is too little to go on.

    Ranks are used in place of scores, so that pruned trials count as worse. Equal scores share a
    rank unless the task `breaks_ties`. Otherwise trial ids would break them, and since ids follow a
    grid's order, its first parameter would seem important.
    """
    trials = ranked.iloc[:: len(ranked) // MAX_TRIALS + 1]
    ranks = trials["rank"]
    if not breaks_ties:
        ranks = trials.groupby(["status", "score"])["rank"].transform("min")
    if len(ranked) < MIN_TRIALS or len(names) < 2 or ranks.nunique() == 1:
        return None
    # Optuna counts every trial that ties with the last of the best, which must not be all of them.
    best_share = min(BEST_SHARE, ((ranks < ranks.max()).sum() - 0.5) / len(ranks))
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

    columns = {}
    distributions: dict[str, BaseDistribution] = {}
    for name in names:
        column = trials[PARAM_PREFIX + name].dropna()
        if column.dtype.kind in "iuf" and column.nunique() > 8:
            columns[name] = column.astype(float).rank(pct=True).to_dict()
            distributions[name] = FloatDistribution(0, 1)
        elif column.nunique() > 1:
            columns[name] = dict(zip(column.index, pd.factorize(column)[0].tolist(), strict=True))
            distributions[name] = CategoricalDistribution(list(range(column.nunique())))

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study()
    for row, rank in ranks.items():
        params = {name: values[row] for name, values in columns.items() if row in values}
        own = {name: distributions[name] for name in params}
        study.add_trial(optuna.create_trial(params=params, distributions=own, value=float(rank)))
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=best_share)
        found = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return pd.Series(found) if found else None
