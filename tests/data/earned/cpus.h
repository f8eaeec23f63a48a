// Variants that QEMU or a gentle caller would let pass, and right ones beside them.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef void adder(uint8_t *y, const uint8_t *a, const uint8_t *b, size_t n);
adder add_c, add_switched_off, add_scalar, add_through_helper, add_only_when_long,
    add_only_when_aligned, add_narrow, add_by_lesser, add_without_extension, add_vl_is_maximum,
    add_minds_short_load, add_trusts_whole_load;

typedef uint32_t counter(const uint8_t *x, int n);
counter last_c, last_extends, last_upper_half, last_misaligns_stack, last_moves_stack_only,
    last_unset_register, last_unset_vector, last_without_emms, least_c, least_trusts_tail;

typedef uint32_t flipper(uint32_t x);
flipper flip_c, flip_right, flip_badly_extended, flip_over_caller, flip_below_stack,
    flip_in_red_zone;

typedef void mapper(float *y, const float *x, size_t n);
mapper inverse_c, inverse_rough, inverse_refined, root_c, root_rough, root_refined, power_c,
    power_rough;

adder average_c, average_sets_vxrm, average_keeps_vxrm;

typedef float summer(const float *x, size_t n);
summer sum_c, sum_ordered, sum_unordered, sum_masked_and_widened, first_c, first_boxed,
    first_unboxed;
