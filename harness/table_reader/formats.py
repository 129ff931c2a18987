"""How each column of a table is written: decided in training, and saved with the model."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from harness.table_reader.cells import as_arrow, marks_among, matches

Kind = Literal["number", "date", "text", "mixed", "boolean"]
# The key in `DataFrame.attrs`. Its value is JSON text, since pandas copies `attrs` at every step.
ATTRIBUTE = "harness_formats"


@dataclass(frozen=True)
class ColumnFormat:
    """How to turn one column's cells into values. A field that is None is not known.

    - `kind`: "mixed" is text of which most cells are numbers.
    - `decimal`: the decimal mark. `thousands` says that the other mark groups digits.
    - `unit`: what follows each number, as in "12 kg".
    - `order`: "dmy" or "mdy". `patterns` are the `strptime` patterns that were met.
    - `offsets`: whether times carry an offset from UTC. They are moved to the time `zone`, or
      without one stay as written.
    - `names`: marks such as "na" that are values in this text, and do not mean missing.
    - `padded`: whether the model was trained on text with spaces around it, which then stay.
    """

    kind: Kind
    decimal: str | None = None
    thousands: bool = False
    unit: str | None = None
    order: str | None = None
    patterns: tuple[str, ...] = ()
    offsets: bool = False
    zone: str | None = None
    names: tuple[str, ...] | None = None
    padded: bool = False


Formats = Mapping[str, ColumnFormat]


def describe_formats(formats: Formats) -> dict[str, dict[str, Any]]:
    """The formats in JSON's terms, without the fields that have their default."""
    defaults = asdict(ColumnFormat("text")) | {"kind": None}
    return {
        name: {key: value for key, value in vars(each).items() if value != defaults[key]}
        for name, each in formats.items()
    }


def formats_from(described: Mapping[str, Mapping[str, Any]]) -> dict[str, ColumnFormat]:
    def one(fields: Mapping[str, Any]) -> ColumnFormat:
        lists: Any = {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
        return ColumnFormat(**{**fields, **lists})

    return {name: one(fields) for name, fields in described.items()}


def attach_formats(table: pd.DataFrame, formats: Formats) -> None:
    """Keep the formats with the table, and with any rows or columns that are taken from it."""
    table.attrs[ATTRIBUTE] = json.dumps(describe_formats(formats))


def attached_formats(table: pd.DataFrame) -> dict[str, ColumnFormat]:
    return formats_from(json.loads(table.attrs.get(ATTRIBUTE, "{}")))


def formats_of(table: pd.DataFrame) -> dict[str, ColumnFormat]:
    """The formats under which new rows are read like this table's."""
    attached = attached_formats(table)
    found = {str(name): format_of(each, attached.get(str(name))) for name, each in table.items()}
    return {name: each for name, each in found.items() if each}


def format_of(column: pd.Series, as_read: ColumnFormat | None = None) -> ColumnFormat | None:
    """`as_read` if the values are still of its kind, or else the format that their type implies.

    None for values such as lists, which no file holds.
    """
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.cat.categories if is_categorical else column
    if values.dtype.kind in "iuf":
        implied = ColumnFormat("number", decimal=".")
    elif values.dtype.kind == "M":
        implied = ColumnFormat("date", zone=getattr(pa.array(values[:1]).type, "tz", None))
    elif (inferred := pd.api.types.infer_dtype(values)) == "boolean":
        implied = ColumnFormat("boolean")
    elif inferred != "string":
        return None
    elif as_read and as_read.kind in ("text", "mixed"):
        return as_read
    else:
        text = as_arrow(pd.Series(values))
        padded = bool(matches(text, r"^\s|\s$").any())
        implied = ColumnFormat("text", names=marks_among(text), padded=padded)
    return as_read if as_read and as_read.kind == implied.kind else implied
