// An index into a member is checked against that member.
// run: optimise
struct S { int a[4]; int b; };

kernel void k(global struct S *s, int i) {
    s->a[i] = 1;
}
