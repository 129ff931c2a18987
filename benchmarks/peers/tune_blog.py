"""The Blog sweep with Ray Tune, ASHA, reused actors and one fused Keras model under `fit`."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.schedulers import ASHAScheduler

import harness
from harness.definition.options import Options
from harness.definition.plan import make_plan

# The quickest settings for this sweep, of jit_compile on and off with 1, 8 and 32 steps.
COMPILE_OPTIONS = {"jit_compile": True, "steps_per_execution": 32}
MAX_PER_GPU = 16


def train(config: dict[str, Any], split: harness.Split) -> None:
    os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
    import keras

    from benchmarks.peers.keras_fit import fused_model

    values = config["values"]
    keras.backend.clear_session()
    fused_model(values, split.x_train.shape[1], **COMPILE_OPTIONS).fit(
        split.x_train,
        split.y_train,
        batch_size=256,
        epochs=30,
        validation_data=(split.x_val, split.y_val),
        verbose=0,
        callbacks=[
            keras.callbacks.LearningRateScheduler(
                lambda epoch: values["learning_rate"] * values["decay_rate"] ** epoch
            ),
            keras.callbacks.EarlyStopping(patience=10),
            keras.callbacks.LambdaCallback(
                on_epoch_end=lambda _, logs: tune.report({"rmse": logs["val_loss"] ** 0.5})
            ),
        ],
    )


class Curves(tune.Callback):
    def __init__(self) -> None:
        self.scores: list[float] = []

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: Any, **_: Any
    ) -> None:
        self.scores.append(result["rmse"])


def main(results: Path, trials: str = "50", device: str = "cpu") -> None:
    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
    # At the default of 2 s, a stopped trial's thread may outlast the wait and cost its actor.
    os.environ["TUNE_FUNCTION_THREAD_TIMEOUT_S"] = "60"
    plan, curves = make_plan("blog", Options(trials=int(trials))), Curves()
    asha = ASHAScheduler(metric="rmse", mode="min", max_t=30, grace_period=1, reduction_factor=3)
    # Each trial spends most of its time compiling on a CPU, so as many as can share the card.
    share = 1 / min(os.cpu_count() or 1, MAX_PER_GPU) if device == "gpu" else 0
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", TF_FORCE_GPU_ALLOW_GROWTH="true")
    with harness.session(gpus=int(device == "gpu")):
        trainable = tune.with_parameters(train, split=plan.splits["minmax"][0])
        grid = tune.Tuner(
            tune.with_resources(trainable, {"cpu": 1, "gpu": share}),
            param_space={"values": tune.grid_search(list(plan.proposals()))},
            tune_config=tune.TuneConfig(scheduler=asha, reuse_actors=True),
            run_config=tune.RunConfig(
                storage_path=str(results.parent), verbose=0, callbacks=[curves]
            ),
        ).fit()
    if grid.num_errors:
        sys.exit(f"{grid.num_errors} trials failed: {grid.errors}")
    results.write_text(json.dumps({"best": min(curves.scores), "epochs": len(curves.scores)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
