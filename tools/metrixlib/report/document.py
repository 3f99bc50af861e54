"""What all our HTML pages share: the look, and a policy that lets them run no script and load nothing."""

from html import escape
from pathlib import Path

POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def document(title: str, body: str, more_style: str = "") -> bytes:
    """`title` is text, and `body` is HTML."""
    style = Path(__file__).with_name("page.css").read_text() + more_style
    return "\n".join(["<!DOCTYPE html>", '<html lang="en">', '<meta charset="utf-8">',
                      f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
                      '<meta name="viewport" content="width=device-width, initial-scale=1">',
                      f"<title>{escape(title)}</title>", f"<style>\n{style}</style>", body,
                      "</html>\n"]).encode(errors="replace")
