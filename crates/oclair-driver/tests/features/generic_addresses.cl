// launch 96 / 32

global int everyones[96];

typedef struct { int *to; } Link;

void bump(int *place, int by) { *place += by; }

kernel void k(global int *failed) {
    local int groups[32];
    int own = 1, id = get_global_id(0), lid = get_local_id(0);
    everyones[id] = 2;
    groups[lid] = 3;
    Link links[3] = {{&own}, {&everyones[id]}, {&groups[lid]}};
    int *chosen = links[id % 3].to;
    bump(chosen, 10);
    CHECK(*chosen == 11 + id % 3 && own + everyones[id] + groups[lid] == 16);
    CHECK(to_private(chosen) == (id % 3 == 0 ? &own : NULL));
    CHECK(to_global(chosen) == (id % 3 == 1 ? &everyones[id] : NULL));
    CHECK(to_local(chosen) == (id % 3 == 2 ? &groups[lid] : NULL));
    CHECK(get_fence((int *)groups) == CLK_LOCAL_MEM_FENCE);
    float whole, *out = &whole;
    CHECK(fract(2.25f, out) == 0.25f && whole == 2);
}
