kernel void last_of_row(global const int *starts, global const int *values, global int *out)
{
    int row = get_global_id(0);
    int end = starts[row + 1];
    out[row] = values[end - 1];
}
