from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.formats.cells import as_cell, from_cell
from edgeadapt.formats.tables.reader import BLOCK_ROWS, find_columns, iter_table, read_table

EXPECTED = [[1026.5, 701], [998, 702.25]]
CLEAN = "time,r1,r6\n0.0,1026.5,701\n0.02,998,702.25\n"


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.upper(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN + "Total,2024.5,1403.25\n",
        "Left arm; r1 and r6 only\n\n" + CLEAN,
        "sep=;\ntime;r1;r6\n0;1.026,5;701\n0,02;998;702,25\n",
        'time,r1,r6\n0,"1,026.5",701\n0.02,998,702.25\n',
        'time,r1,r6\n0,"1026,5",701\n1,998,"702,25"\n',
        "Time (s),R1 [counts],R6 [counts]\ns,counts,counts\n0,1026.5,701\n1,998,702.25\n",
        "id,r1,r6\nD4:22:CD,1026.5,701\nD4:22:CD,998,702.25\n",
        "id,r1,r6\n[a],1026.5,701\n[b],998,702.25\n",
        "r6,r1\n701,1026.5\n# restarted\nr6,r1\n702.25,998",
    ],
)
def test_tables_as_people_save_them_read_the_same(tmp_path, text):
    assert read_table(saved(tmp_path, text), ["r1", "r6"]).values.tolist() == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    path = saved(tmp_path, "r1;r6;label\n1026,5;701;hüpfen\n998;702,25;gehen\n", encoding)
    table = read_table(path, ["r1", "r6"], ["label"])
    assert table.values.tolist() == EXPECTED
    assert table.texts == {"label": ["hüpfen", "gehen"]}


def test_a_typographic_minus_is_not_taken_for_windows_text(tmp_path):
    path = saved(tmp_path, "x,label\n" + "\u22120.024,walk\n0.5,sit\n" * 300)
    assert read_table(path, ["x"]).values[0, 0] == -0.024


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_accents_far_into_a_file_survive(tmp_path, encoding):
    path = saved(tmp_path, "x,label\n" + "1,walk\n" * 20_000 + "2,gå\n3,gø\n", encoding)
    assert read_table(path, ["x"], ["label"]).texts["label"][-2:] == ["gå", "gø"]


def test_bytes_that_fit_no_encoding_are_refused(tmp_path):
    path = saved(tmp_path, "x,label\n" + "1,walk\n" * 20_000 + "2,g\x81\n", "latin-1")
    with pytest.raises(EdgeAdaptError, match="not a text file"):
        read_table(path, ["x"])


@pytest.mark.parametrize("text", [CLEAN, CLEAN.split("\n", 1)[1]])
def test_columns_by_number_with_or_without_a_header(tmp_path, text):
    assert read_table(saved(tmp_path, text), ["2", "3"]).values.tolist() == EXPECTED


def test_missing_cells_keep_their_rows(tmp_path):
    values = read_table(saved(tmp_path, "r1,r6\n#N/A,#N/A\n,2\n3,NaN\n"), ["r1", "r6"]).values
    np.testing.assert_array_equal(values, [[np.nan, np.nan], [np.nan, 2], [3, np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("r1,r6\n", "no rows"),
        ("a,b\n1,2\n", "no header with the columns r1, r6 .*a, b"),
        ("r1,r6,R1\n1,2,3\n", "2 columns are named r1"),
        ("r1,r6\n1,2\n\n3,oops\n", "line 4, column r6: 'oops' is not a number"),
        ("r1,r6\n1,inf\n", "line 2, column r6"),
        ("r1,r6\n1,5,2,5\n", "line 2 has 4 cells"),
        ("r1,r6\n1,2\n3\n", "line 3 has 1 cell"),
        ("r1;r6\n1,026;998\n", "line 2, column r1: '1,026' could have"),
        ("r1;r6\n1.026;998\n", "line 2, column r1: '1.026' could have"),
        ("r1,r6" + "," * 200_000, "over 100,000 characters"),
    ],
    ids=range(11),
)
def test_bad_tables_name_the_cause(tmp_path, text, message):
    with pytest.raises(EdgeAdaptError, match=message):
        read_table(saved(tmp_path, text), ["r1", "r6"])


def test_long_tables_come_in_blocks(tmp_path):
    path = saved(tmp_path, "x\n" + "".join(f"{row}\n" for row in range(2 * BLOCK_ROWS + 1)))
    assert [len(each.values) for each in iter_table(path, ["x"])] == [BLOCK_ROWS, BLOCK_ROWS, 1]


def test_the_first_list_of_names_that_the_header_holds_is_found(tmp_path):
    path = saved(tmp_path, "# rate_hz: 30\n" + CLEAN)
    assert find_columns(path, [["r1", "r2"], ["r1", "r6"]]) == ["r1", "r6"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text('r16,;\t "\n\r.-#e0x\x00é', max_size=60))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    path = saved(tmp_path_factory.getbasetemp(), "r1,r6\n" + text)
    try:
        values = read_table(path, ["r1", "r6"]).values
    except EdgeAdaptError as error:
        assert "table.csv" in str(error)
    else:
        assert values.shape[1] == 2
        assert not np.isinf(values).any()


@settings(derandomize=True)
@given(st.text("=+-@' a\t", max_size=5))
def test_text_in_a_cell_is_no_formula_and_reads_back(text):
    assert not as_cell(text).lstrip().startswith(("=", "+", "-", "@"))
    assert from_cell(as_cell(text)) == text


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(",;\t"),
    st.lists(
        st.lists(
            st.sampled_from(
                ["7", "7", "-1.5", "1,026", "2,5", "1.026", "", "inf", '"1\n2"', "# x"]
            ),
            min_size=2,
            max_size=4,
        ),
        max_size=5,
    ),
)
def test_plain_lines_read_as_they_would_cell_by_cell(tmp_path_factory, separator, rows):
    text = "".join(f"{separator.join(cells)}\n" for cells in [["n", "x", "y"], *rows])
    path = saved(tmp_path_factory.mktemp("plain"), text)

    def outcome(texts):
        try:
            return str(read_table(path, ["x"], texts).values.tolist())
        except EdgeAdaptError as error:
            return str(error)

    with mock.patch("edgeadapt.formats.tables.reader.BLOCK_ROWS", 1):
        assert outcome(texts=[]) == outcome(texts=["n"])


@pytest.mark.parametrize("units", ["-,-", ",-"])
def test_dashes_are_units_under_the_header_and_a_missing_sample_below(tmp_path, units):
    path = saved(tmp_path, f"r1,r6\n{units}\n-,-\n700,710\n")
    np.testing.assert_array_equal(read_table(path, ["r1", "r6"]).values, [[np.nan] * 2, [700, 710]])
