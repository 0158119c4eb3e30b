kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    out[i] = sub_group_broadcast(in[i], 3 - i);
}
