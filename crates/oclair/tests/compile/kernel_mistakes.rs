cl::kernels!(mod typo = "typo.cl");
//~ undeclared identifier `otu`
//~ --> typo.cl:3:5
//~ 3 |     otu[i] = 0;

cl::kernels!(mod block = {
    kernel void k(global int *x) { *x = missing; }
});
//~ --> src/lib.rs:4:41

cl::kernels!(mod absent = "absent.cl");
//~ absent.cl:
//~ paths start at the crate's Cargo.toml

cl::kernels!(mod setting = "scale.cl", defines(N = 1));
//~ expected `define`, `include` or `option`
