kernel void mean(global float *data)
{
    float sum, weight;
    for (int k = 1; k < 3; k++) {
        sum += k * data[get_global_id(0)];
        weight += k;
    }
    data[get_global_id(0)] = sum / weight;
}
