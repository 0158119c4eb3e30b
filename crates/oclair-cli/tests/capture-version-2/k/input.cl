#include "scale.h"
global int start;
kernel void prepare(global int *whole) { start = 1; whole[32] = 2; }
kernel void k(global int *whole, global int *part, global int *fresh, global int *none, local int *slot,
              float2 f, read_only image2d_t image, sampler_t sampler) {
    *slot = start + *part + read_imagei(image, sampler, (int2)(9, 1)).y + f.y + !none;
    whole[SCALE * *slot + get_global_id(1)] = 0;
    if (whole[0]) *fresh = 1;
}
