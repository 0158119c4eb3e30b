kernel void k(global const int *in, global int *out)
{
    int i = get_global_id(0);
    out[i] = mad24((int2)(-8388608, in[i] + 8388604), (int2)(1), (int2)(0)).y;
}
