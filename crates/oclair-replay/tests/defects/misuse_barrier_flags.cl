kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    barrier(8);
    out[i] = in[i];
}
