// What is generated from a functions file. The generated source starts with a copy of this.
#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    void *address;
    void (*call)(void *entry, void *const *tensors); // calls `entry` with this prototype
} xl_callee;

typedef struct {
    const char *entry; // the path that a request names it by
    xl_callee own, reference;
    const char *json;
} xl_variant;

extern const xl_variant xl_variants[]; // ends with a null entry
void xl_set_up(void);

#ifdef __cplusplus
}
#endif
