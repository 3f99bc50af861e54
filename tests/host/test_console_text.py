"""The screen's escape sequences and the keyboard's layout, from the real source."""

import ctypes
import random

import pytest

from fake_pc import FakePC, compile_driver


LAYOUTS = ["us", "uk", "de", "fr", "es"]


class ConsolePC(FakePC):
    def __init__(self, library, folder, monochrome=False):
        super().__init__(library, folder)
        self.cells, self.crt, self.index = (ctypes.c_uint16 * 2000)(), {}, None
        self.crt_port = 0x3B4 if monochrome else 0x3D4
        self.typed, self.actions = b"", []
        self.hook("on_text", self.add_text, None, ctypes.c_void_p, ctypes.c_size_t)
        self.hook("on_action", lambda name: self.actions.append(name.decode()), None, ctypes.c_char_p)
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
        return self.shown()

    def shown(self):
        glyphs = bytes(self.cells)[::2].decode("cp437")
        lines = "\n".join(glyphs[at:at + 80].rstrip() for at in range(0, 2000, 80))
        return lines.rstrip("\n"), divmod(self.crt[0x0E] << 8 | self.crt[0x0F], 80)

    def add_text(self, text, length):
        self.typed += ctypes.string_at(text, length)

    def keys(self, codes, layout="us"):
        self.kstat("keyboard.layout").value, self.typed = LAYOUTS.index(layout), b""
        for code in bytes.fromhex(codes):
            self.call("keymap_translate", code)
        return self.typed


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    sources = (f"drivers/console/{name}.c" for name in ("screen", "vt100", "keymap"))
    return compile_driver(tmp_path_factory.mktemp("console") / "console.so", *sources,
                          "tests/host/board/around_keymap.c")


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
    ("éÈ€☃😀a", "éEε■■a", (0, 6)),
    (b"\xc3a\xe2\x82\r\n\xc3\xc3\xa9\xa9b", "■a■\n■éb", (1, 3)),
    (b"\xc0\x9b[Ca", "■[Ca", (0, 4)),
    ("x" * 79 + "ñü", "x" * 79 + "ñ\nü", (1, 1)),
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


def test_code_page_437(pc):
    upper_half = bytes(range(128, 256))
    pc.show(upper_half.decode("cp437").encode() + "§".encode())
    assert bytes(pc.cells)[:258:2] == upper_half + b"\x15"


def numbers(first, end):
    return "\n".join(map(str, range(first, end)))


def test_scrollback(pc):
    rows = (ctypes.c_uint16 * 80 * 41)()
    pc.call("screen_keep_scrollback", rows, 40)

    def look_back(count):
        pc.call("screen_look_back", count)
        return pc.shown()

    pc.show(numbers(0, 30).replace("\n", "\r\n"))
    assert look_back(12) == (numbers(0, 25), (25, 0)), "no further than what there is, and with no cursor"
    assert pc.show("\r\n" + numbers(30, 100).replace("\n", "\r\n")) == (numbers(75, 100), (24, 2))
    assert [look_back(count)[0] for count in (12, 12, 99, -12)] == [
        numbers(first, first + 25) for first in (63, 51, 35, 47)]
    assert look_back(-99) == (numbers(75, 100), (24, 2))
    pc.show("~[2;25r~[25H\n\n~[r~[H~[M~M")
    assert look_back(1)[0].startswith("74\n"), "only what scrolls off the top is kept"
    assert not any(rows[40])


def test_a_key_that_moves_the_view_in_the_middle_of_painting(pc):
    pc.call("screen_keep_scrollback", rows := (ctypes.c_uint16 * 80 * 40)(), len(rows))
    pc.show(numbers(0, 50).replace("\n", "\r\n"))
    presses, write = [12], pc.write

    def interrupted(port, value):
        write(port, value)
        if presses:
            pc.call("screen_look_back", presses.pop())
    pc.write = interrupted
    assert pc.show("") == (numbers(25, 50), (24, 2))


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


@pytest.mark.parametrize("codes, actions, text", [
    ("1d 38 e0 53 e0 53 e0 d3 53", ["reboot", "reboot"], b""),
    ("e0 1d e0 38 e0 53", ["reboot"], b""),
    ("1d e0 53 e0 d3 9d 38 e0 53", [], b"\x1b[3~\x1b[3~"),
    ("1d 58 58 d8 e0 46", ["dump", "dump"], b""),
])
def test_keys_that_are_not_text(pc, codes, actions, text):
    assert (pc.keys(codes), pc.actions) == (text, actions)


def test_keys_that_scroll(pc):
    pc.call("screen_keep_scrollback", rows := (ctypes.c_uint16 * 80 * 40)(), len(rows))
    pc.show(numbers(0, 65).replace("\n", "\r\n"))
    for codes, text, first in (("2a e0 aa e0 49 e0 49 e0 c9", b"", 16), ("e0 2a 51", b"", 28),
                               ("aa e0 49", b"\x1b[5~", 28)):
        assert (pc.keys(codes), pc.shown()[0]) == (text, numbers(first, first + 25))


@pytest.mark.parametrize("layout, codes, text", [
    ("de", "29 1f", "^s"), ("de", "0d 8d 29 1e", "´â"), ("de", "2a 0d aa 1c", "`\r"),
    ("de", "29 e0 4b 1e", "\x1b[Da"), ("es", "28 2a 1e aa", "Á"), ("fr", "3a ba 1a 12", "Ê"),
    ("de", "1d 15 29", "\x1a\x1e"), ("de", "1d 27", "ö"), ("de", "1d e0 38 0c", "\x1c"),
    ("de", "e0 38 56 39 1e", "| a"), ("de", "38 27", "\x1bö"), ("us", "e0 38 1e", "\x1ba"),
    ("de", "35 e0 35 37 45 53", "-/*,"), ("fr", "35 e0 35 45 4f 53", "!/1."),
])
def test_national_keys_in_combination(pc, layout, codes, text):
    assert pc.keys(codes, layout).decode() == text


def test_kbd_and_help_are_typed_alike_in_every_layout(pc):
    codes = "23 12 26 19 39 25 30 20 39 16 1f 16 25 20 12 21 13 12 1f"
    assert {pc.keys(codes, layout) for layout in LAYOUTS} == {b"help kbd usukdefres"}


class Xkb:
    """A keyboard as X and Wayland have it: xkb-data's layout and X11's dead keys, through libxkbcommon."""

    def __init__(self, layout):
        self.library = ctypes.CDLL("libxkbcommon.so.0")
        context = self.new("context_new", 0)
        names = (ctypes.c_char_p * 5)(b"evdev", b"pc105", layout.replace("uk", "gb").encode(), b"", b"")
        self.keymap = self.new("keymap_new_from_names", context, names, 0)
        self.dead_keys = self.new("compose_table_new_from_locale", context, b"en_US.UTF-8", 0)

    def new(self, name, *arguments):
        function = getattr(self.library, f"xkb_{name}")
        function.restype = ctypes.c_void_p
        made = function(*arguments)
        assert made, f"xkb_{name} failed; are xkb-data and libx11-data installed?"
        return ctypes.c_void_p(made)

    def keys(self, codes):
        library, text, buffer = self.library, "", ctypes.create_string_buffer(16)
        state, accent = self.new("state_new", self.keymap), self.new("compose_state_new", self.dead_keys, 0)
        for code in bytes.fromhex(codes.replace("e0 38", "64").replace("e0 b8", "e4")):  # Linux's for AltGr
            key, pressed = (code & 0x7F) + 8, code < 0x80
            if pressed:
                library.xkb_compose_state_feed(accent, library.xkb_state_key_get_one_sym(state, key))
                if library.xkb_compose_state_get_utf8(accent, buffer, len(buffer)):
                    library.xkb_compose_state_reset(accent)
                else:
                    library.xkb_state_key_get_utf8(state, key, buffer, len(buffer))
                text += buffer.value.decode()
            library.xkb_state_update_key(state, key, pressed)
        return text


CHARACTER_KEYS = [*range(0x02, 0x0E), *range(0x10, 0x1C), *range(0x1E, 0x2A), *range(0x2B, 0x36), 0x56]
PLAIN, SHIFT, ALTGR, CAPS_LOCK = "{}", "2a {} aa", "e0 38 {} e0 b8", "3a ba {} 3a ba"
SPACE = " 39 b9"
PRINTED_FOR_ALTGR = {"us": "", "uk": "|€", "de": "²³{[]}\\@€~|µ", "fr": "~#{[|`\\^@]}€¤",
                     "es": "\\|@#~¬€[]{}"}


def tap(key, *modifiers):
    codes = f"{key:02x} {key | 0x80:02x}"
    for modifier in modifiers:
        codes = modifier.format(codes)
    return codes


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_agree_with_xkb(pc, layout):
    xkb = Xkb(layout)

    def ours(codes):
        return pc.keys(codes, layout).decode()

    levels = [tap(key, level) for key in CHARACTER_KEYS for level in (PLAIN, SHIFT)]
    cases = [codes + SPACE for codes in levels] + ["45 c5 53 d3 45 c5"]
    # XKB's Caps Lock also makes capitals of ß and µ, which are on no key.
    cases += [CAPS_LOCK.format(codes) + SPACE for codes in levels if xkb.keys(codes) not in ("ß", "µ")]
    vowels = [codes for codes in levels if xkb.keys(codes) in list("aeiouyAEIOUY")]
    cases += [f"{dead} {then}" for dead in levels if not xkb.keys(dead) for then in (*vowels, dead)]
    # It has something for AltGr on every key, of which we have what the keys show.
    with_altgr = [tap(key, ALTGR) for key in CHARACTER_KEYS
                  if layout != "us" and ours(tap(key, ALTGR) + SPACE) != ours(tap(key) + SPACE)]
    assert sorted(map(ours, with_altgr)) == sorted(PRINTED_FOR_ALTGR[layout])
    assert {codes: ours(codes) for codes in cases + with_altgr} == {
        codes: xkb.keys(codes) for codes in cases + with_altgr}

    typable = "".join(map(ours, cases + with_altgr))
    assert set(map(chr, range(32, 127))) <= set(typable)
    assert "■" not in pc.show("".join(set(typable)).encode())[0]
