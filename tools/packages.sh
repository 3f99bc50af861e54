#!/bin/sh
# What Metrix needs from its host, and the Debian or Ubuntu package that has it.
# This is shell because Python is one of the things that may be missing.
#
#   packages.sh install GROUP...   install what those groups lack
#   packages.sh doctor             report on everything

set -u
unset CDPATH GREP_OPTIONS
PATH=$PATH:/usr/sbin:/sbin

# CROSS as mk/common.mk chooses it.
compiler=gcc binutils=binutils debugger=gdb foreign=
case $(uname -m) in
x86_64 | amd64 | i?86) ;;
*)
	debugger=gdb-multiarch foreign=yes
	if command -v i686-elf-gcc >/dev/null; then : "${CROSS=i686-elf-}"; else : "${CROSS=i686-linux-gnu-}"; fi
	;;
esac
[ "${CROSS-}" != i686-linux-gnu- ] || compiler=gcc-i686-linux-gnu binutils=binutils-i686-linux-gnu

# GROUP PACKAGE KIND WHAT..., where any one of the WHATs will do.
needs() {
	cat <<-END
		build python3 program python3
		build python3-chardet module chardet
		build python3-pyelftools module elftools
		build python3-tabulate module tabulate
		build make program make
		build $compiler program ${CROSS-}gcc
		build $binutils program ${CROSS-}objdump
		build nasm program nasm
		build makefs program makefs
		build mtools program mformat
		build xorriso program xorriso
		build grub-common program grub-mkimage grub2-mkimage
		build grub-pc-bin file lib/grub/i386-pc/boot.img share/grub2/i386-pc/boot.img
		bochs bochs program bochs
		bochs gcc program gcc
		bochs bochsbios file share/bochs/BIOS-bochs-latest
		bochs vgabios file share/bochs/VGABIOS-lgpl-latest share/vgabios/vgabios.bin
		bochs bochs-sdl file lib/*/bochs/plugins/libbx_sdl2_gui.so lib*/bochs/plugins/libbx_sdl2_gui.so
		qemu qemu-system-x86 program qemu-system-i386
		qemu-window qemu-system-gui file lib/*/qemu/ui-gtk.so lib*/qemu/ui-gtk.so
		grade gcc program gcc
		grade libc6-dev file include/stdio.h
		results python3-chardet module chardet
		results python3-tabulate module tabulate
		count cloc program cloc
		report gnuplot-nox program gnuplot
		report ministat program ministat
		syslinux syslinux program syslinux
		syslinux syslinux-common file lib/syslinux/*/bios/mboot.c32 lib/syslinux/bios/mboot.c32 share/syslinux/mboot.c32
		peer cpio program cpio
		peer e2fsprogs program mke2fs
		peer dpkg program dpkg-deb
		git git program git
		course git program git
		course unifdef program unifdef
		class bubblewrap program bwrap
		class similarity-tester program sim_c
		class python3-dateutil module dateutil
		class tzdata file share/zoneinfo/UTC
		class python3-jinja2 module jinja2
		class python3-openpyxl module openpyxl
		debug $debugger program $debugger
		debug-window bochs-x file lib/*/bochs/plugins/libbx_x_gui.so lib*/bochs/plugins/libbx_x_gui.so
		editor clangd program clangd
		test python3-pytest module pytest
		test python3-pytest-xdist module xdist
		# BEGIN INSTRUCTOR
		budget cloc program cloc
		budget universal-ctags program ctags-universal
		budget unifdef program unifdef
		test cloc program cloc
		test universal-ctags program ctags-universal
		test $debugger program $debugger
		test git program git
		test unifdef program unifdef
		test bubblewrap program bwrap
		test similarity-tester program sim_c
		test python3-dateutil module dateutil
		test tzdata file share/zoneinfo/UTC
		test python3-jinja2 module jinja2
		test python3-openpyxl module openpyxl
		test ccache program ccache
		test clang-format program clang-format
		test clangd program clangd
		test gnuplot-nox program gnuplot
		test ministat program ministat
		test syslinux-common file lib/syslinux/*/bios/mboot.c32 lib/syslinux/bios/mboot.c32 share/syslinux/mboot.c32
		test dosfstools program fsck.fat
		test fdisk program sfdisk
		test e2fsprogs program mke2fs
		test dash program dash
		test libc6-dev file include/stdio.h
		test sleuthkit program fls
		test curl program curl
		test netcat-openbsd program nc
		test telnet program telnet
		test tcpdump program tcpdump
		test libxkbcommon0 file lib/*/libxkbcommon.so.0 lib*/libxkbcommon.so.0
		test xkb-data file share/X11/xkb/symbols/de
		test libx11-data file share/X11/locale/en_US.UTF-8/Compose
		# END INSTRUCTOR
		lint clang-format program clang-format
		lint cppcheck program cppcheck
		lint flake8 program flake8
		lint mypy program mypy
		lint shellcheck program shellcheck
	END
	# BEGIN INSTRUCTOR
	[ -n "$foreign" ] || echo 'test syslinux program syslinux'
	# Some tests compile kernel code as a 32-bit program of the host's, under sanitizers.
	[ "$(uname -m)" != x86_64 ] || echo 'test gcc-multilib file include/asm/errno.h'
	# END INSTRUCTOR
}

# has_module NAME: whether the Python that tools/metrix runs can import it.
has_module() {
	case $(readlink -f /usr/bin/python3) in
	*/python3.[0-9][0-9]) python=/usr/bin/python3 ;;
	*) python=python3 ;;
	esac
	# Starting Python takes longer than all the other checks together, so look where Debian puts modules first.
	for file in "/usr/lib/python3/dist-packages/$1/__init__.py" "/usr/lib/python3/dist-packages/$1.py"; do
		[ $python = /usr/bin/python3 ] && [ -e "$file" ] && return
	done
	$python -E -s -c "import $1" 2>/dev/null
}

# found KIND WHAT...
found() {
	kind=$1
	shift
	for what; do
		case $kind in
		program) command -v "$what" >/dev/null && return ;;
		module) has_module "$what" && return ;;
		file) for file in /usr/$what /usr/local/$what; do [ -e "$file" ] && return; done ;;
		esac
	done
	return 1
}

# missing GROUP...: prints a line of "PACKAGE WHAT" for each unmet need.
missing() {
	needs | while read -r group package kind what; do
		case " $* " in *" $group "*) ;; *) continue ;; esac
		# shellcheck disable=SC2086 # one word for each alternative
		found "$kind" $what || echo "$package ${what%% *}"
	done | awk '!seen[$1]++'
}

give_up() {
	echo "metrix: $1 This host lacks:"
	echo "$lacking" | awk '{ print "  " $2 " (Debian package " $1 ")" }'
	exit 1
}

# download PACKAGE OPTION...: gets it into a new folder and goes there, so call this in a subshell. It asks apt
# through a private state, which leaves apt as it was.
download() {
	folder=$(mktemp -d) && cd "$folder" || exit
	trap 'rm -rf "$folder"' EXIT
	mkdir -p lists/partial
	wanted=$1
	shift
	set -- -qq -o APT::Sandbox::User="$(id -un)" -o Dir::State="$folder" -o Dir::State::status=/dev/null \
		-o Dir::Cache="$folder" "$@"
	apt-get "$@" update
	apt-get "$@" download "$wanted"
}

# Debian builds GRUB's BIOS modules only for x86 hosts, yet every host's grub-mkimage can use them. So this takes
# them out of the amd64 package, from the host's own sources.
unpack_grub() (
	if ! download grub-pc-bin -o APT::Architecture=amd64 -o APT::Architectures=amd64 ||
		! dpkg-deb -x grub-pc-bin_*.deb files; then
		echo "metrix: apt's sources gave no grub-pc-bin for amd64; see docs/setup.md"
		exit 1
	fi
	$sudo install -D -m 644 -t /usr/local/lib/grub/i386-pc files/usr/lib/grub/i386-pc/*.* \
		files/usr/share/doc/grub-pc-bin/copyright
)

# BEGIN INSTRUCTOR
# Debian 13 has no similarity-tester. Debian 12's needs only libc, and comes from the host's own mirror.
unpack_similarity_tester() (
	# shellcheck disable=SC2016 # apt expands this
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
	sources=$(mktemp --suffix=.list) || exit
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" >"$sources"
	download similarity-tester -o Dir::Etc::SourceList="$sources" -o Dir::Etc::SourceParts=-
	rm "$sources"
	dpkg-deb -x similarity-tester_*.deb files && $sudo install -D -t /usr/local/bin files/usr/bin/sim_c
)
# END INSTRUCTOR

install_packages() {
	# One dead source fails the update, but the packages may well come from another.
	$sudo apt-get -qq update
	# BEGIN INSTRUCTOR
	case $packages in *similarity-tester*)
		if ! apt-cache show similarity-tester >/dev/null 2>&1; then
			unpack_similarity_tester
			packages=$(echo "$packages" | sed 's/similarity-tester//')
		fi
		;;
	esac
	# END INSTRUCTOR
	# Without --no-remove, a cross compiler would silently replace gcc-multilib, and the other way round.
	# shellcheck disable=SC2086 # one word for each package
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends --no-remove install $packages
}

install_groups() {
	lacking=$(missing "$@")
	[ -n "$lacking" ] || return 0
	if [ -n "${CROSS-}" ] && echo "$lacking" | grep -q -e '^gcc .*.gcc$' -e '^binutils '; then
		echo "metrix: CROSS is \"$CROSS\", but the PATH lacks ${CROSS}gcc or ${CROSS}objdump."
		exit 1
	fi
	command -v apt-get >/dev/null || give_up "Only Debian and Ubuntu packages are installed for you."
	sudo=
	if [ "$(id -u)" != 0 ]; then
		command -v sudo >/dev/null || give_up "Installing needs root, and there is no sudo."
		sudo=sudo
	fi
	packages=$(echo "$lacking" | cut -d ' ' -f 1 | paste -s -d ' ' -)
	echo "metrix: installing $packages${sudo:+ (through sudo)}"
	if [ -n "$foreign" ] && echo "$lacking" | grep -q '^grub-pc-bin '; then
		unpack_grub
		packages=$(echo "$lacking" | cut -d ' ' -f 1 | grep -vx grub-pc-bin | paste -s -d ' ' -)
	fi
	[ -z "$packages" ] || install_packages
	lacking=$(missing "$@")
	[ -z "$lacking" ] || give_up "The installation did not succeed."
}

doctor() {
	status=0
	for group in build bochs grade debug qemu report count test lint; do
		lacking=$(missing $group)
		if [ -z "$lacking" ]; then
			echo "ok       $group"
		else
			echo "$lacking" | awk -v group=$group '{ print "MISSING  " group ": " $2 " (Debian package " $1 ")" }'
			status=1
		fi
	done
	[ $status = 0 ] || echo "On Debian and Ubuntu, make run, make test and make lint install what they need."
	return $status
}

case ${1-} in
install) shift && install_groups "$@" >&2 </dev/null ;;
doctor) doctor ;;
*) echo "usage: packages.sh install GROUP... | doctor" >&2 && exit 2 ;;
esac
