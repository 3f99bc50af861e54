#!/bin/sh
# Makes the files of this folder with release 0.1's own tools:  sh make.sh CHECKOUT-OF-0.1
set -eu

here=$(cd "$(dirname "$0")" && pwd)
old=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$old"

# The names that users type: each subcommand with its options, and each counter, gauge and knob.
for file in tools/metrixlib/commands/[a-z]*.py; do
	name=$(basename "$file" .py | tr _ -)
	tools/metrix "$name" --help | sed -n 's/^  \(--[a-z-]*\).*/\1/p' | xargs echo "$name"
done >"$here/options.txt"
tools/metrix run --check -- cat /dev/kstat | cut -d ' ' -f 1,2 | sort >"$here/kstat.txt"

# A kept disk. The pauses let the shell start before anything is typed.
rm -rf .metrix
make disk
{
	sleep 10
	echo 'mkdir /root/work; cd /root/work; echo kept >notes; ln notes hard; ln -s notes soft; chmod 600 notes'
	sleep 2
	echo 'seq 30000 >numbers; halt'
	sleep 10
} | tools/metrix run --emu qemu
xz -9e <.metrix/disk.img >"$here/kept.img.xz"

# One volume from the host's tools, and one from newfs. The guest writes to both.
fill='mount /dev/hdb /mnt && cd /mnt && echo kept >notes && ln notes hard && ln -s notes soft && chmod 600 notes &&
	seq 30000 >numbers && cd / && umount /mnt'
mkdir "$work/empty"
tools/metrix volume "$work/empty" "$work/volume.img"
tools/metrix run --disk "$work/volume.img" -- "$fill"
truncate -s 4M "$work/newfs.img"
tools/metrix run --disk "$work/newfs.img" -- "newfs /dev/hdb && $fill"
for name in volume newfs; do xz -9e <"$work/$name.img" >"$here/$name.img.xz"; done

# Result lines, in a serial log and on a stick.
tools/metrix run -- measure -r 1 >"$here/serial.log"
make all
cp build/metrix.img "$work/stick.img"
{
	sleep 25
	echo 'measure 1; halt'
	sleep 30
} | timeout 90 qemu-system-i386 -display none -nic none -serial stdio -drive "file=$work/stick.img,format=raw" || true
start=$(sfdisk -d "$work/stick.img" | sed -n 's/.*img3 : start= *\([0-9]*\).*/\1/p')
mtype -i "$work/stick.img@@$((start * 512))" ::RESULTS.TXT | xz -9e >"$here/RESULTS.TXT.xz"

# A term's first week: Ann adopts the solution of lab 1, measures it and hands it in.
make handout DIR="$work/students"
git -C "$work/students" archive HEAD .gitignore tools mk/labs.txt labs/handout.txt labs/01-symlinks/answers.md \
	kern/core/version.h kern/fs/symlink.c | xz -9e >"$here/handout.tar.xz"
make solution LAB=1
cp build/solution/solution-1.zip "$here"
git clone -q "$work/students" "$work/ann"
cd "$work/ann"
make adopt FILE="$here/solution-1.zip"
make measure LAB=1
cp build/measure/lab-1.csv labs/01-symlinks/measurement.csv
echo 'A short link costs no more disk reads than a plain path.' >>labs/01-symlinks/answers.md
make submit LAB=1
cp build/submit/lab-1.zip "$here"

# The instructor grades that, with private tests, and marks the answers.
cd "$old"
mkdir "$work/class"
cp "$here/lab-1.zip" "$work/class/ann.zip"
cp labs/01-symlinks/rubric.json "$here"
cp -r "$here/private" labs/01-symlinks/instructor/
tools/metrix grade-class "$work/class" --seed 1
sed -i '2s/,.*/,,5,4,3,2,Well argued./' "$work/class-grades/marks.csv"
tools/metrix grade-class "$work/class" --marks "$work/class-grades/marks.csv"
rm -r labs/01-symlinks/instructor/private
tar -C "$work" -cJf "$here/class-grades.tar.xz" --owner=0 --group=0 class-grades
