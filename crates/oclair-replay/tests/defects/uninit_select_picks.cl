kernel void choose(global int *data)
{
    int v = data[get_global_id(0)], half_of;
    if (v % 2 == 0)
        half_of = v / 2;
    data[get_global_id(0)] = select(v, half_of, v > 2);
}
