"""The Python twins in a real Jupyter kernel."""

import nbclient
import nbformat

CELL = """
import harness

@harness.task(space={"x": harness.Float(-1, 1)}, metric="loss", mode="min")
def bowl(config):
    return {"loss": config["x"] ** 2}

harness.run(bowl, trials=6, out="run")
"""


def test_a_cell_shows_progress_and_then_the_verdict(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=120)
    *streams, result = notebook.cells[0].outputs
    assert {output.get("name") for output in streams} == {"stderr"}
    *_, heading, progress = "".join(output.text for output in streams).rstrip("\n").split("\n")
    assert heading.endswith("writing to run") and "\r6/6 trials: 6 completed" in progress
    assert "Best trial: " in result.data["text/plain"]
