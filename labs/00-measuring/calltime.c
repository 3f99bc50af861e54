/* calltime CALL COUNT: your benchmark. README.md says what it must do. */
#include <err.h>

int main(void)
{
	errx(1, "not written yet");
}
