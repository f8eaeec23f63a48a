// Plain rows of each quantized type times many activation rows, with smmla.
#define TIER i8mm
#include "arm/panels_template.h"
