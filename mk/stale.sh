#!/bin/sh
# stale.sh BUILD: deletes the products that make would wrongly take to be up to date.
#
# Make rebuilds a product only if a source is newer. That fails when the clock has been set back, when a file
# comes from a zip or a backup with its old date, or when a filesystem counts whole seconds. So we record each
# source's date and checksum. When one differs, every product that is not older than that source is deleted,
# and "newer" is true again. After an ordinary edit there is no such product.
#
# Reading every source takes time, so, like git, we first ask whether any inode has changed at all.
# If BUILD cannot be written, this prints the path at fault and fails.
#
# shellcheck disable=SC2086,SC2231 # lists of paths are split into words

unset POSIXLY_CORRECT
build=$1 state=$1/sources

# A make that runs beside this one may write a product just after we have read the clock.
SLACK_SECONDS=10

sources=Makefile
for folder in abi arch boot drivers kern labs mk tests/faults tests/guest tools user; do
	[ ! -d $folder ] || sources="$sources $folder"
done

# find_sources ACTION...: editors' backups, prose and results are not sources.
find_sources() {
	LC_ALL=C find -L $sources \( -name '[.#]*' -o -name '*~' -o -name __pycache__ -o -name '*.md' \
		-o -name '*.csv' -o -name '*.json' -o -name '*.patch' \) -prune -o -type f "$@"
}

# find_products ACTION...: what the rules make, in every variant. Results and the like are left alone.
find_products() {
	products="$build/user $build/tests $build/labs $build/host $build/root.done $build/compile_commands.json"
	for kernel in $build/kernel $build/*/kernel $build/*/*/kernel $build/*/*/*/kernel; do
		out=${kernel%/kernel}
		[ -e $kernel/settings ] || continue
		products="$products $kernel $out/disk.img $out/metrix* $out/*-fake $out/*-settings"
	done
	find $products "$@" 2>/dev/null
}

# The user is listed too, so that a build by root makes the next one look at who owns the products.
list_inodes() {
	id -u
	find_sources -printf '%T@ %C@ %s %p\n'
}

# The date of the oldest source that is not as recorded, or nothing. Both kinds of line end with the path.
oldest_change() {
	printf '%s\n' "$contents" | awk '
		NR == FNR { recorded[$0]; next }
		{ path = substr($0, length($1 $2) + 3) }
		$1 == "date" { date[path] = $2 }
		!($0 in recorded) && (oldest == "" || date[path] < oldest) { oldest = date[path] }
		END { print oldest }' $state/contents -
}

# delete_from SECONDS: an object goes with its .d file, without which make would not know its headers.
# A disk image may have been booted and written to, so it is only given an old date.
delete_from() {
	find_products \( -name '*.img' -o -name '*.iso' \) -newermt "@$(($1 - 1)).999999999" -exec touch -d @0 {} +
	find_products -type f -newermt "@$(($1 - 1)).999999999" | sed 'p; s/\.d$/.o/' | xargs -r -d '\n' rm -f
}

# save NAME TEXT
save() {
	printf '%s\n' "$2" >$state/$1.$$ && mv -f $state/$1.$$ $state/$1
}

# Writing a file reads the filesystem's clock, which in a shared folder is another computer's.
now='' changed=
if { { [ -d $state ] || mkdir -p $state; } && echo >$state/now; } 2>/dev/null; then
	# shellcheck disable=SC3013 # every shell has -nt
	if [ ! $state/before -nt $state/now ] && list_inodes | cmp -s - $state/inodes; then
		echo >$state/before
		exit
	fi
	now=$(stat -c %Y $state/now)
	# Make would rebuild, every time, all that depends on a source from the future.
	find_sources -newer $state/now -exec touch -c -r $state/now {} + 2>/dev/null
fi

inodes=$(list_inodes)
contents=$(find_sources -printf 'date %Ts %p\n' -exec cksum {} +)
[ ! -s $state/contents ] || changed=$(oldest_change)

if [ -z "$now" ]; then
	# A confined grader's tree was built beforehand, and is read-only but for its lock.
	[ -w $build/lock ] && [ -s $state/contents ] && [ -z "$changed" ] && exit
	echo $state/now
	exit 1
fi
! find_products ! -uid "$(id -u)" ! -writable -print -quit | grep . || exit 1

if [ -n "$changed" ]; then
	delete_from $((changed < now ? changed : now))
else
	delete_from $((now + SLACK_SECONDS))
fi
save contents "$contents"
# A source that was written in this tick of the clock could be written again with no change to its inode.
[ -z "$(find_sources -newermt "@$((now - 2))" -print -quit)" ] || inodes=
save inodes "$inodes"
echo >$state/before
