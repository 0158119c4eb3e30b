kernel void pull(global const float4 *bodies, global float4 *forces)
{
    size_t i = get_global_id(0);
    float3 sum;
    for (size_t j = 0; j < get_global_size(0); j++)
        sum += bodies[j].xyz - bodies[i].xyz;
    forces[i] = (float4)(sum, 0);
}
