#pragma once
#include "real.h"

typedef struct {
    char tag;
    real3 position;
    struct Spin { short type; long turns; } spin;
    int history[3];
} Particle;

union Bits { uint whole; uchar bytes[4]; };

typedef struct __attribute__((packed)) { uchar flag; uint value; } Packed;
