import numpy as np
import pandas as pd
import pytest

from harness import InputError, read_table
from harness.data import grids

CLEAN = """\
price,when,kind,note
1234.5,2024-01-13,Red,"a, b"
-2.25,2024-02-01,Blue,=1+1
,2024-03-05,,naïve
"""
EXPECTED = pd.DataFrame(
    {
        "price": [1234.5, -2.25, np.nan],
        "when": pd.to_datetime(["2024-01-13", "2024-02-01", "2024-03-05"]),
        "kind": ["Red", "Blue", None],
        "note": ["a, b", "=1+1", "naïve"],
    }
)
SAVED = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title and blank rows": "Sales,,,\n,,,\n" + CLEAN.replace("\n-", "\n\n,,,\n-") + "\n\n",
    "spaces and marks": CLEAN.replace("Red", " Red ")
    .replace("\n,", "\nN/A,")
    .replace("when", " when"),
    "wide digits and a trailing minus": CLEAN.replace("12", "\uff11\uff12").replace(
        "-2.25", "2.25-"
    ),
    "European": """\
sep=;
price;when;kind;note
1.234,5;13.01.2024;Red;a, b
-2,25;01.02.2024;Blue;=1+1
#N/A;05.03.2024;NULL;naïve
""",
    "tabs and money": """\
price\twhen\tkind\tnote\t
$1,234.50\t1/13/2024\tRed\ta, b\t
($2.25)\t2/1/2024\tBlue\t=1+1\t
-\t3/5/2024\t?\tnaïve\t
""",
}


def assert_expected(table):
    pd.testing.assert_frame_equal(table, EXPECTED, check_dtype=False)
    assert [dtype.kind for dtype in table.dtypes] == ["f", "M", "O", "O"]


@pytest.fixture
def read(tmp_path):
    def read_text(text, saved_as="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(saved_as))
        return read_table(tmp_path / "t.csv", **options)

    return read_text


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, form):
    assert_expected(read(SAVED[form]))


def test_parquet_excel_and_dataframes(tmp_path):
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        EXPECTED.replace("=1+1", "plain").to_excel(workbook, index=False, startrow=2, startcol=1)
        workbook.sheets["Sheet1"]["A1"] = "A title"
    assert_expected(read_table(tmp_path / "t.parquet"))
    assert_expected(read_table(tmp_path / "t.xlsx").replace("plain", "=1+1"))
    assert_expected(read_table(EXPECTED.astype("str")))


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        for name in ("one", "two"):
            pd.DataFrame({name: [1.234]}).to_excel(workbook, sheet_name=name, index=False)
    with pytest.raises(InputError, match="sheets one, two; choose one with --sheet"):
        read_table(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", sheet="two")["two"].tolist() == [1.234]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_never_guessed(read, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(CLEAN, saved_as=encoding)
    assert_expected(read(CLEAN, saved_as=encoding, encoding=encoding))


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        ("a;b\n1.234;x\n", {"decimal": ","}, 1234),
        ('a,b\n"1,234",x\n', {"decimal": ","}, 1.234),
        ("a,b\n01/02/2024,x\n", {"dates": "dmy"}, pd.Timestamp("2024-02-01")),
    ],
)
def test_an_ambiguous_value_needs_an_option(read, text, option, value):
    with pytest.raises(InputError, match=f"column 'a', row 2: .* --{next(iter(option))}"):
        read(text)
    assert read(text, **option)["a"][0] == value


def test_codes_with_leading_zeros_stay_text(read):
    assert read("zip,n\n02134,1\n10001,2\n")["zip"].tolist() == ["02134", "10001"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("a,b\n", "the table has no rows"),
        ("a,b,a\n1,2,3\n", "two columns are named 'a'"),
        ("1,2\n3,4\n", "row 1 holds numbers; the table needs a header"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", "row 4 has 3 fields where the header has 2"),
        ("a,b\nkg,m\n" + "1,2\n" * 4, "column 'a', row 2: 'kg' is not a number"),
        ("a,b\n" + "1,2\n" * 30 + "Total,60\n", "column 'a', row 32: 'Total' is not a number"),
        (",".join(f"c{n}" for n in range(10_001)), "10,001 columns are over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_table_is_named(read, text, message):
    with pytest.raises(InputError, match=f"t.csv: {message}"):
        read(text)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(grids.MAX_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 2 GiB"):
        read_table(tmp_path / "t.csv")
