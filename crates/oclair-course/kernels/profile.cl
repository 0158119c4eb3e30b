typedef struct {
    float x, y, z, mass, vx, vy, vz, charge;
} Particle;

// Moves particles along x. They are stored one after another.
kernel void drift_structs(global Particle *particles) {
    size_t i = get_global_id(0);
    particles[i].x += particles[i].vx;
}

// The same, with an array for each member.
kernel void drift_arrays(global float *x, const global float *vx) {
    size_t i = get_global_id(0);
    x[i] += vx[i];
}
