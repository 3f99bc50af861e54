#!/bin/sh
# unattended: every measurement and benchmark, and then halt. The boot menu has an entry that runs it.

usage='usage: unattended    (it takes no arguments)'
case $#:$1 in
0:) ;;
1:--help) echo "$usage"; exit ;;
*) echo "$usage" >&2; exit 2 ;;
esac

for lab in 1 2 3 4; do
	measure $lab
done
bench -r
echo 'The unattended run is over.'
halt
