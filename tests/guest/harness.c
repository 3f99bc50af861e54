/* Cases that must fail. The pytest drivers run them to show that the harness notices, and says why. */
#include "support/harness.h"

CASE(wrong_value, "two and two are five")
{
	expect_equal(2 + 2, 5);
}

CASE(wrong_error, "a missing file is forbidden")
{
	expect_error(open("missing", O_RDONLY), EACCES);
}

CASE(wrong_in_grandchild, "a failure counts in any process, even one that nobody waits for")
{
	spawn(child) {
		spawn(grandchild)
			expect_text("wrong", "right");
	}
	idle();
}

CASE(wrong_early_exit, "leaving half-way is not passing")
{
	_exit(0);
}

CASE(wrong_crash, "a crash is not passing")
{
	raise(SIGSEGV);
}

CASE(wrong_leak, "what a case leaves behind in the kernel is noticed", .needs = METRIX | ROOT)
{
	must(setpgid(start_idler(), 0));
}
