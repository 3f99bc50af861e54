#!/bin/sh
# once.sh RECORD COMPILER ARGUMENT...: compiles, and shows only the messages that this make has not shown yet.
#
# A mistake in a header is found by every job that includes it, and some sources are compiled in two ways.
# The jobs run side by side, so each claims a message by making a folder for it in RECORD, which only one can do.

record=$1
shift
[ ! -t 2 ] || [ "${TERM:-dumb}" = dumb ] || set -- "$@" -fdiagnostics-color
said=$("$@" 2>&1)
status=$?
[ -n "$said" ] || exit $status

find "${record%/*}" -mindepth 1 -maxdepth 1 -mmin +60 -exec rm -rf {} + 2>/dev/null
printf '%s\n' "$said" | LC_ALL=C awk -v record="$record" '
	# A message is known by its first line, and by where its macros and inline functions were used.
	function identify(line) {
		sub(/^\.\//, "", line)
		gsub(/[^A-Za-z0-9]/, "_", line)
		name = name "/" substr(line, 1, 200)
	}
	function end_message(    folder) {
		folder = record name
		if (!name || !system("exec 2>/dev/null; mkdir -p " folder "; mkdir " folder "/- || [ ! -d " folder "/- ]"))
			printf "%s", text
		text = name = ""
	}
	{
		plain = $0
		gsub(/\033\[[0-9;]*[mK]/, "", plain)
		is_first = plain ~ /^[^ ]+: (fatal error|error|warning): /
	}
	# These lead up to a message, or to one of its notes.
	plain ~ /^(In file included|In function| +from | +inlined from |[^ ]+: (In |At top level))/ {
		context = context $0 "\n"
		if (plain ~ /^ +inlined from /)
			caller = plain
		next
	}
	is_first { end_message() }
	is_first && caller { identify(caller) }
	is_first || plain ~ /: note: in expansion of macro/ { identify(plain) }
	{ text = text context $0 "\n"; context = caller = "" }
	END { end_message(); printf "%s", context }' >&2
exit $status
