// launch 40 / 8

global int table[4] = {10, 20, 30};
global int *global second = &table[1];
global atomic_int tickets = ATOMIC_VAR_INIT(0);
long owners[40];

int calls(void) {
    static global atomic_int count;
    return atomic_fetch_add(&count, 1);
}

kernel void k(global int *failed) {
    CHECK(second[1] == 30 && second[2] == 0);
    int ticket = atomic_fetch_add(&tickets, 1);
    CHECK(owners[ticket]++ == 0);
    CHECK(calls() < 40);
}
