/* Checks that abort the program, unless NDEBUG is defined. */
#pragma once

_Noreturn void __assertion_failed(const char *condition, const char *file, int line, const char *function);

#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) \
	((condition) ? (void)0 : __assertion_failed(#condition, __FILE__, __LINE__, __func__))
#endif

#define static_assert _Static_assert
