// What is generated from a functions file. The generated source starts with a copy of this.
#ifdef __cplusplus
extern "C" {
#endif

// Zeros between guards, for one call. An input is read-only while the function runs.
typedef void *xl_allocator(const char *name, size_t size, size_t alignment, int is_input);

typedef struct {
    void *address;                             // NULL for the entry of a table
    void (*call)(void *entry, void **tensors); // calls `entry` with this prototype
    void (*fill_table)(void);
    void *(*read_table)(void);
} xl_callee;

typedef struct {
    const char *entry; // the path that a request names it by
    xl_callee own, reference;
    const char *json;
    void (*prepare)(void **tensors, xl_allocator *allocate);
    void (*conclude)(void **tensors);
    size_t function; // the same for the variants of one
} xl_variant;

extern const xl_variant *const xl_variants[]; // ends with NULL
void xl_set_up(void);

#ifdef __cplusplus
}
#endif
