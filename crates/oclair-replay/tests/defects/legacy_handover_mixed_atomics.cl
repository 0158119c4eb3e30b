kernel void pass_on(global int *data, global int *ready, global int *out)
{
    if (get_global_id(0) == 0) {
        *data = 42;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(ready, 1);
    } else {
        while (!atomic_load((global atomic_int *)ready)) {}
        *out = *data;
    }
}
