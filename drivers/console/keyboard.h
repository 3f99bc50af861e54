/* The PS/2 or AT keyboard. */
#pragma once

struct tty;

/* Sends what is typed to `tty`, if there is a keyboard controller. */
void keyboard_init(struct tty *tty);
