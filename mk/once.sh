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
	function is_new(message,    name) {
		sub(/^\.\//, "", message)
		gsub(/[^A-Za-z0-9]/, "_", message)
		name = record "/" substr(message, 1, 200)
		return !system("exec 2>/dev/null; mkdir -p " record "; mkdir " name " || [ ! -d " name " ]")
	}
	{ plain = $0; gsub(/\033\[[0-9;]*[mK]/, "", plain) }
	# These lead up to a message. Its excerpt and its notes follow it.
	plain ~ /^(In file included| +from |[^ ]+: (In |At top level))/ { context = context $0 "\n"; next }
	plain ~ /^[^ ]+: (fatal error|error|warning): / { repeated = !is_new(plain) }
	!repeated { print context $0 }
	{ context = "" }
	END { printf "%s", context }' >&2
exit $status
