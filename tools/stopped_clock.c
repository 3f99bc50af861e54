/*
 * Loaded into Bochs, on the host, for runs that must repeat exactly. Even with `clock: sync=none`, Bochs
 * keeps timers by the host's clock, for the lights of its status bar. With that clock stopped, the host's
 * speed has no way to reach the guest.
 */
struct timeval {
	long seconds, microseconds;
};

int gettimeofday(struct timeval *now, void *zone)
{
	(void)zone;
	*now = (struct timeval){ 1000000000, 0 };
	return 0;
}
