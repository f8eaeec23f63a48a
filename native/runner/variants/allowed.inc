// Has no code, and is compiled with a variant's flags. It keeps what each feature's macro is there.
#define TEXT(value) #value
#define FEATURE(name, macro, ...) TEXT(macro),
const char *const NAME[] = {
#include FEATURES
};
