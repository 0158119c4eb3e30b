kernel void last(global int *data)
{
    int n = 2, found = 0;
    for (int k = 0; k < n; k++)
        found = k;
    data[get_global_id(0)] = found;
}
