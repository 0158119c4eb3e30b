typedef struct { short low, high; int count; } Range;

kernel void ranges(global Range *all)
{
    int i = get_global_id(0);
    if (i % 2)
        all[i / 2].high = 9;
    else
        all[i / 2] = (Range){1, 0, 2};
}
