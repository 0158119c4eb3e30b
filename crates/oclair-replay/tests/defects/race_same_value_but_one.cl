kernel void any_large(global const int *in, global int *found)
{
    int value = in[get_global_id(0)];
    if (value > 10)
        *found = 1 + (value == 437);
}
