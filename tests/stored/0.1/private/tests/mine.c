#include "labs/support/lab.h"

CASE(store, "makes a link")
{
	must(symlink(argument(1), argument(0)));
}

CASE(show, "tells the host where a link points")
{
	char target[LONGEST_PATH];
	int length = must(readlink(argument(0), target, sizeof target));

	observe("target", "%.*s", length, target);
}
