kernel void compact(global const int *in, global int *count, global int *out)
{
    int value = in[get_global_id(0)];
    if (value % 3 == 0) {
        int slot = atomic_inc(count);
        out[slot] = value;
    }
}
