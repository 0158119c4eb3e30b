bool root(float x, float *result)
{
    if (x < 0)
        return false;
    *result = sqrt(x);
    return true;
}

kernel void roots(global float *data)
{
    float r;
    bool ok = root(data[get_global_id(0)], &r);
    data[get_global_id(0)] = ok ? r : 0;
}
