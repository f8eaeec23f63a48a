// Checks on a request. Nothing in it is used before they pass.
#pragma once

#include "protocol.h"

// Each returns what is wrong, or NULL.
const char *xl_check_request(const xl_request *request);
const char *xl_check_tensors(const xl_request *request, const xl_tensor_spec *tensors);
