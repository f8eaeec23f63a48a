// Plain rows of each quantized type times many activation rows, with sdot.
#define TIER dotprod
#include "arm/panels_template.h"
