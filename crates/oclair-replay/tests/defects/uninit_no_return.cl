int sign_of(int v)
{
    if (v > 2)
        return 1;
    if (v < 2)
        return -1;
}

kernel void signs(global int *data)
{
    int v = data[get_global_id(0)], s = sign_of(v);
    data[get_global_id(0)] = s;
}
