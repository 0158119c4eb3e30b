kernel void weigh(global int *data)
{
    size_t i = get_global_id(0);
    switch (data[i]) {
    case 0: data[i] = 5; break;
    case 1: data[i] = 7; break;
    default: __builtin_unreachable();
    }
}
