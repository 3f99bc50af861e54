/* Signals, traps, and the shell's exit. */
#pragma once

#include <stdbool.h>

/* Traps are numbered as signals are; number 0 is the shell's exit. */
enum { TRAP_EXIT = 0, TRAP_COUNT = 32 };

void signals_update(void);
int signals_pending(void);
bool signals_interrupt_was_typed(void);
bool signals_take_interrupt(void);
void signals_check_interrupt(void);
void signals_run_traps(void);
bool signals_have_traps(void);
void signals_sleep_unless(bool (*done)(void *), void *argument);

void signals_hold(void);
void signals_release(void);
void signals_enter_subshell(bool unstoppable, bool uninterruptible);
void signals_prepare_for_exec(void);
void signals_after_failed_exec(void);

const char *trap_get(int number);
void trap_set(int number, const char *action);
int status_before_trap(void);

__attribute__((noreturn)) void shell_exit(int status);
