"""Files that users bring, in the encodings that their spreadsheets choose."""

import pytest

from metrixlib.files.text import to_text

OTHERS = ["Ann Lee", "Kim Nguyen", "Tom Smith", "Priya Patel", "Mary Jones", "Li Wang"] * 3


def roster(*names):
    return "id,name\n" + "".join(f"{number},{name}\n" for number, name in enumerate(names))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("name", ["José", "Weiß", "Jääskeläinen", "O’Brien", "Šimon"])
def test_one_accent_is_enough(name, encoding):
    for text in roster(name), roster(name, *OTHERS):
        assert to_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding, names", [("cp1251", ["Иван Петров", "Анна Смирнова", "Ольга Иванова"]),
                                             ("shift_jis", ["山田太郎", "佐藤花子", "鈴木いちろう"])])
def test_other_scripts_in_their_own_encodings(encoding, names):
    assert to_text(roster(*names).encode(encoding)) == roster(*names)


def test_noise_does_not_hide_the_text_after_it():
    assert to_text(b"\x81\x8d\x8f\x90\x9d\xff\nid,name\n").endswith("\nid,name\n")
