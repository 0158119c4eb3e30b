kernel void cube(global int *out)
{
    int c[2][2][2] = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    out[4 * z + 2 * y + x] = c[0][y + z][x];
}
