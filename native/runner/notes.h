// What crosslane has read from the finished program, and appended to its file. Each note is a line
// that starts with its kind. The file ends with their length, as 16 hexadecimal digits, and a mark.
#pragma once

// The text after `kind` in the next such note, or NULL. `previous` is NULL or an earlier result.
const char *xl_next_note(const char *kind, const char *previous);
