"""Kinds of file on the host: text, spreadsheets, ELF, files with holes, and the names of our outputs."""
