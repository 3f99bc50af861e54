#!/bin/sh
# Runs the cases named in the file $1, alike on Linux and on Metrix, and prints "NAME STATUS" for each.
# What a failing case said follows it, indented.
export PATH=/suites/ash:/ports/bin THIS_SH=/suites/ash/ash
unset PS1

# BusyBox's tests skip themselves if a feature that they need is not configured.
eval "$(sed -n 's/^CONFIG_/export &/p' /suites/ash/config)"

run_case() {
	case $1 in
	posix/*)
		cd /tmp && /suites/confine 45 "/suites/$1"
		;;
	ash/*)
		cd "/suites/${1%/*}" || return
		/suites/confine 45 "$THIS_SH" "./${1##*/}.tests" 2>&1 | diff - "${1##*/}.right"
		;;
	esac
}

while read -r name; do
	(run_case "$name") </dev/null >/tmp/said 2>&1
	status=$?
	echo "$name $status"
	[ $status = 0 ] || tail -n 8 /tmp/said | awk '{ print "    " $0 }'
done <"$1"
