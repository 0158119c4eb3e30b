//! Many host threads at once, and threads with little stack.

use crate::child::in_child;
use crate::client::*;

const THREADS: i32 = 16;
const ADD: &str = "kernel void k(global int *a, int n) { atomic_add(a + get_global_id(0) % 2, n); }";

fn on_each_thread(work: impl Fn(i32) + Sync) {
    let (work, start) = (&work, &std::sync::Barrier::new(THREADS as usize));
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            scope.spawn(move || {
                start.wait();
                work(thread);
            });
        }
    });
}

#[test]
fn sixteen_threads_share_a_queue() {
    let client = Client::new();
    on_each_thread(|thread| {
        for round in 0..200 {
            let (buffer, gate) = (client.buffer(&[0]), client.user_event());
            ok!(clReleaseEvent(client.store(buffer, thread * round, &[gate])));
            ok!(clSetUserEventStatus(gate, CL_COMPLETE));
            assert_eq!(client.read::<i32>(buffer), [thread * round]);
            ok!(clReleaseMemObject(buffer));
            ok!(clReleaseEvent(gate));
        }
    });
    assert_eq!(client.findings(), []);
}

#[test]
fn sixteen_threads_share_a_program_and_a_buffer() {
    let client = Client::new();
    let total = client.buffer(&[0; 2]);
    let objects = [client.kernel(ADD, &[total]), total].map(|it| it.expose_provenance());
    on_each_thread(|thread| {
        let [model, total] = objects.map(std::ptr::with_exposed_provenance_mut);
        for _ in 0..20 {
            let flags = if thread % 2 == 0 { 0 } else { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE };
            let (own, kernel) = (client.with_queue(flags), create!(clCloneKernel(model)).unwrap());
            ok!(clRetainMemObject(total));
            set(kernel, 1, &thread);
            assert_eq!(own.launch(kernel, &[64], &[16]), CL_SUCCESS);
            ok!(clReleaseKernel(kernel));
            ok!(clReleaseMemObject(total));
            ok!(clFinish(own.queue));
            ok!(clReleaseCommandQueue(own.queue));
        }
    });
    assert_eq!(client.read::<i32>(total), [(0..THREADS).sum::<i32>() * 20 * 32; 2]);
    assert_eq!(query!(u32, clGetMemObjectInfo(total, CL_MEM_REFERENCE_COUNT)), Ok(vec![1]));
    assert_eq!(client.findings(), []);
}

#[test]
fn sixteen_threads_start_the_driver_build_report_and_release_everything() {
    let scenario = || {
        on_each_thread(|thread| {
            let client = Client::printing();
            let (whole, short) = (client.buffer(&[0; 2]), client.buffer(&[0]));
            let kernel = client.kernel(ADD, &[]);
            set(kernel, 1, &thread);
            for buffer in [whole, short] {
                set(kernel, 0, &buffer);
                client.launch(kernel, &[4], &[]);
                assert_eq!(client.read::<i32>(buffer)[0], 2 * thread);
                ok!(clReleaseMemObject(buffer));
            }
            ok!(clReleaseKernel(kernel));
            client.release();
        });
    };
    let Some((_, stderr)) = in_child(&[("OCLAIR_LEAKS", "1")], scenario) else { return };
    assert!(stderr.starts_with("error[out-of-bounds]") && stderr.matches("error[").count() == 1, "{stderr}");
}

#[test]
fn a_small_stack_serves_a_deep_kernel_with_every_report() {
    let scenario = || {
        let work = || {
            const DEPTH: usize = 200;
            let calls = (0..DEPTH).map(|at| format!("int f{}(int x) {{ return f{at}(x) + 1; }}\n", at + 1));
            let records = (0..DEPTH).map(|at| format!("struct s{} {{ struct s{at} m; }};\n", at + 1));
            let text = format!(
                "int f0(int x) {{ return x; }}\nstruct s0 {{ int m; }};\n{}kernel void k(global int *a) {{\n\
                 struct s{DEPTH} s = {{0}}, t = s; int x = f{DEPTH}(*a) + *(int *)&t;\n{}\n\
                 a[0] = x; a[1] = sin(x * 1.0); printf(\"%f\\n\", 0.5); }}",
                calls.chain(records).collect::<String>(),
                "if (x++ > get_global_id(0))\n".repeat(DEPTH),
            );
            let client = Client::printing();
            let buffer = client.buffer(&[0]);
            assert_eq!(client.launch(client.kernel(&text, &[buffer]), &[64], &[]), CL_SUCCESS);
            assert_eq!(client.read::<i32>(buffer), [2 * DEPTH as i32]);
        };
        std::thread::Builder::new().stack_size(64 << 10).spawn(work).unwrap().join().unwrap();
    };
    let folder = tempfile::tempdir().unwrap();
    let variables =
        ["OCLAIR_REPORT", "OCLAIR_SARIF", "OCLAIR_PROFILE_HTML", "OCLAIR_COVERAGE", "OCLAIR_CAPTURE"];
    let paths = variables.map(|name| folder.path().join(name).display().to_string());
    let variables = Vec::from_iter(variables.into_iter().zip(paths.iter().map(String::as_str)));
    let Some((_, stderr)) = in_child(&variables, scenario) else { return };
    assert!(stderr.contains("error[out-of-bounds]") && !stderr.contains("cannot"), "{stderr}");
}
