import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from threshlab_protocol.settings import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(st.text(st.characters(exclude_categories=["C"])))
@example('level,correct,trials\n−2.5,11,20\n0,15,20\n"1,250.5",19,20\n')
@example("Zoë 李")
def test_unicode_is_read_as_it_was_written(tmp_path_factory, encoding, text):
    (path := tmp_path_factory.getbasetemp() / "text").write_bytes(text.encode(encoding))
    assert read_text(path, max_bytes=10_000) == text
