import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from splatbench.datasets import InputError
from splatbench.datasets.formats.tables.numbers import parse_number
from splatbench.datasets.formats.tables.table import read_table

COLUMNS = {"id": ["object"], "mass": ["mass_kg", "weight"]}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "masses.csv"

    def save_and_read(text, columns=COLUMNS, optional=()):
        path.write_bytes(text.encode())
        return read_table(path, columns, optional)

    return save_and_read


def masses(rows):
    return [(row["id"], row.number("mass")) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "id,mass\n007,0.5\nNone,1234.5\n",
        "\ufeffid,mass\r\n007,0.5\r\nNone,1234.5",
        "id\tmass\r007\t.5\rNone\t1.2345E+03\r",
        "sep=;\nID;Mass (kg)\n007;0,5\nNone;1.234,5\n",
        "Masses, measured;;\n;;\n Object ; WEIGHT ;\n\n007 ; 0,50 ;\n;;\nNone;1\xa0234,5;\n",
        '"id", "mass"\n"007", "0,5"\n"None", "1234,5"\n',
        'id,mass\n007,0.5\nid,mass\nNone,"1,234.5"\n',
        ',mass,note,id\n0,0.5,"two\nlines",007\n1,1234.5,12" wide,None\n',
        "id,mass\n007,0.5\nNone,1234.5\n\nTotal:,1235\n",
        "id,object,mass\n007,a,0.5\nNone,b,1234.5\n",
    ],
)
def test_every_form_gives_the_same_rows(read, text):
    assert masses(read(text)) == [("007", 0.5), ("None", 1234.5)]


def test_lines_are_those_of_the_file_and_columns_may_be_optional(read):
    rows = read('title\nid,mass,note\n\na,1,"x\ny"\nb\n', optional=["note", "unit"])
    assert [(row.line, row["mass"], row["note"], row["unit"]) for row in rows] == [
        (4, "1", "x\ny", ""),
        (6, "", "", ""),
    ]
    assert "unit" not in rows[0].cells


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("id,mass\na,2.700", 2.7),
        ("id;mass\na;2.700\nb;1.234,5", 2700),
        ('id,mass\na,"2,700"\nb,"1,000,000"', 2700),
        ("id;mass\na;2,700\nb;0,5", 2.7),
        ("id;mass\na;2.700\nb;0.125", 2.7),
    ],
)
def test_three_decimals_are_settled_by_the_other_numbers(read, text, value):
    assert masses(read(text))[0] == ("a", value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id;mass\na;2.700\nb;950", "line 2, column 'mass': '2.700' can mean 2.7 or 2700"),
        ("id\tmass\na\t2.700\nb\t950", "can mean 2.7 or 2700; write 2.7 or 2700"),
        ("id;mass\na;1,234", "write 1.2340 or 1234"),
        ("id,mass,weight\na,1,2", "'mass' and 'weight' each stand for 'mass'"),
        ("id;mass\na;2.700\nb;0,5", "can mean 2.7 or 2700"),
        ('id,mass\na,"2,700"', "can mean 2.7 or 2700"),
        ("id,mass\na,1\nb,0,5", "line 3: more cells .* decimal comma"),
        ("id,mass,\nb,0,5", "line 2: more cells"),
        ('id,mass\n"a,1\nb,2\n', "line 2: a quotation mark is never closed"),
        ("id,mass\na,", "line 2, column 'mass': the value is empty"),
        ("id;price\na;1", "line 1: the header has no column 'mass'; it reads: id;price"),
        ("id,mass,Mass\na,1,2", "each stand for 'mass'"),
        ("\n\n", "empty"),
    ],
)
def test_what_is_unclear_is_refused(read, text, cause):
    with pytest.raises(InputError, match=rf"masses\.csv.*{cause}"):
        masses(read(text))


@pytest.mark.parametrize("text", ["nan", "inf", "1e999", "1_000", "0x10", "1 kg", "5%", "1.2.3", "1 2", "-", "#N/A"])
def test_only_finite_numbers_are_numbers(text):
    with pytest.raises(InputError, match=r"here: .* is not a finite number"):
        parse_number(text, "here")


@given(
    st.lists(st.tuples(st.text('ab,;" 1', min_size=1).map("x{}x".format), st.floats(-1e9, 1e9)), max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(".,"),
)
def test_round_trip(read, rows, separator, mark):
    text = io.StringIO()
    written = [(name, repr(mass).replace(".", mark)) for name, mass in [("first", 0.5), *rows]]
    csv.writer(text, delimiter=separator).writerows([("id", "mass"), *written])
    assert masses(read(text.getvalue()))[1:] == rows


@given(st.text('a10,;.\t"\n -e', max_size=40))
def test_any_body_is_read_or_refused_by_name(read, body):
    try:
        masses(read("id,mass\n" + body))
    except InputError as error:
        assert "masses.csv, line" in str(error)


@pytest.mark.parametrize("text", ["7.850E+03", "7,850E+03"])
def test_a_number_with_an_exponent_has_no_thousands_mark(text):
    assert parse_number(text, "here", None) == 7850
