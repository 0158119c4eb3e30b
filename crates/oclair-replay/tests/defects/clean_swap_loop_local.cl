kernel void sums(global const float *in, global float *out)
{
    volatile local float sum;
    if (get_local_id(0) == 0)
        sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    union { uint bits; float value; } now, expected, next;
    now.value = sum;
    do {
        expected.value = now.value;
        next.value = expected.value + in[get_global_id(0)];
        now.bits = atomic_cmpxchg((volatile local uint *)&sum, expected.bits, next.bits);
    } while (now.bits != expected.bits);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_group_id(0)] = sum;
}
