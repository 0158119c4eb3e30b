kernel void inverse(global int *data)
{
    int v = data[get_global_id(0)];
    data[get_global_id(0)] = v != 0 ? 12 / v : 0;
}
