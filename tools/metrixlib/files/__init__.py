"""Kinds of file on the host: text, spreadsheets, dates, ELF, files with holes, and our outputs' names."""
