kernel void mean(global int *data)
{
    int count = 2;
    data[get_global_id(0)] = 10 / count;
}
