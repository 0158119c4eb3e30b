int sum(const int *p, int n)
{
    int all = 0;
    for (int k = 0; k < n; k++)
        all += p[k];
    return all;
}

kernel void rows(global int *out)
{
    int m[2][3] = {{1, 2, 3}, {4, 5, 6}};
    out[get_global_id(0)] = sum(m[0], 4);
}
