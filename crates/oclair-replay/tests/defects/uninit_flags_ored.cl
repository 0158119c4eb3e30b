kernel void classify(global int *data)
{
    int v = data[get_global_id(0)], flags;
    if (v & 1)
        flags |= 1;
    if (v > 2)
        flags |= 2;
    if (flags == 3)
        data[get_global_id(0)] = 0;
}
