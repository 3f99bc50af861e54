/*
 * Loaded into an emulator, on the host, when it has a window. Left to itself, either emulator exits at once
 * when that is closed, which pulls the plug. Here the request goes no further than a file named "closed",
 * which tells the launcher to have the guest halt. The emulator's own ways to quit do the same.
 *
 * It is built without the host's headers, which may not be installed.
 */
int creat(const char *path, unsigned mode);
int close(int descriptor);
int strcmp(const char *one, const char *other);
void *dlopen(const char *name, int flags);
void *dlsym(void *library, const char *name);

#define RTLD_LAZY 1
#define ORIGINAL(library, function) ((__typeof__(&function))dlsym(dlopen(library, RTLD_LAZY), #function))

static int tell_launcher(void)
{
	close(creat("closed", 0600));
	return 1; /* to GTK: the event has been dealt with */
}

/* Bochs draws with SDL. Its Reset and Power buttons are the last two in the toolbar. */

#define SDL "libSDL2-2.0.so.0"
#define SDL_QUIT 0x100
#define SDL_WINDOWEVENT 0x200
#define SDL_MOUSEBUTTONDOWN 0x401
#define SDL_WINDOWEVENT_CLOSE 14
#define BUTTON_SIZE 32

struct event {
	unsigned type, time, window;
	unsigned char window_event, unused[7];
	int x, y;
};

void *SDL_GetWindowFromID(unsigned number);
void SDL_GetWindowSize(void *window, int *width, int *height);

static int asks_to_quit(const struct event *event)
{
	int width, height;

	if (event->type == SDL_WINDOWEVENT)
		return event->window_event == SDL_WINDOWEVENT_CLOSE;
	if (event->type != SDL_MOUSEBUTTONDOWN)
		return event->type == SDL_QUIT;
	ORIGINAL(SDL, SDL_GetWindowSize)(ORIGINAL(SDL, SDL_GetWindowFromID)(event->window), &width, &height);
	return event->y < BUTTON_SIZE && event->x >= width - 2 * BUTTON_SIZE;
}

int SDL_PollEvent(struct event *event)
{
	static int (*poll_event)(struct event *);

	if (!poll_event)
		poll_event = ORIGINAL(SDL, SDL_PollEvent);
	while (poll_event(event)) {
		if (!event || !asks_to_quit(event))
			return 1;
		tell_launcher();
	}
	return 0;
}

/* QEMU draws with GTK. Our handler takes the place of its own for the window, and for Quit in the menu. */

static void *quit_item;

void gtk_menu_item_set_accel_path(void *item, const char *path)
{
	if (path && strcmp(path, "<QEMU>/Machine/Quit") == 0)
		quit_item = item;
	ORIGINAL("libgtk-3.so.0", gtk_menu_item_set_accel_path)(item, path);
}

unsigned long g_signal_connect_data(void *widget, const char *signal, int (*handler)(void), void *data,
                                    void *destroy, int flags)
{
	if (strcmp(signal, "delete-event") == 0 || (widget == quit_item && strcmp(signal, "activate") == 0))
		handler = tell_launcher;
	return ORIGINAL("libgobject-2.0.so.0", g_signal_connect_data)(widget, signal, handler, data, destroy,
	                                                              flags);
}
