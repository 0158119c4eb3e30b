kernel void ratio(global const int *in, global int *out)
{
    int i = get_global_id(0);
    int3 v = vload4(i, in).xyz;
    out[i] = 100 / v.z;
}
