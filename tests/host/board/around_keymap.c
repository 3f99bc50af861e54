/* The rest of the console, as the keymap and the screen see it. */
#include "drivers/console/internal.h"

struct tty console_tty;
const char *keyboard_kind;
void (*on_text)(const char *text, size_t length);
void (*on_action)(const char *name);

void console_from_keyboard(const char *text, size_t length)
{
	on_text(text, length);
}

void processes_dump(void)
{
	on_action("dump");
}

void tty_request_shutdown(struct tty *tty, bool restart)
{
	(void)tty;
	on_action(restart ? "reboot" : "halt");
}
