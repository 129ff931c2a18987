"""The options for reading a table, which `read_table`, `tune` and `predict` share."""

from collections.abc import Mapping
from typing import Annotated, TypedDict

from harness.signatures import Option


class FileOptions(TypedDict, total=False):
    encoding: Annotated[
        str | None, Option("The text encoding of the file.", default_text="UTF-8", metavar="NAME")
    ]
    decimal: Annotated[
        str | None,
        Option('The decimal mark, "." or ",".', default_text="inferred", metavar=".|,"),
    ]
    dates: Annotated[
        str | None,
        Option(
            "Whether the day (dmy) or the month (mdy) comes first in dates.",
            default_text="inferred",
            metavar="dmy|mdy",
        ),
    ]
    sheet: Annotated[
        str | None, Option("The sheet to read, if a workbook has several.", metavar="NAME")
    ]


class ReadOptions(FileOptions, total=False):
    kinds: Annotated[
        Mapping[str, str] | None,
        Option(
            "Declares the kind of a column: number, date, category or text.",
            default_text="inferred",
            metavar="COL=KIND",
            flag="--kind",
        ),
    ]
