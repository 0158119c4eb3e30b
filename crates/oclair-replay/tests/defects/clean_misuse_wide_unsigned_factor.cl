kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    uint hash = in[i] * 2654435761u;
    out[i] = mul24(3u, hash >> 8);
}
