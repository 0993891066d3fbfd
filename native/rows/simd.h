#pragma once

#include "kpa/simd.h"
