import math

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from threshlab_console.tables import read_table
from threshlab_console.tables.columns import Choice
from threshlab_console.tables.groups import read_groups
from threshlab_protocol.errors import InvalidError

CLEAN = "level,correct,trials\n-2.5,11,20\n0,15,20\n1250.5,19,20\n"
NUMBERS = [[-2.5, 0, 1250.5], [11, 15, 19], [20, 20, 20]]


@pytest.fixture
def table(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "data.csv", **options)

    return read


@pytest.fixture
def groups(table):
    def read(text, by=(), where=(), **choice):
        return read_groups(table(text), Choice(**choice), by=by, where=where).groups

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace("1250.5", '"1,250.5"').replace("-", "−"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
        CLEAN.replace(".5,", ".5 dB,").replace("\n0,", "\n0 dB,"),
        CLEAN.replace("trials\n", "trials\n(dB),,\n"),
        CLEAN.replace("\n0,", "\n# again, 2 days on\nLevel,Correct,Trials\n0,"),
        "Pilot 2\nSubject,anna\nAge,24\n\n" + CLEAN.upper(),
        "stimulus,answers,\n" + CLEAN,
        "sep=,\n" + CLEAN + "Total,45,60\n",
        "# " + CLEAN,
    ],
)
def test_every_ordinary_form_gives_the_same_numbers(table, text):
    read = table(text)
    assert [
        read.column(name).numbers().tolist() for name in ("level", "correct", "trials")
    ] == NUMBERS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(table, encoding):
    assert table(CLEAN.replace("trials", "Durchgänge"), encoding).names[2] == "Durchgänge"


def test_totals_are_left_out_with_a_note(table):
    text = "subject,level,correct,n\na,1,11,20\na,2,15,20\nTotal,3,26,40\n"
    read = read_groups(table(text), Choice(), by=(), where=())
    assert read.groups[0].x.tolist() == [1, 2]
    assert "totals, from line 4" in read.notes[0]


def test_a_table_needs_no_header(table):
    read = table("* Measured with 2 sweeps\n20 75.1\n1000 80\n")
    assert not read.has_header
    assert read[1].numbers().tolist() == [75.1, 80]


@pytest.mark.parametrize("mark", ["", "NA", "n/a", "NaN", "None", "#N/A", "#DIV/0!", "-", "."])
def test_marks_for_missing(table, mark):
    assert math.isnan(table(f"level,response\n1,1\n{mark},0\n3,1\n")[0].numbers()[1])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("level,response\n", "no rows of numbers"),
        ("level,response\n1,1\n2,5,0\n3,1\n", "line 3: 3 cells"),
        ("level,response\n1,1\nabout 2,0\n3,1\n", "line 3: 'about 2'"),
        ("level,response\n1 s,1\n500 ms,0\n", "line 3.*unit"),
        ('level,response\n"1,250",1\n"2,500",0\n', "may mean 1250 or 1.25"),
        ("level;response\n500;0\n1.000;1\n", "may mean 1 or 1000"),
        ('level,response,note\n1,1,"hm\n2,0,\n3,1,\n', "line 2: a quotation mark"),
    ],
)
def test_what_is_ambiguous_is_refused(table, text, cause):
    with pytest.raises(InvalidError, match=cause):
        table(text)[0].numbers()


def test_the_decimal_mark_can_be_given(table):
    assert table("f;r\n500;0\n1.000;1\n", decimal=",")[0].numbers().tolist() == [500, 1000]


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.XLSX"
    book.active.append(["Notes on the pilot"])
    for name in ("first", "second"):
        sheet = book.create_sheet(name)
        for row in (["Title"], [], ["level", "heard"], [1.234, True], ["0,5", False]):
            sheet.append(row)
        book.save(path)
        read = read_table(path, sheet=None if name == "first" else "Second")
        assert read.column("level").numbers().tolist() == [1.234, 0.5]
        assert read.lines.tolist() == [4, 5]
    with pytest.raises(InvalidError, match="'first', 'second'"):
        read_table(path)
    path.write_text(CLEAN)
    with pytest.raises(InvalidError, match="as a workbook"):
        read_table(path)


@pytest.mark.parametrize(
    "text",
    [
        "level,correct,trials\n1,11,20\n2,15,20\n",
        "Gap (ms),% correct,N\n1,55,20\n2,75,20\n",
        "x,correct,n\n1,55%,20\n2,75%,20\n",
        "x,percent correct,n\n1,0.55,20\n2,0.75,20\n",
        "x,correct,n\n1,0.55,20\n2,0.75,20\n",
        "level,nCorrect,pCorrect,nTrials\n1,11,0.55,20\n2,15,0.75,20\n",
        "level,correct,wrong\n1,11,9\n2,15,5\n",
    ],
)
def test_counts_percentages_and_proportions(groups, text):
    [group] = groups(text)
    assert (group.successes.tolist(), group.trials.tolist()) == ([11, 15], [20, 20])


@pytest.mark.parametrize(
    "text",
    [
        "trial,rt,Level (dB),response,correct\n1,0.5,30,2,1\n2,0.6,20,1,0\n",
        "#,level,response\n1,30,1\n2,20,0\n",
        "trials,depth,Answer\n1,30,YES\n2,20,no\n",
        "loop.intensity,loop.response,key.keys,key.corr\n,,space,1\n30,1,2,1\n20,0,1,0\n",
    ],
)
def test_columns_are_found_by_name(groups, text):
    [group] = groups(text)
    present = ~np.isnan(group.x)
    assert (group.x[present].tolist(), group.successes[present].tolist()) == ([30, 20], [1, 0])
    assert group.trials is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("level,intensity,response\n1,5,1\n2,6,0\n", "any of 'level', 'intensity'"),
        ("level,response,correct\n1,0,1\n2,0,0\n", "any of 'response', 'correct'"),
        ("level,foo,bar\n1,0,1\n2,0,0\n", "columns are 'level', 'foo', 'bar'"),
        ("level,response\n1,1\n2,2\n", "line 3: '2'"),
        ("level,response,count\n1,1,12\n1,0,8\n", "could be one trial"),
        ("level,correct,trials\n1,55,20\n2,75,20\n", "more than the row's trials"),
        ("level,correct,trials\n1,10.5,20\n2,15,20\n", "neither a count nor a percentage"),
        ("level,percent correct\n1,55\n2,75\n", "--trials"),
    ],
)
def test_unclear_columns_are_refused(groups, text, cause):
    with pytest.raises(InvalidError, match=cause):
        groups(text)


STUDY = """subject,phase,warm,trial,level,response
#7,practice,TRUE,1,50,1
#7,main,FALSE,2,40,1
Anna,Practice,true,1,30,1
anna,main,false,2.0,20,0
"""


@pytest.mark.parametrize(
    "where", ["phase=main", "Phase != PRACTICE", "warm=0", "trial>1", "trial=2", "level=40,20"]
)
def test_where(groups, where):
    assert groups(STUDY, where=[where])[0].x.tolist() == [40, 20]


def test_a_misspelt_condition_is_refused(groups):
    with pytest.raises(InvalidError, match="no row with 'practise'"):
        groups(STUDY, where=["phase!=practise"])


def test_by(groups):
    split = [(group.labels, group.x.tolist()) for group in groups(STUDY, by=["subject"])]
    assert split == [({"subject": "#7"}, [50, 40]), ({"subject": "Anna"}, [30, 20])]
    assert groups(STUDY)[0].pooled == {"subject": 2, "phase": 2}


PIECES = ["level", "response", "n", *'01-.,,;\t \n\n\r"#%e\0', "1,1\n", "2,0\n", "inf", "NA", "٣"]


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["", "level,response\n", "x;correct;n\n"]), st.lists(st.sampled_from(PIECES))
)
def test_any_text_is_read_or_refused_in_a_line(groups, header, pieces):
    try:
        [group] = groups(header + "".join(pieces))
    except InvalidError as error:
        assert "data.csv" in str(error)
    else:
        assert len(group.x) == len(group.successes) > 0
