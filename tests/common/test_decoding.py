import pytest

from rerunner.common.text import decode_by_bom, decode_utf8


@pytest.mark.parametrize("decode", [decode_utf8, decode_by_bom])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_bom_and_line_ends_change_nothing(decode, bom, end):
    assert decode(f"{bom}caf\u00e9{end}{end}two{end}".encode() + b"\xff") == "caf\u00e9\n\ntwo\n\ufffd"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_only_decoding_by_bom_reads_utf16(encoding):
    data = "\ufeffa\r\n".encode(encoding)
    assert decode_by_bom(data) == "a\n"
    assert decode_utf8(data).startswith("\ufffd\ufffd")
