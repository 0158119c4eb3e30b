kernel void either(global const int *large, global const int *small, global int *out)
{
    int i = get_global_id(0);
    global const int *from[2] = {large, small};
    out[i] = from[i % 2][i / 2];
}
