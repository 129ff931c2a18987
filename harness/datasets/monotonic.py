"""Auto MPG, heart, COMPAS and loan, from Runje and Shankaranarayana 2023.

The tables are in Zenodo record 7968969, under CC BY 4.0.
"""

from harness.datasets.sources import FILES
from harness.splitting.dataset import Dataset
from harness.table_reader.columns import select_columns
from harness.table_reader.reading import read_table

TARGET = "ground_truth"


def load(name: str, classifier: bool = False) -> Dataset:
    """Load "auto", "heart", "compas" or "loan", with the published test rows."""
    train, test = (read_table(file.path()) for file in FILES[name])
    y, y_test = (select_columns(table, [TARGET])[TARGET].to_numpy() for table in (train, test))
    x, x_test = (table.drop(columns=TARGET) for table in (train, test))
    return Dataset(x, y, x_test, y_test, classes=[0, 1] if classifier else None)
