"""The screen's escape sequences and the keyboard's layout, from the real source."""

import ctypes
import random

import pytest

from fake_pc import FakePC, compile_driver


class ConsolePC(FakePC):
    def __init__(self, library, folder, monochrome=False):
        super().__init__(library, folder)
        self.cells, self.crt, self.index = (ctypes.c_uint16 * 2000)(), {}, None
        self.crt_port = 0x3B4 if monochrome else 0x3D4
        self.call("screen_init", self.cells, monochrome)
        self.call("vt100_reset")

    def write(self, port, value):
        assert port in (self.crt_port, self.crt_port + 1)
        if port == self.crt_port:
            self.index = value
        else:
            self.crt[self.index] = value

    def show(self, text):
        """Returns the screen's text and the cursor's row and column."""
        for byte in text if isinstance(text, bytes) else text.replace("~", "\x1b").encode():
            self.kernel.vt100_put(byte)
        self.call("vt100_show")
        glyphs = bytes(self.cells)[::2].decode("cp437")
        lines = "\n".join(glyphs[at:at + 80].rstrip() for at in range(0, 2000, 80))
        return lines.rstrip("\n"), divmod(self.crt[0x0E] << 8 | self.crt[0x0F], 80)

    def keys(self, codes):
        text = ctypes.create_string_buffer(8)
        return b"".join(text[:self.call("keymap_translate", code, text)] for code in bytes.fromhex(codes))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    sources = (f"drivers/console/{name}.c" for name in ("screen", "vt100", "keymap"))
    return compile_driver(tmp_path_factory.mktemp("console") / "console.so", *sources)


@pytest.fixture
def pc(library, tmp_path):
    return ConsolePC(library, tmp_path)


@pytest.mark.parametrize("text, screen, cursor", [
    ("ab\r\nc\td\b\be", "ab\nc      ed", (1, 8)),
    ("x" * 80, "x" * 80, (0, 79)),
    ("x" * 80 + "\r\ny", "x" * 80 + "\ny", (1, 1)),
    ("x" * 81, "x" * 80 + "\nx", (1, 1)),
    ("~[?7l" + "x" * 80 + "y", "x" * 79 + "y", (0, 79)),
    ("".join(f"{n}\r\n" for n in range(30)), "\n".join(map(str, range(6, 30))), (24, 0)),
    ("~[3;4Hx~[2Ay~[B~[3Dz~[Cw", "    y\n  z w\n   x", (1, 5)),
    ("~[99999999999;999H~[0;0fa~[3db~[5Gc", "a\n\n b  c", (2, 5)),
    ("abc\r\ndef\r\nghi~[2;2H~[J", "abc\nd", (1, 1)),
    ("abc\r\ndef\r\nghi~[2;2H~[1J", "\n  f\nghi", (1, 1)),
    ("abc\r\ndef~[2J", "", (1, 3)),
    ("abcdef~[3D~[K", "abc", (0, 3)),
    ("abcdef\r~[2P~[C~[2@~[3C~[X", "c  d f", (0, 4)),
    ("a\r\nb\r\nc~[2H~[2Lx", "a\nx\n\nb\nc", (1, 1)),
    ("a\r\nb\r\nc~[H~[M", "b\nc", (0, 0)),
    ("a\r\nb\r\nc\r\nd~[2;3r~[3H\nx", "a\nc\nx\nd", (2, 1)),
    ("a\r~Mb", "b\na", (0, 1)),
    ("a~7~[5;5H~8b", "ab", (0, 2)),
    ("a~[?1049h~[6n~(B~]0;title\a~[38;5;1mb", "ab", (0, 2)),
    ("a~[?25l", "a", (25, 0)),
    ("é€a", "■■a", (0, 3)),
], ids=lambda value: ascii(value)[:30])
def test_sequences(pc, text, screen, cursor):
    assert pc.show(text) == (screen, cursor)


@pytest.mark.parametrize("monochrome, attributes", [(False, [0x07, 0x0F, 0x70, 0x03, 0x14, 0x07]),
                                                    (True, [0x07, 0x0F, 0x70, 0x01, 0x07, 0x07])])
def test_styles(library, tmp_path, monochrome, attributes):
    pc = ConsolePC(library, tmp_path, monochrome)
    pc.show("a~[1mb~[0;7mc~[27;4md~[24;31;44me~[mf")
    assert [cell >> 8 for cell in pc.cells[:6]] == attributes


def test_noise_keeps_the_cursor_on_the_screen_and_can_be_reset(pc):
    chance = random.Random(3)
    for _ in range(300):
        noise = "".join(f"~[{chance.choice([0, 1, 24, 25, 26, 79, 80, 81, 99999])};{chance.randrange(30)}"
                        f"{chance.choice('ABCDEFGHJKLMPSTX@dmrsu')}{chance.choice('x' * 5 + chr(10))}"
                        for _ in range(20))
        assert pc.show(noise)[1] < (25, 0)
    pc.show(chance.randbytes(50_000))
    assert pc.show("\x18~cok") == ("ok", (0, 2))


@pytest.mark.parametrize("codes, text", [
    ("1e 9e 2a 1e 9e 02 82 aa 1e", b"aA!a"),
    ("3a 3a ba 1e 02 36 1e b6 3a ba 1e", b"A1aa"),
    ("1d 2e 2b 1a 39 9d 2e", b"\x03\x1c\x1b\x00c"),
    ("1d e0 1d 9d 2e e0 9d 2e", b"\x03c"),
    ("38 30 b8 30", b"\x1bbb"),
    ("1c 0e 0f 01 e0 1c e0 35 37", b"\r\x7f\t\x1b\r/*"),
    ("e0 48 e0 50 e0 4d e0 4b e0 47 e0 4f e0 53", b"\x1b[A\x1b[B\x1b[C\x1b[D\x1b[H\x1b[F\x1b[3~"),
    ("48 4a 45 c5 48 53 e0 2a e0 48 1e", b"\x1b[A-8.\x1b[Aa"),
    ("3b 44 58", b"\x1bOP\x1b[21~\x1b[24~"),
    ("e1 1d 45 e1 9d c5 e0 37 e0 5b fa 00 ff 2e 48", b"c\x1b[A"),
])
def test_keys(pc, codes, text):
    assert pc.keys(codes) == text
