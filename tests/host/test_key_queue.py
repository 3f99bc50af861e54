"""What the launcher sends to COM1, and when, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from metrixlib.emulators import terminal


@pytest.fixture
def after(monkeypatch):
    """Returns a function that lets some seconds pass, adds keys, and gives what is then sent."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=lambda: clock.now))
    queue = terminal.KeyQueue()

    def after(seconds, keys=b""):
        clock.now += seconds
        if keys:
            queue.add(keys)
        return queue.take()
    return after


def test_a_tab_in_a_paste_that_trickles_in_goes_with_the_byte_after_it(after):
    assert [after(0.03, bytes([byte])) for byte in b"a\t\tb"] == [b"a", b"", b"", b"\t\tb"]


def test_a_typed_tab_goes_at_once_and_one_that_ends_a_paste_goes_soon(after):
    assert [after(0, b"a"), after(0.1, b"\t"), after(1, b"b\t"), after(0.1)] == [b"a", b"\t", b"b", b"\t"]


def test_only_a_typed_interrupt_discards_the_rest_of_a_paste(after):
    paste = b"a line\n" * 2000 + b"\x03"
    assert after(0, paste) + after(1) == paste
    assert len(after(1, paste)) < len(paste)
    assert after(1, b"\x03") + after(1) == b"\x03"
