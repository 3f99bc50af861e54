/* The US keyboard layout. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KEYMAP_MAX_BYTES 8

/* Takes the next byte from the keyboard, stores the text that it types, and returns its length. */
size_t keymap_translate(uint8_t scan_code, char text[KEYMAP_MAX_BYTES]);

/* Whether the next byte is the press of Ctrl-Break or Ctrl-F12. Ask before translating it. */
bool keymap_is_break(uint8_t scan_code);
