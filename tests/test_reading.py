import gzip
import resource
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

from harness import InputError, read_table
from harness.table_reader import grids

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
    "NUL padding": CLEAN.replace("Red", "Red\0\0"),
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
    assert list(read_table(tmp_path / "t.xlsx", target="Two")) == ["two"]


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
        ("5.1,3.5,oak\n4.9,3,elm\n", "row 1 holds values like the rows below it; .* header"),
        ("1,Ann,2024-01-05\n2,Bo,2024-03-01\n", "row 1 holds values like the rows below"),
        ("x,s,oak\nx,y,elm\nb,s,oak\n", "row 1 holds values like the rows below"),
        ("a,b\nx,1\ny,2.5\nTotal,3.5\n", "row 4 holds totals: its 'b' is the sum"),
        ("a,b\n" + "2,3\n" * 9 + "Razem,27\n", "row 11 holds totals"),
        ("a,b,c\n" + "x,2,3\n" * 9 + ",18,27\n", "row 11 holds totals"),
        ("a,b\n" + "2,3\n" * 9 + "Source: us,\n", "column 'a', row 11: 'Source: us' is not a"),
        ("a,b\n" + "2024-01-13,3\n" * 9 + "soon,1\n", "column 'a', row 11: 'soon' is not a date"),
        ('a,b\n1,"' + "x,y\n" * 60, "the quote before 'x,y.* is never closed"),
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


@pytest.mark.parametrize("name", ["t.csv.gz", "t.zip", "t.csv.bz2", "t.tsv.xz"])
def test_a_compressed_file_is_read_and_a_damaged_one_is_named(tmp_path, name):
    EXPECTED.to_csv(path := tmp_path / name, index=False)
    assert_expected(read_table(path))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cannot decompress it"):
        read_table(path)


def test_arrow_and_nullable_types_become_plain_ones(tmp_path):
    for backend in ("pyarrow", "numpy_nullable"):
        assert_expected(read_table(EXPECTED.convert_dtypes(dtype_backend=backend)))
    arrays = {
        "price": pa.array([Decimal("1234.5"), Decimal("-2.25"), None]),
        "when": pa.array(EXPECTED["when"].dt.date),
        "kind": pa.array(["Red", "Blue", None]).dictionary_encode(),
        "note": pa.array(EXPECTED["note"].tolist(), pa.large_string()),
    }
    frame = pa.table(arrays).to_pandas(types_mapper=pd.ArrowDtype).set_axis([7, 3, 4])
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert_expected(read_table(source).astype({"kind": "str"}))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$4,473", "$12"], [4473, 12]),
        (["4.473 €", "12 €"], [4473, 12]),
        (["$3.499", "$3.45"], [3.499, 3.45]),
        (["1,23,456", "12.5%"], [123_456, 0.125]),
        ([f"{n}.5 kg" for n in range(20)], [n + 0.5 for n in range(20)]),
        (["EU", "NA", "-"], ["EU", "NA", "-"]),
        (["1", "K21", *"2345", "300 - 450", *"6789" * 4], None),
    ],
)
def test_cells_are_read_as_they_were_meant(read, cells, values):
    table = read("a;b\n" + "".join(f"{cell};1\n" for cell in cells))
    assert table["a"].tolist() == (values or cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31T00:15:00+09:00", "2024-02-01T13:00:00-08:00"],
        ["1/31/24 12:15 AM", "2/1/24 1:00 PM"],
        ["31-Jan-24 00:15", "01-Feb-24 13:00"],
        ["Wed Jan 31 00:15:00 +0100 2024", "Thu Feb 01 13:00:00 +0000 2024"],
        ["45322.0104167", "45323.5416667"],
        ["45322.0104167", "2024-02-01 13:00"],
    ],
)
def test_a_time_is_the_one_that_is_written(read, cells):
    expected = pd.to_datetime(["2024-01-31 00:15", "2024-02-01 13:00"])
    for name in ("sale date", "created"):
        assert read("\n".join([name, *cells]))[name].tolist() == expected.tolist()


def test_a_declared_kind_overrules_the_cells(read):
    text = "pay,zip,n\n45322,10001,007\n45323,NULL,8\n"
    assert read(text).iloc[0].tolist() == [45322, 10001, "007"]
    table = read(text, kinds={"Pay": "date", "zip": "category", "n": "number"})
    assert table.iloc[1].tolist() == [pd.Timestamp("2024-02-01"), "NULL", 8]


@pytest.mark.parametrize("header", ["country,2019,2020", "0,1,label", "sample,400.5,401,401.5"])
def test_numbers_can_name_columns(read, header):
    row = ",".join("oak" if name.isalpha() else "7.5" for name in header.split(","))
    assert list(read(f"{header}\n{row}\n{row}\n")) == header.split(",")


def test_a_row_keeps_its_number_across_blocks_and_skipped_rows(read):
    text = "Title\n\na,b\n" + "1,2024-01-13\n\n \n,\n" * 100_000 + "a,b\n2,never\n"
    with pytest.raises(InputError, match="row 400005: 'never' is not a date"):
        read(text)


def test_a_very_long_cell_is_read(read):
    story = "once\nupon\n" * 200_000 + "a time"
    assert read("a,b\n" + "1,x\n" * 99 + f'2,"{story}"\n')["b"][99] == story


MEASURE = """
import sys, harness.table_reader.reading
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
before = peak()
harness.read_table(sys.argv[1], target="c0")
print(peak() - before)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("digits", [1, 6])
def test_reading_takes_at_most_three_times_the_files_size(tmp_path, digits):
    numbers = np.random.default_rng(0).integers(10**digits, size=(50, 2_000_000 // (digits + 1)))
    pyarrow.csv.write_csv(pa.table(list(numbers), [f"c{n}" for n in range(50)]), tmp_path / "t.csv")
    command = [sys.executable, "-c", MEASURE, tmp_path / "t.csv"]
    assert int(subprocess.check_output(command)) < 3 * (tmp_path / "t.csv").stat().st_size


@pytest.mark.slow
def test_a_csv_past_the_cell_limit_is_refused_within_6_gb(tmp_path):
    header = ",".join(f"c{n}" for n in range(1000))
    rows = gzip.compress(("1," * 999 + "1\n").encode() * 1000)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(f"{header}\n".encode()) + rows * 520)
    done = subprocess.run(
        [sys.executable, "-m", "harness", "tune", tmp_path / "t.csv.gz", "--target", "c0"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9, 6 * 10**9)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "over the limit of 500,000,000 cells" in done.stderr
