"""Turns results into pages and comparisons. `reading.read_results` and `page.write_page` are the way in."""
