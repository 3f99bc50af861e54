#!/bin/sh
# Grades the labs that have been begun, or else the first that is set. Fails unless each has full marks.
set -u
cd "$(dirname "$0")/.." || exit
labs=$(awk '/^[0-9]/ { print $1 }' labs/begun.txt 2>/dev/null)
[ -n "$labs" ] || labs=$(awk '$1 == "stage" { print $2 < 4 ? $2 + 1 : 4 }' labs/handout.txt)

mkdir -p build
status=0
for lab in $labs; do
	make grade LAB="$lab" | tee build/grade.log
	score=$(grep '^Score: ' build/grade.log | tail -n 1)
	echo "- Lab $lab. ${score:-It could not be graded.}" >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
	[ "$score" = 'Score: 100/100' ] || status=1
done
exit $status
