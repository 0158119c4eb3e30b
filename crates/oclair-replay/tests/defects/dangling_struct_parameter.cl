typedef struct { int low, high; } Range;

int *upper(Range range)
{
    int *high = &range.high;
    return high;
}

kernel void test(global int *out)
{
    Range range = { 1, 2 };
    out[get_global_id(0)] = *upper(range);
}
