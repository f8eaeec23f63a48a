#define TIER avx2
#define PANEL_BITS 256
#include "form_products_template.h"
