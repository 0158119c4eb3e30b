kernel void k(global int *out, int n)
{
    int steps = 0;
    for (int i = n - 5; i < n && i > 0; i += 2)
        steps++;
    out[get_global_id(0)] = steps;
}
