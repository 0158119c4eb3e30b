// Pointers, images, samplers, events, `half` and overloads.
const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t linear = CLK_FILTER_LINEAR;
typedef write_only image2d_t Target;

__attribute__((overloadable)) int size(int x) { return 4; }
__attribute__((overloadable)) long size(double x) { return 8; }
__attribute__((overloadable)) char size(global const int *p) { return 1; }
__attribute__((overloadable)) short size(local int *p) { return 2; }
float4 fetch(image2d_t image, sampler_t sampler) { return read_imagef(image, sampler, (int2)0); }

kernel void pointers(global int *g, local int *l, global const half *h, read_only image2d_t from, Target to, sampler_t given)
{
    _Static_assert(sizeof size((char)1) == 4 && sizeof size(1.0f) == 8 && sizeof size(g) == 1 && sizeof size(l) == 2, "");
    global void *any = g;
    global const int *readable = g[0] ? g : any + 4;
    global int *null = NULL, *zero = 0, *made = (global int *)(size_t)g;
    bool set = g;
    g[0] = 1[g] + *(2 + g) + (readable - g) + (g < made) + (null == 0) + (any != g) + (char)(uintptr_t)l + set;
    g += 2;
    *g++ = *--l + vload_half(0, h + 1) + size(g);
    const sampler_t own = CLK_FILTER_NEAREST;
    write_imagef(to, (int2)0, fetch(from, nearest) + fetch(from, linear) + fetch(from, given) + fetch(from, own));
    event_t events[2] = {0, async_work_group_copy(l, g, 4, 0)};
    events[0] = events[1];
    wait_group_events(1, events);
    printf("%d %f %s %v2hd\n", (char)1, 1.0f, "text", (short2)1);
}

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
half twice(half x) { return x * 2 + 0.5h; }
kernel void halves(global half *out, global half4 *vectors) { out[0] = twice(out[1]) + (vectors[0] * 2.0h).x; }
