"""Turns results into pages and comparisons. `reading.read_sources` and `page.write_page` are the way in."""
