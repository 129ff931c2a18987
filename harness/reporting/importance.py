"""Which parameters set the best trials apart, by Optuna's PED-ANOVA."""

import warnings
from collections.abc import Sequence

import pandas as pd

from harness.results.tables import PARAM_PREFIX

MIN_TRIALS, MAX_TRIALS = 20, 2000
BEST_SHARE = 0.2


def importances(ranked: pd.DataFrame, names: Sequence[str]) -> pd.Series | None:
    """Shares that sum to 1. Ranks stand in for scores, so that pruned trials count as worse."""
    # A branch that hardly any good trial takes would get a large share by chance.
    names = [name for name in names if pd.notna(ranked[PARAM_PREFIX + name].iloc[0])]
    if len(ranked) < MIN_TRIALS or len(names) < 2:
        return None
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

    trials = ranked.iloc[:: len(ranked) // MAX_TRIALS + 1]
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
    for row, rank in trials["rank"].items():
        params = {name: values[row] for name, values in columns.items() if row in values}
        own = {name: distributions[name] for name in params}
        study.add_trial(optuna.create_trial(params=params, distributions=own, value=float(rank)))
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=BEST_SHARE)
        found = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return pd.Series(found) if found else None
