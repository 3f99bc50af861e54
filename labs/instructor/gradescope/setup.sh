#!/bin/sh
# Gradescope runs this once, as root, when it builds the autograder's image.
set -eu
cd /autograder/source

# Students' code is compiled by the user nobody, who must not read the private tests.
chmod 700 .
sh metrix/tools/packages.sh install build bochs grade
[ "$(cat lab)" != 6 ] || sh metrix/tools/packages.sh install qemu
python3 metrix/tools/metrix autograde --lab "$(cat lab)"
