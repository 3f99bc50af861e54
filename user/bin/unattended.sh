#!/bin/sh
# unattended: every measurement and benchmark, and then halt. The boot menu has an entry that runs it.

if [ $# -gt 0 ]; then
	echo 'usage: unattended    (runs every measurement and benchmark, and halts)' >&2
	exit 2
fi

for lab in 1 2 3 4; do
	measure $lab
done
bench -r
echo 'The unattended run is over.'
halt
