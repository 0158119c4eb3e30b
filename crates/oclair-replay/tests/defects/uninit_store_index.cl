kernel void scatter(global const int *in, global int *out)
{
    int i = get_global_id(0), slot;
    if (in[i] > 4)
        slot = 7 - i;
    out[slot] = in[i];
}
