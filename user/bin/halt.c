/* halt: ends every process, leaves the disks clean, and stops the machine. */
#include <util/command.h>
#include <util/shutdown.h>

const char usage_text[] = "halt [-fp]\n"
                          "  -f  do not wait for processes to end\n"
                          "  -p  switch off, where that is possible";

int main(int argc, char **argv)
{
	shutdown_main(argc, argv, INIT_HALT);
}
