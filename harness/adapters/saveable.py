"""Making an estimator one that can be saved, and that predicts the same in another process."""

from typing import Any

from sklearn.base import BaseEstimator, TransformerMixin


def keep_output_format(model: Any, output: str) -> None:
    """Put `set_config(transform_output=output)` on each transformer, before the model is fitted."""
    if output != "default":
        for part in [model, *model.get_params().values()]:
            # Not by `set_output`, which would overrule what a nested step was set to.
            if isinstance(part, TransformerMixin):
                vars(part).setdefault("_sklearn_output_config", {"transform": output})


def drop_metadata_requests(fitted: Any) -> None:
    """Remove what `set_fit_request` and similar left: a circular reference that skops refuses."""
    waiting, seen = [fitted], set()
    while waiting:
        if id(part := waiting.pop()) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, BaseEstimator):
            vars(part).pop("_metadata_request", None)
            waiting += vars(part).values()
        elif isinstance(part, list | tuple | dict):
            waiting += part.values() if isinstance(part, dict) else part
