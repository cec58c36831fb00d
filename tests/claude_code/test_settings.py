import pytest

from claude_memory.claude_code.settings import read_settings


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b'{"model": "opus"}', {"model": "opus"}),
        (b'\xef\xbb\xbf{\r\n"model": "opus"\r\n}\r\n', {"model": "opus"}),
        (b'{"model": "opus",}', {}),
        (b'["model"]', {}),
        (b"", {}),
    ],
)
def test_read_settings_file_content_gives_object_or_empty_dict(tmp_path, data, expected):
    path = tmp_path / "settings.json"
    path.write_bytes(data)
    assert read_settings(str(path)) == expected


def test_read_settings_absent_file_gives_empty_dict(tmp_path):
    assert read_settings(str(tmp_path / "settings.json")) == {}
