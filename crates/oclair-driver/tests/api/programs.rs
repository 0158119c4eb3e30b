use crate::client::*;

fn compile(client: Client, text: &str, headers: &[(&CStr, &str)]) -> Handle {
    let program = client.source(text);
    let (mut names, texts): (Vec<_>, Vec<_>) =
        headers.iter().map(|(name, text)| (name.as_ptr(), client.source(text))).unzip();
    let (count, texts, names) = match texts.len() {
        0 => (0, null(), null_mut()),
        count => (count as u32, texts.as_ptr(), names.as_mut_ptr()),
    };
    let status = cl!(clCompileProgram(program, 0, null(), null(), count, texts, names, None, null_mut()));
    assert_eq!(status, CL_SUCCESS, "{}", client.log(program));
    program
}

fn link(client: Client, options: &CStr, inputs: &[Handle]) -> (Handle, cl_int) {
    let (mut status, count) = (1, inputs.len() as u32);
    let program = cl!(clLinkProgram(
        client.context,
        0,
        null(),
        options.as_ptr(),
        count,
        inputs.as_ptr(),
        None,
        null_mut(),
        &mut status
    ));
    (program, status)
}

fn binary(program: Handle) -> Vec<u8> {
    let mut bytes = vec![0; query!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES)).unwrap()[0]];
    let mut places = [bytes.as_mut_ptr()];
    ok!(clGetProgramInfo(
        program,
        CL_PROGRAM_BINARIES,
        size_of_val(&places),
        places.as_mut_ptr().cast(),
        null_mut()
    ));
    bytes
}

fn load(client: Client, bytes: &[u8]) -> Result<Handle, cl_int> {
    let mut status = 1;
    let loaded = create!(clCreateProgramWithBinary(
        client.context,
        1,
        &client.device,
        &bytes.len(),
        &mut bytes.as_ptr(),
        &mut status
    ));
    assert_eq!(status, loaded.err().unwrap_or(CL_SUCCESS));
    loaded
}

/// What the kernel `k` stores.
fn result(client: Client, program: Handle) -> i32 {
    let buffer = client.buffer(&[0]);
    enqueue!(clEnqueueTask(client.queue, kernel_of(program, &[buffer]))).unwrap();
    client.read(buffer)[0]
}

#[test]
fn a_failed_build_has_a_log_and_can_be_tried_again() {
    let client = Client::new();
    let program = client.source("kernel void k(global int *a) {\n  *a = N;\n}");
    assert_eq!(build(program, c"-frobnicate"), CL_INVALID_BUILD_OPTIONS);
    assert_eq!(build(program, c""), CL_BUILD_PROGRAM_FAILURE);
    assert!(
        client.log(program).contains("undeclared identifier `N`\n  --> tests"),
        "{}",
        client.log(program)
    );
    assert_eq!(
        query!(i32, clGetProgramBuildInfo(program, client.device, CL_PROGRAM_BUILD_STATUS)),
        Ok(vec![CL_BUILD_ERROR])
    );
    assert_eq!(create!(clCreateKernel(program, c"k".as_ptr())), Err(CL_INVALID_PROGRAM_EXECUTABLE));
    assert_eq!(build(program, c"-D N=4"), CL_SUCCESS);
    assert_eq!(client.log(program), "");
    let kernel = kernel_of(program, &[]);
    assert_eq!(build(program, c"-D N=5"), CL_INVALID_OPERATION);
    ok!(clReleaseKernel(kernel));
    assert_eq!(build(program, c"-D N=5"), CL_SUCCESS);
    assert_eq!(result(client, program), 5);
}

#[test]
fn a_source_is_its_strings_joined() {
    let client = Client::new();
    let mut strings = [c"\u{feff}kernel void".as_ptr(), c" k() nonsense".as_ptr(), c"{} // caf\xe9".as_ptr()];
    let program =
        create!(clCreateProgramWithSource(client.context, 3, strings.as_mut_ptr(), [0, 4, 11].as_ptr()))
            .unwrap();
    assert_eq!(build(program, c""), CL_SUCCESS, "{}", client.log(program));
    let source = query!(u8, clGetProgramInfo(program, CL_PROGRAM_SOURCE)).unwrap();
    assert_eq!(source, c"\u{feff}kernel void k(){} // caf\xe9".to_bytes_with_nul());
}

#[test]
fn objects_and_libraries_link_even_from_binaries() {
    let client = Client::new();
    let headers =
        [(c"lib/f.h", "#include \"n.h\"\nint f(void);"), (c"lib/n.h", "#define N 6"), (c"lib/n.h", "#error")];
    let caller =
        compile(client, "#include <lib/f.h>\nkernel void k(global int *a) { *a = f() * N; }", &headers);
    let (library, _) = link(client, c"-create-library", &[compile(client, "int f(void) { return 7; }", &[])]);

    let (failed, status) = link(client, c"", &[caller]);
    assert_eq!(status, CL_LINK_PROGRAM_FAILURE);
    assert!(client.log(failed).contains("`f`"));
    assert_eq!(link(client, c"-D X", &[caller]), (null_mut(), CL_INVALID_LINKER_OPTIONS));
    assert_eq!(link(client, c"", &[caller, client.source("int g;")]).1, CL_INVALID_OPERATION);

    let loaded = [caller, library].map(|program| load(client, &binary(program)).unwrap());
    let kinds = loaded
        .map(|it| query!(u32, clGetProgramBuildInfo(it, client.device, CL_PROGRAM_BINARY_TYPE)).unwrap()[0]);
    assert_eq!(kinds, [CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY]);
    for inputs in [[caller, library], loaded] {
        assert_eq!(result(client, link(client, c"", &inputs).0), 42);
    }
}

#[test]
fn a_binary_outlives_the_files_that_it_included() {
    let (client, folder) = (Client::new(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("n.h"), "#define N (M + 1)").unwrap();
    let program = client.source("#include \"n.h\"\nkernel void k(global int *a) { *a = N; a[1] = 0; }");
    let options = CString::new(format!("-DM=2 -I \"{}\"", folder.path().display())).unwrap();
    assert_eq!(build(program, &options), CL_SUCCESS);
    drop(folder);
    let loaded = load(client, &binary(program)).unwrap();
    assert_eq!(build(loaded, c""), CL_SUCCESS);
    assert_eq!(binary(loaded), binary(program));
    assert_eq!(result(client, loaded), 3);
    assert_eq!(client.findings()[0].locations[0].as_compiled().1.line, 2);
}

/// Users' caches hold such binaries, so every later release must load this one.
const VERSION_1: &[u8] = include_bytes!("../formats/program-version-1.bin");

#[test]
fn a_binary_of_version_1_loads_and_one_of_an_unknown_version_is_named() {
    let client = Client::new();
    let program = load(client, VERSION_1).unwrap();
    assert_eq!(build(program, c""), CL_SUCCESS);
    assert_eq!(result(client, program), 42);

    let mut later = VERSION_1.to_vec();
    later[8] = 200;
    assert_eq!(load(client, &later), Err(CL_INVALID_BINARY));
    assert!(client.heard.lock().unwrap()[0].contains("not version 200"));
}

/// Two linked SPIR-V modules, with a constant that is specialised to 3.
#[test]
fn a_binary_of_version_2_loads() {
    let client = Client::new();
    let program = load(client, include_bytes!("../formats/program-version-2.bin")).unwrap();
    assert_eq!(build(program, c""), CL_SUCCESS);
    let buffer = client.buffer(&[0; 10]);
    enqueue!(clEnqueueTask(client.queue, kernel_of(program, &[buffer]))).unwrap();
    let values: Vec<i32> = client.read(buffer);
    assert_eq!(values[..9], [7, 28, 9, 5, 2, 1, 30, -1, 103]);
}

#[test]
fn any_damage_to_a_binary_is_noticed() {
    let client = Client::new();
    let whole = binary(compile(client, "kernel void k() {}", &[]));
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1;
        assert_eq!(load(client, &changed), Err(CL_INVALID_BINARY));
        assert_eq!(
            load(client, &whole[..at]),
            Err(if at == 0 { CL_INVALID_VALUE } else { CL_INVALID_BINARY })
        );
    }
}
