kernel void compact(global const int *in, global int *count, global int *out)
{
    int value = in[get_global_id(0)];
    if (value % 3 == 0) {
        atomic_inc(count);
        int slot = *count - 1;
        out[slot] = value;
    }
}
