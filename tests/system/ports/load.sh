#!/bin/sh
# An SQLite load. Two processes write at once, so the answers are right only if file locks work.
set -e
cd /tmp

sqlite3 load.db "
CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT, padding BLOB);
CREATE INDEX by_name ON item(name);
CREATE TABLE counter(value);
INSERT INTO counter VALUES(0);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
	INSERT INTO item SELECT i, printf('%08x', i * 2654435761 % 4294967296), zeroblob(i % 200) FROM n;
BEGIN; DELETE FROM item; ROLLBACK;
DELETE FROM item WHERE id % 3 = 0;
VACUUM;"

count_up() {
	{
		echo "PRAGMA busy_timeout = 100000;"
		yes "UPDATE counter SET value = value + 1;" | head -n 25
	} | sqlite3 load.db >/dev/null
}

# The write-ahead log keeps its index in a shared mapping.
for mode in delete wal; do
	sqlite3 load.db "PRAGMA journal_mode = $mode;"
	count_up &
	count_up
	wait $!
done

sqlite3 load.db "
PRAGMA mmap_size = 8000000;
SELECT value FROM counter;
SELECT count(*), sum(length(padding)), max(name) FROM item;
PRAGMA integrity_check;"
