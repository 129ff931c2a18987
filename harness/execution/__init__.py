"""Running trials: packs go out to workers under Ray Tune, and results come back to the journal."""
