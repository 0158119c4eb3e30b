#include "include/records.h"
#include <scale.h>
#include "include/records.h"
/*
#include "include/vendor.h"
*/
#ifdef __ENDIAN_LITTLE__
#ifdef ONLY_AT_RUN_TIME
#include "include/vendor.h"
#else
#define BONUS 0
#endif
#endif

kernel void step(global Particle *particles, Particle push) {
    global Particle *p = &particles[get_global_id(0)];
    p->tag += push.tag;
    p->position += push.position * SCALE;
    p->spin.type = push.spin.type + BONUS;
    p->history[2] = __LINE__;
}

kernel void overlap(global union Bits *bits, global Packed *packed) {
    packed->value = bits->whole + packed->flag;
}

kernel void halves(const global half *in, global float4 *out, uchar3 fn, long self, const global void *launch) {
    *out = (float4)(vload_half(0, in), fn.z, self, *(const global short *)launch);
}
