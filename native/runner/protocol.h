// The protocol between crosslane and its runner. Python reads this file through cffi.
//
// The runner first writes a response whose payload describes it, in JSON. Then each request is an
// xl_request, its xl_tensor_specs, and the rows of each XL_INPUT tensor, and with XL_PRESET of each
// output. Each response is an xl_response and, if the status is XL_DONE, the rows of each output.
// Rows travel in order and with no gaps, whatever their strides.
//
// The wire has the guest's byte order, which the first magic number shows. The host converts.
//
// Bundles carry runners of every version, and all of them answer with this xl_response.
#pragma once

#include <stdint.h>

enum {
    XL_MAGIC = 0x4e414c58,
    XL_VERSION = 3,
    XL_DIMENSIONS = 4,
    XL_NAME_BYTES = 24,
    XL_TEXT_BYTES = 400,
    XL_MAX_TENSORS = 40,
    XL_MAX_PARAMETERS = 32,
    XL_MAX_SLOTS = 1024,
    XL_MAX_THREADS = 64,
    XL_MAX_SLACK = 65536,
    XL_MAX_BYTES = 0x40000000 // of all the tensors of one request
};

enum { XL_INPUT, XL_RESIDENT, XL_OUTPUT };

// Which end of each buffer touches its guard page.
enum { XL_GUARD_END, XL_GUARD_START };

// Use the portable tier; leave out the checks that would show in a timing or a trace; empty the
// CPU's caches before the measured part; start the outputs with what the request holds.
enum { XL_PORTABLE = 1, XL_BARE = 2, XL_COLD = 4, XL_PRESET = 8 };
// Let one thread run at a time, from the first up or from the last down. Fill with zeros, and not
// with poison: the outputs, the subject's work buffer, and other scratch memory.
enum {
    XL_RISING = 16,
    XL_FALLING = 32,
    XL_ZERO_OUTPUTS = 64,
    XL_ZERO_WORK = 128,
    XL_ZERO_SCRATCH = 256
};

// Compute a recorded graph with another rounding mode.
enum { XL_UPWARD = 512, XL_DOWNWARD = 1024 };

enum {
    XL_DONE,
    XL_UNSUPPORTED,
    XL_REFUSED,
    XL_BAD_READ,
    XL_BAD_WRITE,
    XL_SIGNAL,
    XL_TIMEOUT,
    XL_CLOBBERED,    // `kernel` changed the registers in `text`
    XL_FLOAT_MODE,   // `kernel` changed the modes in `text`
    XL_STATIC_WRITE, // to the variable in `text`
    XL_UNKNOWN,      // the adapter has no code for this call, which is no verdict on the subject
    // From the checks that the compiler adds to the subject. `text` says what happened.
    XL_STACK_OVERRUN,
    XL_BAD_ADDRESS,
    XL_UNDEFINED,
    XL_BROKEN_ABI, // in the way that `text` says
    XL_BY_LUCK,    // `kernel` ran an instruction whose result under QEMU says nothing of a real CPU
    XL_SHARED_WORK, // two threads wrote the same byte of the work buffer, with no barrier between
    XL_NO_STAND_IN, // for the code that `text` names, so nothing is known of the call
    XL_WRONG_CHOICE // of a variant for this CPU, as `text` says
};

typedef struct {
    char name[XL_NAME_BYTES];
    char type[XL_NAME_BYTES];
    uint32_t role;
    uint32_t slot; // if not 0, an input stays in this slot, where XL_RESIDENT finds it
    uint32_t shape[XL_DIMENSIONS];   // the elements in a row, then three counts of rows
    uint32_t strides[XL_DIMENSIONS]; // in bytes; the first is 0 if a row lies in one piece
    uint32_t row_bytes;
    uint32_t slack; // bytes between the buffer and its guard page
} xl_tensor_spec;

typedef struct {
    uint32_t magic;
    uint32_t version;
    char op[XL_NAME_BYTES];
    char path[XL_NAME_BYTES]; // a variant of the operation, such as "two-rows"
    uint32_t tensor_count;    // the inputs come first, then the outputs
    uint32_t placement;
    uint32_t scratch_slack;
    uint32_t threads;
    uint32_t options;
    uint32_t repeat;
    uint32_t cpu_milliseconds;
    uint32_t wall_milliseconds;
    double parameters[XL_MAX_PARAMETERS];
    // Each is repeated as often as it fits.
    uint64_t unset;   // in stacks, heap blocks and vector registers
    uint64_t junk;    // in what else the caller may leave as it likes
    uint64_t padding; // around the inputs
} xl_request;

typedef struct {
    uint32_t magic;
    uint32_t version;
    uint32_t status;
    uint32_t signal;
    uint32_t restarted; // resident tensors are gone
    uint32_t payload_bytes;
    uint64_t nanoseconds;  // of all the repeats, without set-up
    uint64_t entry;        // the kernel's address, if the adapter knows it
    uint64_t fault_pc;     // the instruction that faulted
    int64_t fault_offset;  // from the start of the buffer
    uint64_t fault_extent; // the size of that buffer
    char fault_buffer[XL_NAME_BYTES];
    char activation[XL_NAME_BYTES];  // the type that the product converts f32 activations to
    char accumulator[XL_NAME_BYTES]; // only from version 1: the host probes for it
    char layout[XL_NAME_BYTES];      // of repacked weights
    char kernel[64];                 // the kernel's symbol, if the adapter knows it
    char text[XL_TEXT_BYTES];        // a reason, or what the subject last printed
} xl_response;
