typedef uchar Room[16] __attribute__((aligned(16)));

kernel void test(global int *out, local float *scratch)
{
    int i = get_global_id(0);
    local uchar pool[32] __attribute__((aligned(8)));
    Room room;
    union { uchar bytes[8]; long wide; } both;
    uchar spare[16];
    int values[4] = { 1, 2, 3, 4 };
    long *rounded = (long *)(((size_t)spare + 7) & ~(size_t)7);
    ((local long *)pool)[i] = 1;
    *(int4 *)room = vload4(0, values);
    *(long *)both.bytes = 20;
    *rounded = 300;
    ((local float4 *)scratch)[i] = 0;
    out[i] = ((local long *)pool)[i] + ((int *)room)[i] + both.wide + *rounded;
}
