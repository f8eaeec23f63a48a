// Formats that take their magnitudes from a grid: iq2_xxs, iq2_xs and iq3_xxs.
#include "generic.h"
#include "tables.h"

// The tables hold words whose lowest byte is the first element.
enum { FLIP = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 7 : 0 };

// Eight consecutive elements: element j is d * (scale + 0.5) * unit * magnitude j * sign j.
typedef struct {
    const uint8_t *magnitudes[2]; // four each
    const int8_t *signs;
    int scale;
} octet;

// Octet `part` (0-3) of the 32 elements of `group` (0-7).
typedef octet octet_fn(const void *block, int group, int part);

static inline octet make_octet(const void *first, const void *second, uint32_t sign_code,
                               uint32_t scale) {
    return (octet){{first, second}, (const int8_t *)&cl_sign_bytes[sign_code & 127], scale & 15};
}

static inline uint32_t word(const uint16_t halves[2]) {
    return halves[0] | (uint32_t)halves[1] << 16;
}

CL_INLINE octet iq2_xxs_octet(const void *block, int group, int part) {
    const cl_block_iq2_xxs *w = block;
    const uint8_t *entry = (const uint8_t *)&cl_iq2_xxs_grid[w->groups[group].grid[part]];
    const uint32_t bits = word(w->groups[group].signs_and_scale);
    return make_octet(entry + (FLIP & 4), entry + (~FLIP & 4), bits >> 7 * part, bits >> 28);
}

CL_INLINE octet iq2_xs_octet(const void *block, int group, int part) {
    const cl_block_iq2_xs *w = block;
    const uint32_t bits = w->qs[4 * group + part];
    const uint8_t *entry = (const uint8_t *)&cl_iq2_xs_grid[bits & 511];
    return make_octet(entry + (FLIP & 4), entry + (~FLIP & 4), bits >> 9,
                      w->scales[group] >> 4 * (part / 2));
}

CL_INLINE octet iq3_xxs_octet(const void *block, int group, int part) {
    const cl_block_iq3_xxs *w = block;
    const uint8_t *indexes = w->grid + 8 * group + 2 * part;
    const uint32_t bits = word(w->signs_and_scale[group]);
    return make_octet(&cl_iq3_xxs_grid[indexes[0]], &cl_iq3_xxs_grid[indexes[1]], bits >> 7 * part,
                      bits >> 28);
}

static inline int element(const octet *codes, int j) {
    return codes->magnitudes[j / 4][(j ^ FLIP) % 4] * codes->signs[j ^ FLIP];
}

// All three blocks start with their d.
CL_INLINE void dequantize(const char *block, size_t block_bytes, octet_fn *read, float unit,
                          float *values, int64_t n) {
    for (; n > 0; n -= CL_SUPER_BLOCK, block += block_bytes) {
        const float d = cl_half_to_float(*(const cl_half *)block);
        for (int i = 0; i < CL_SUPER_BLOCK / 8; i++, values += 8) {
            const octet codes = read(block, i / 4, i % 4);
            const float scale = d * (0.5f + (float)codes.scale) * unit;
            CL_UNROLL
            for (int j = 0; j < 8; j++)
                values[j] = scale * (float)element(&codes, j);
        }
    }
}

// Doubling (scale + 0.5) keeps the sums in integers; the result is halved to make up for it.
CL_INLINE float dot(const char *block, size_t block_bytes, octet_fn *read, float unit,
                    const cl_block_q8_K *a, int64_t n) {
    float total = 0.0f;
    for (; n > 0; n -= CL_SUPER_BLOCK, block += block_bytes, a++) {
        const int8_t *q = a->qs;
        int32_t sum = 0;
        for (int group = 0; group < 8; group++) {
            CL_UNROLL
            for (int part = 0; part < 4; part++, q += 8) {
                const octet codes = read(block, group, part);
                int32_t products = 0;
                CL_UNROLL
                for (int j = 0; j < 8; j++)
                    products += element(&codes, j) * q[j];
                sum += (2 * codes.scale + 1) * products;
            }
        }
        total = cl_add_super_block(total, *(const cl_half *)block, sum, a);
    }
    return total * (unit / 2) + 0.0f;
}

void cl_dequantize_iq2_xxs_generic(const void *blocks, float *values, int64_t n) {
    dequantize(blocks, sizeof(cl_block_iq2_xxs), iq2_xxs_octet, 0.25f, values, n);
}

float cl_dot_iq2_xxs_generic(const void *weights, const void *activations, int64_t n) {
    return dot(weights, sizeof(cl_block_iq2_xxs), iq2_xxs_octet, 0.25f, activations, n);
}

void cl_dequantize_iq2_xs_generic(const void *blocks, float *values, int64_t n) {
    dequantize(blocks, sizeof(cl_block_iq2_xs), iq2_xs_octet, 0.25f, values, n);
}

float cl_dot_iq2_xs_generic(const void *weights, const void *activations, int64_t n) {
    return dot(weights, sizeof(cl_block_iq2_xs), iq2_xs_octet, 0.25f, activations, n);
}

void cl_dequantize_iq3_xxs_generic(const void *blocks, float *values, int64_t n) {
    dequantize(blocks, sizeof(cl_block_iq3_xxs), iq3_xxs_octet, 0.5f, values, n);
}

float cl_dot_iq3_xxs_generic(const void *weights, const void *activations, int64_t n) {
    return dot(weights, sizeof(cl_block_iq3_xxs), iq3_xxs_octet, 0.5f, activations, n);
}
