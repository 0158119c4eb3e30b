//! The JIT against the interpreter: each operation on edge values, and each kind of access in each pattern.

use std::fmt::Write;
use std::ptr::NonNull;

use oclair_clc::{BuildOptions, NoIncludes, Target};
use oclair_ir::Access;
use oclair_launch::{Argument, Options, Program};
use oclair_report::Finding;
use oclair_sim::{Buffer, Engine, NdRange};

const OUTPUT_BYTES: usize = 1 << 19;

fn build(source: &str) -> Program {
    let options = BuildOptions::parse("-cl-std=CL3.0").unwrap();
    let built = oclair_clc::build("test.cl", source, &options, &Target::default(), &mut NoIncludes);
    Program::new(built.module.unwrap_or_else(|| panic!("{}", built.log))).unwrap()
}

fn run(
    program: &Program,
    engine: Engine,
    [global, local]: [u64; 2],
    input: &[u8],
) -> (Vec<u8>, Vec<Finding>) {
    let mut output = vec![0; OUTPUT_BYTES];
    let buffers = [&output, input].map(|bytes| {
        let buffer = Buffer::new(bytes.len() as u64, Access::ReadWrite).unwrap();
        buffer.write(0, bytes).unwrap();
        buffer
    });
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [global, 1, 1], local: [local, 1, 1] };
    let mut options = Options { engine, ..Options::default() };
    // An access that the race checker observes is always interpreted.
    options.checks.races = false;
    let outcome =
        program.kernel("test").unwrap().launch(&range, &buffers.clone().map(Argument::Buffer), &options);
    buffers[0].read(0, &mut output).unwrap();
    (output, outcome.unwrap().findings)
}

/// Gives the findings of the last launch.
fn compare(source: &str, launches: &[[u64; 2]], input: &[u8]) -> Vec<Finding> {
    let program = build(source);
    let compare = |&launch: &[u64; 2]| {
        let (expected, expected_findings) = run(&program, Engine::Interpreted, launch, input);
        assert!(expected.iter().any(|&byte| byte != 0), "nothing is written by\n{source}");
        for engine in [Engine::Fast, Engine::Avx2] {
            let (got, findings) = run(&program, engine, launch, input);
            assert_eq!(
                got.iter().zip(&expected).position(|(a, b)| a != b),
                None,
                "{launch:?} on {engine} differs at this byte for\n{source}"
            );
            assert_eq!(findings, expected_findings, "{launch:?} on {engine} of\n{source}");
        }
        expected_findings
    };
    launches.iter().map(compare).fold(Vec::new(), |_, last| last)
}

/// Applies each expression to every pair of 16 values: in lanes, and then in a single work-item.
fn compare_operations(ty: &str, values: [[u8; 8]; 16], expressions: &[&str]) {
    let mut source = format!(
        "kernel void test(global ulong *out, global const ulong *in) {{
            for (int i = get_global_id(0); i < 256; i += get_global_size(0)) {{
                {ty} a = *(global const {ty} *)&in[i % 16], b = *(global const {ty} *)&in[i / 16];
                {ty} c = *(global const {ty} *)&in[i * 7 % 16];\n"
    );
    for (row, expression) in expressions.iter().enumerate() {
        // Which NaN comes of two is left open.
        let result = format!("__typeof__({expression}) r = {expression}");
        writeln!(source, "{{ {result}; *(global __typeof__(r) *)&out[{row} * 256 + i] = r == r ? r : 77; }}")
            .unwrap();
    }
    compare(&(source + "}}"), &[[256, 64], [1, 1]], values.as_flattened());
}

#[test]
fn integer_operations_agree() {
    const EXPRESSIONS: &[&str] = &[
        "a + b",
        "a - b",
        "a * b",
        "a / (b | !b)",
        "a % (b | !b)",
        "a & b",
        "a | b",
        "a ^ b",
        "a ^ b ^ c",
        "(a & b) ^ (~a & c)",
        "(a & b) | (a & c) | (b & c)",
        "~(a | ~b) ^ (c & 0x55)",
        "(a & ~c) | ((a + b) & (b - c))",
        "a << b",
        "a >> b",
        "a << 5",
        "a >> 5",
        "a >> 31",
        "min(a, b)",
        "max(a, b)",
        "a == b",
        "a != b",
        "a < b",
        "a <= b",
        "a < b ? c : a",
        "a < b && b < c",
        "a < b || b < c",
        "(a < b) != (b < c)",
        "a < b ? b < c : a == c",
        "rotate(a, b)",
        "rotate(a, (__typeof__(a))3)",
        "(long)a",
        "(ulong)a",
        "(int)a",
        "(float)a",
        "(double)a",
        "a / 7",
        "a % 10",
        "a * 3",
        "mul_hi(a, b)",
        "clz(a)",
        "popcount(a)",
        "add_sat(a, b)",
        "sub_sat(a, b)",
    ];
    for (signed, bits) in [("char", 8), ("short", 16), ("int", 32), ("long", 64)] {
        let top = 1u64 << (bits - 1);
        let values = [
            0,
            1,
            2,
            31,
            32,
            33,
            63,
            64,
            top - 1,
            top,
            top + 1,
            !0,
            !1,
            0x1_0100_0003,
            0xffff_ffff,
            0xdead_beef_1234_5679,
        ];
        for ty in [signed.to_owned(), format!("u{signed}")] {
            compare_operations(&ty, values.map(u64::to_le_bytes), EXPRESSIONS);
        }
    }
}

#[test]
fn floating_point_operations_agree() {
    const EXPRESSIONS: &[&str] = &[
        "a + b",
        "a - b",
        "a * b",
        "a / b",
        "a / 8",
        "a / 3",
        "a * c + b",
        "fma(a, b, c)",
        "a == b",
        "a != b",
        "a < b",
        "a <= b",
        "a < b ? c : a",
        "fmin(a, b)",
        "fmax(a, b)",
        "sqrt(a)",
        "rsqrt(a)",
        "floor(a)",
        "ceil(a)",
        "trunc(a)",
        "rint(a)",
        "round(a)",
        "fabs(a)",
        "convert_uint_sat(a)",
        "convert_uint_sat(a * 2)",
        "convert_int_sat(a)",
        "convert_int_sat_rte(a)",
        "(float)a",
        "(double)a",
    ];
    const LIMIT: f64 = 2_147_483_648.0;
    let values = [
        0.0,
        -0.0,
        1.0,
        -1.5,
        2.5,
        0.1,
        1e-40,
        1e-310,
        3e38,
        LIMIT,
        LIMIT - 0.5,
        -LIMIT,
        -LIMIT - 300.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    compare_operations("double", values.map(f64::to_le_bytes), EXPRESSIONS);
    compare_operations("float", values.map(|x| u64::from((x as f32).to_bits()).to_le_bytes()), EXPRESSIONS);
}

/// The JIT compiles the operations of each formula, and the interpreter calls the function.
#[test]
fn maths_functions_agree() {
    const UNARY: &str = "exp exp2 exp10 expm1 log log2 log10 log1p cbrt sin cos tan sinpi cospi tanpi asin acos atanpi sinh \
        cosh tanh asinh acosh atanh erf erfc lgamma tgamma logb ilogb sign normalize";
    const BINARY: &str = "pow powr hypot atan2 atan2pi fmod remainder";
    let mut expressions: Vec<_> = UNARY.split_whitespace().map(|name| format!("{name}(a * b)")).collect();
    expressions.extend(BINARY.split(' ').map(|name| format!("{name}(a, b)")));
    expressions.extend(["ldexp", "pown", "rootn"].map(|name| format!("{name}(a, convert_int_sat(b))")));
    let (tiny, infinity) = (1e-40, f64::INFINITY);
    let values =
        [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.1, 0.7, -1.5, 9.3, 41.0, tiny, 1e7, 3e38, infinity, f64::NAN];
    for expressions in expressions.iter().map(String::as_str).collect::<Vec<_>>().chunks(21) {
        compare_operations("double", values.map(f64::to_le_bytes), expressions);
        compare_operations(
            "float",
            values.map(|x| u64::from((x as f32).to_bits()).to_le_bytes()),
            expressions,
        );
    }
}

fn noise(bytes: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..bytes).map(|_| random.u8(..)).collect()
}

/// Each sends the ids below 520 to different places below 2048.
const PATTERNS: [&str; 6] = ["i", "i + n", "3 * i", "600 - i", "i ^ 5", "(size_t)i * n"];

#[test]
fn accesses_agree() {
    let input = noise(2048 * 64);
    for ty in [
        "uchar", "short", "int", "long", "uchar2", "uchar4", "short2", "short4", "int2", "int3", "int4",
        "long2", "int8",
    ] {
        for (k, pattern) in PATTERNS.iter().enumerate() {
            let (other, guard) = (PATTERNS[(k + 1) % PATTERNS.len()], ["1", "i % 11 < 7"][k % 2]);
            let source = format!(
                "kernel void test(global {ty} *out, global const {ty} *in) {{
                    int i = get_global_id(0), l = get_local_id(0), n = (*(global const int *)in & 1) + 2;
                    local {ty} tile[264];
                    {ty} own[4] = {{0}};
                    tile[l] = in[{pattern}] + in[i / 16];
                    barrier(CLK_LOCAL_MEM_FENCE);
                    if ({guard}) {{
                        own[i % 4] = tile[get_local_size(0) - 1 - l];
                        own[n] += in[{other}];
                        out[{pattern}] = own[n] + own[i / 3 % 4] + tile[n % get_local_size(0)];
                    }}
                }}"
            );
            let findings = compare(&source, &[[1, 1], [520, 260], [512, 32]], &input);
            assert!(findings.iter().all(|it| it.kind == oclair_report::Kind::Overflow), "{findings:?}");
        }
    }
}

#[test]
fn atomics_agree() {
    let source = "kernel void test(global uint *out, global const uint *in) {
        local uint bins[8];
        int i = get_global_id(0);
        if (i < 8) bins[i] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[100 + i] = atomic_add(&bins[in[i] % 8], i) + atomic_sub(&out[in[i] % 7], in[i]);
        if (i % 3) atomic_or(&out[10 + i % 5], 1 << i);
        atomic_xor(&out[20 + i % 5], in[i]);
        atomic_and(&out[10 + i % 5], ~(in[i] & 0x11));
        atomic_dec(&out[30 + i % 5]);
        if (in[i] & 1) atomic_add(&out[40 + in[i] / 2 % 9], in[0]);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&bins[in[i] / 8 % 8]);
        if (i % 3) atomic_sub(&bins[in[i] % 3], in[0]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < 8) out[60 + i] = bins[i];
    }";
    assert_eq!(compare(source, &[[100, 100], [96, 96]], &noise(400)), []);
}

#[test]
fn a_contended_compare_and_swap_loop_loses_nothing() {
    for (ty, swap, place, expected) in [
        ("uint", "atomic_cmpxchg", "0", "seen"),
        ("uint", "atomic_cmpxchg", "0", "*(volatile global uint *)out"),
        ("uint", "atomic_cmpxchg", "i % 2", "seen"),
        ("ulong", "atom_cmpxchg", "0", "seen"),
    ] {
        let program = build(&format!(
            "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
            kernel void test(global {ty} *out, global const uint *in) {{
                {ty} i = get_global_id(0), seen = 0, expected;
                if (i % 3) do {{ expected = {expected}; }} while ((seen = {swap}(&out[{place}], expected, expected + i)) != expected);
            }}"
        ));
        let (out, findings) = run(&program, Engine::Fast, [1000, 250], &[0]);
        let sum: u32 = out.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).sum();
        assert_eq!((sum, findings), ((0..1000).filter(|i| i % 3 != 0).sum(), vec![]), "{ty} at {place}");
    }
}

/// The JIT runs a lock-free loop for one vector after another. That must not hang a loop that waits for a later lane.
#[test]
fn compare_and_swap_loops_agree() {
    const LOOPS: [&str; 8] = [
        "do e = seen; while ((seen = atom_cmpxchg(p, e, e * 3 + i)) != e);",
        "do e = *p; while (atom_cmpxchg(p, e, e * 3 + i) != e);",
        "for (e = *p; e < i * 77 % 256; e = seen) if ((seen = atom_cmpxchg(p, e, i * 77 % 256)) == e) break;",
        "while (!atomic_compare_exchange_weak((volatile SPACE ATOMIC *)p, &e, e * 3 + i));",
        "p = words; do e = *p; while (atom_cmpxchg(p, e, e * 3 + i) != e);",
        "p += i == 70 ? 1 << 20 : 0; do e = seen; while ((seen = atom_cmpxchg(p, e, e + 1)) != e);",
        "e = 255 - i; while (atom_cmpxchg(words, e, e + 1) != e);",
        "do e = atom_add(words, 0) == 255 - i ? 255 - i : 999; while (atom_cmpxchg(words, e, e + 1) != e);",
    ];
    for (ty, space, words) in [
        ("uint", "global", "out"),
        ("ulong", "global", "out"),
        ("uint", "local", "own"),
        ("ulong", "local", "own"),
    ] {
        for body in LOOPS.map(|it| it.replace("SPACE", space).replace("ATOMIC", &format!("atomic_{ty}"))) {
            let source = format!(
                "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
                #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
                kernel void test(global {ty} *out, global const uint *in) {{
                    local {ty} own[8];
                    {ty} i = get_global_id(0), seen = 1000003, e = seen;
                    if (i < 8) own[i] = 0;
                    barrier(CLK_LOCAL_MEM_FENCE);
                    volatile {space} {ty} *words = {words}, *p = words + in[i] % 8;
                    {body}
                    barrier(CLK_LOCAL_MEM_FENCE);
                    if (i < 8) out[8 + i] = own[i];
                }}"
            );
            compare(&source, &[[256, 256]], &noise(1024));
        }
    }
}

#[test]
fn atomics_on_host_memory_at_an_odd_address_lose_nothing() {
    let program = build(
        "kernel void test(global uint *sums) {
        int i = get_global_id(0);
        atomic_inc(&sums[i % 2]);
        atomic_max(&sums[i % 2], 0u);
    }",
    );
    let mut host = [0u32; 3];
    // SAFETY: `host` outlives the buffer, has a byte to spare, and is not used meanwhile.
    let sums = unsafe {
        Buffer::over_host_memory(NonNull::from(&mut host).cast::<u8>().add(1), 8, Access::ReadWrite)
    }
    .unwrap();
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [1 << 19, 1, 1], local: [256, 1, 1] };
    program
        .kernel("test")
        .unwrap()
        .launch(&range, &[Argument::Buffer(sums.clone())], &Options::default())
        .unwrap();
    let mut got = [0u32; 2];
    sums.read(0, bytemuck::cast_slice_mut(&mut got)).unwrap();
    assert_eq!(got, [1 << 18; 2]);
}

/// The interpreter takes over in the middle of a batch, and of a chunk, with values that are updated in place.
#[test]
fn a_fault_in_any_lane_leaves_the_others_alone() {
    const FAULTS: [&str; 7] = [
        "in[(i == bad ? 1L << 32 : 0) + (size_t)i * (in[1] & 1) + (size_t)(in[0] & 1)]",
        "(in + 255 - (in[0] & 1))[(i == bad ? -1L << 31 : 0) - (long)i * (in[1] & 1) / 2]",
        "in[i == bad ? 5000 : i]",
        "in[i == bad ? -1L << 33 : i]",
        "*(global const int *)((global const char *)in + 4 * i + (i == bad))",
        "rows[1][i == bad ? 8 : i % 8]",
        "i * 3 / (i - bad)",
    ];
    for (fault, bad) in FAULTS.iter().flat_map(|fault| [0, 9, 16, 63, 200].map(|bad| (fault, bad))) {
        let source = format!(
            "kernel void test(global long *out, global const int *in) {{
                int i = get_global_id(0), bad = {bad}, turns = 0;
                uint sum = i;
                global const int (*rows)[8] = (global const int (*)[8])in;
                long wide = i;
                bool flag = i % 2;
                for (; turns < 3 + i % 3 || turns < 3 + (in[0] & 1); turns++) {{
                    sum = sum * 3 + turns, wide = wide * 5 + sum, flag ^= sum % 4 == 1;
                    sum += {fault};
                    out[i] += sum + flag;
                }}
                out[256 + i] = wide + sum + turns + flag;
            }}"
        );
        assert_eq!(compare(&source, &[[256, 256]], &noise(1024)).len(), 1, "{source}");
    }
}

/// The JIT reads ahead where each lane walks through a row of its own, so the last rows run into the buffer's end.
#[test]
fn walks_along_rows_agree() {
    const LOOPS: [&str; 9] = [
        "for (int k = from; k < to; k++) y = y * 3 + in[k];",
        "for (uint k = 0; k < 7; k++) y = y * 3 + in[from + k] + in[in[from + k] % 9];",
        "for (int k = 0; k < n; k++) y = y * 3 + (in + i * (size_t)n)[k];",
        "for (global const uchar4 *p = (global const uchar4 *)&in[from]; p->x % 8; p++) y = y * 3 + p->z;",
        "for (int j = 0; j < n; j++) for (int k = from + j; k < to; k++) y = y * 3 + in[k];",
        "for (int k = from; k < to; k++) if (in[k] & 1) y = y * 3 + in[k + 1];",
        "for (int k = 0; k < n; k++) out[601 + i * 2 * n + k] = y = out[600 + i * 2 * n + k] * 3 + k;",
        "for (int k = 0; k < n; k++) y = y * 3 + ((global const uint (*)[4])in)[from / 4][k];",
        "for (int k = from - 9; k < to; k++) y = y * 3 + *(global const uint *)((global const char *)&in[k] + (i == 9));",
    ];
    for body in LOOPS {
        let source = format!(
            "kernel void test(global uint *out, global const uint *in) {{
                int i = get_global_id(0), from = in[i] % 600, to = from + in[i + 1] % 14, n = in[0] % 2 + 9;
                uint y = 1;
                if (i % 13 != 4) {{ {body} }}
                out[i] = y;
            }}"
        );
        compare(&source, &[[40, 8], [100, 100], [512, 64]], &noise(4 * 600));
    }
}

/// The JIT divides by multiplying with a reciprocal, which would first go wrong just around a multiple.
#[test]
fn quotients_are_exact_around_multiples() {
    let source = "kernel void test(global uint *out, global const uint *in) {
        uint i = get_global_id(0), b = in[i] >> i % 32 | 1, multiple = ~(in[i + 1] >> i % 7 * 5) / b * b;
        for (uint k = 0; k < 3; k++) {
            uint a = multiple + k - 1;
            vstore4((uint4)(a / b, a % b, (int)a / (int)b, (int)a % (int)b), 3 * i + k, out);
        }
    }";
    compare(source, &[[8192, 64]], &noise(4 * 8193));
}

#[test]
fn divergent_loops_agree() {
    const BODIES: [&str; 7] = [
        "for (uint k = 0; k < x % 5; k++) y += as_uint(sin((float)(y >> k * 7))) + as_uint(cos(k * 1e9f));",
        "for (uint k = 0; k < x % 23; k++) { if (k % 3 == y % 3) continue; y = y * 3 + k; if (y % 17 == 0) break; }",
        "for (int k = 0; k < n; k++) for (uint j = i % 5; j < 9; j += 2) { y += in[j + k]; if (y % 29 == 0) goto end; }",
        "while (x > 5) { uint t = y; y = x % 1000, x = x / 3 + (t & 1); if (n == 1) return; }",
        "for (int k = i; k < 3000; k += get_global_size(0)) { y ^= in[k]; if (y % 7 == 0) break; out[2048 + k] = y; }",
        "for (uint k = 0; k < 9; k++) { float f = exp((float)(y % 4)); do y = y / 2 + k; while (y > f * 90); if (y == 40) break; }",
        "bool odd = 0; ulong w = x; for (; w % 11; w = w * 5 / 7) odd ^= w & 1; y = odd ? w : y + (w >> 3);",
    ];
    for body in BODIES {
        let source = format!(
            "kernel void test(global uint *out, global const uint *in) {{
                uint i = get_global_id(0), x = in[i], y = in[i + 1], n = in[0] % 2 + 5;
                if (i % 13 != 4) {{ {body} y++; }}
                end: out[i] = x + y;
            }}"
        );
        let launches = [[1, 1], [40, 1], [700, 100], [1024, 8], [1024, 16], [1536, 64], [1024, 512]];
        assert_eq!(compare(&source, &launches, &noise(1 << 14)), []);
    }
}

/// Compiled code counts these by itself, but for those of a work-item that is the lowest so far.
#[test]
fn repeated_overflows_have_the_same_count_and_the_same_first_work_item() {
    let program = build(
        "kernel void test(global int *out, int from) {
            int x = get_global_id(0), y = get_global_id(1), hash = 1, uniform = from + 2;
            for (int k = 0; k < 60; k++) {
                if (k > 40 - 3 * y && (x + y) % 9 >= from) hash = hash * 31 + x;
                uniform *= 7;
            }
            out[y * get_global_size(0) + x] = hash ^ uniform;
        }",
    );
    for (local, from) in [[1, 1], [4, 2], [16, 4], [32, 16]].into_iter().flat_map(|it| [(it, 0i32), (it, 5)])
    {
        let global = local.map(|size| size * 12);
        let range = NdRange {
            dimensions: 2,
            offset: [0; 3],
            global: [global[0], global[1], 1],
            local: [local[0], local[1], 1],
        };
        let [got, expected] = [Engine::Fast, Engine::Interpreted].map(|engine| {
            let out = Buffer::new(4 * global[0] * global[1], Access::ReadWrite).unwrap();
            let arguments = [Argument::Buffer(out), Argument::Value(from.to_le_bytes().into())];
            let options = Options { engine, ..Options::default() };
            program.kernel("test").unwrap().launch(&range, &arguments, &options).unwrap().findings
        });
        assert!(expected.len() >= 2 && expected.iter().all(|it| it.count > 1), "{expected:?}");
        assert_eq!(got, expected, "groups of {local:?}, from {from}");
    }
}

#[test]
fn a_pointer_from_memory_reaches_each_work_items_own_variable() {
    let source = "kernel void test(global int *out, global const int *in) {
        int i = get_global_id(0), own[4] = {i, in[i]};
        int *pointers[2] = {own, own + 1};
        out[i] = *(int *)(uintptr_t)own + *pointers[0] + own[in[0] & 3];
    }";
    compare(source, &[[64, 64]], &noise(256));
}

#[test]
fn code_that_is_written_for_warps_runs_in_lockstep() {
    for (qualifier, assume_lockstep) in [("volatile", false), ("", true)] {
        let program = build(&format!(
            "kernel void test(global int *out) {{
                {qualifier} local int sums[32];
                int id = get_local_id(0);
                sums[id] = id;
                for (int step = 16; step > 0; step /= 2) sums[id] += sums[id ^ step];
                out[id] = sums[31 - id];
            }}"
        ));
        let out = Buffer::new(4 * 32, Access::ReadWrite).unwrap();
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [32, 1, 1], local: [32, 1, 1] };
        let mut options = Options { assume_lockstep, ..Options::default() };
        options.checks.races = false;
        program.kernel("test").unwrap().launch(&range, &[Argument::Buffer(out.clone())], &options).unwrap();
        let mut got = [0i32; 32];
        out.read(0, bytemuck::cast_slice_mut(&mut got)).unwrap();
        assert_eq!(got, [(0..32).sum::<i32>(); 32], "{qualifier}");
    }
}

#[test]
fn repeated_uses_of_uninitialised_values_are_counted_by_their_origins() {
    let source = "kernel void test(global int *out, global const int *in) {
        int i = get_global_id(0), first[4], second[4];
        first[in[0] & 1] = second[in[1] & 1] = 1;
        for (int k = 0; k < 9; k++) {
            int value = (k / 3 + i / 40) % 2 ? first[2 + k % 2] : second[2 + k % 2];
            if (i > 20 - 3 * k && value < 5) out[i] += k;
        }
    }";
    assert!(compare(source, &[[1, 1], [512, 64]], &noise(8)).iter().any(|it| it.count > 512));
}
