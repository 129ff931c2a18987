"""Complete the winner's model folder: its preprocessing, and a card that says what it is."""

import json
from typing import Any

import pandas as pd

from harness.definition.plan import Plan
from harness.errors import one_line
from harness.json_text import to_json
from harness.results.final import reruns_table
from harness.results.journal import MODEL_FOLDER, Journal
from harness.results.model_files import to_skops
from harness.results.publishing import CARD
from harness.results.saved_model import PREPROCESS_FILE
from harness.space.space import Values
from harness.table_reader.formats import describe_formats, formats_of
from harness.trials.records import REFIT


def save_model_card(
    plan: Plan, journal: Journal, trial_id: int, values: Values, preprocess: Any
) -> None:
    """Add the card to the first seed's model, which is saved whatever its test score."""
    refits, data = reruns_table(journal.db, REFIT), plan.dataset
    saved = refits[(refits["trial_id"] == trial_id) & (refits["seed"] == 0)].dropna(subset="test")
    if saved.empty or data is None:
        return
    test = json.loads(saved["test"].iloc[0])
    problem, mismatch = test.get("unsaved"), test.get("mismatch")
    if preprocess is not None and not problem:
        try:
            journal.add_file(MODEL_FOLDER + PREPROCESS_FILE, to_skops(preprocess))
        except Exception as error:  # the verdict stands without the file
            problem = one_line(error)
    if problem:
        journal.describe(model_not_saved=problem)
        return
    card = {
        "task": plan.task.name,
        "trial_id": trial_id,
        "params": values,
        "metric": plan.task.metric,
        "test_score": None if mismatch else saved["score"].iloc[0],
        "scoring_mismatch": mismatch,
        "features": _feature_types(data.x),
        "formats": describe_formats(formats_of(data.x)) if isinstance(data.x, pd.DataFrame) else {},
        "targets": list(map(str, data.y)) if isinstance(data.y, pd.DataFrame) else None,
        "classes": data.classes,
    }
    journal.add_file(MODEL_FOLDER + CARD, json.dumps(json.loads(to_json(card)), indent=2).encode())


def _feature_types(x: Any) -> dict[str, str] | None:
    if not isinstance(x, pd.DataFrame):
        return None
    # New rows may have gaps or fractions where the training rows had whole numbers.
    return {
        str(name): "float64" if dtype.kind in "iu" else str(dtype).lower()
        for name, dtype in x.dtypes.items()
    }
