/* reboot: ends every process, leaves the disks clean, and starts the machine again. */
#include <util/command.h>
#include <util/shutdown.h>

const char usage_text[] = "reboot [-f]\n"
                          "  -f  do not wait for processes to end";

int main(int argc, char **argv)
{
	shutdown_main(argc, argv, INIT_REBOOT);
}
