//! `-i` and `oclair dap`.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use nix::unistd::setsid;
use serde_json::json;

use crate::run::with_pyopencl;
use crate::support::{OCLAIR, PYTHON, Ran, Scratch, data, has, run};

fn in_folder(scratch: &Scratch, program: &str, arguments: &[&str]) -> Command {
    let mut command = scratch.command(program);
    command.current_dir(data("debugger")).args(arguments);
    command
}

fn with_input(scratch: &Scratch, arguments: &[&str], input: &str) -> Ran {
    scratch.write("input", input);
    run(in_folder(scratch, OCLAIR, arguments).stdin(File::open(scratch.path("input")).unwrap()))
}

fn read_until(source: &mut impl Read, text: &str) {
    let (mut seen, mut byte) = (Vec::new(), [0]);
    while !seen.ends_with(text.as_bytes()) {
        assert!(source.read_exact(&mut byte).is_ok(), "no {text:?} in {}", seen.escape_ascii());
        seen.extend(byte);
    }
}

/// Addresses are not part of what is tested.
fn without_addresses(text: &str) -> String {
    let mask = |piece: &str| {
        let word = piece.trim_end_matches(|it: char| !it.is_alphanumeric());
        let digits = word.trim_start_matches("0x");
        let is_address = digits.len() > 10 && digits.chars().all(|it| it.is_ascii_hexdigit());
        if is_address { piece.replacen(word, "ADDRESS", 1) } else { piece.into() }
    };
    text.split_inclusive(|it: char| !it.is_alphanumeric()).map(mask).collect()
}

/// A transcript names a `.sim` file after `$`, and has each command after `>` and before what it prints. To tell
/// that apart, a word that is no command follows each. `OCLAIR_TEST_UPDATE` rewrites the transcripts.
#[test]
fn transcripts_play_as_written() {
    let paths = std::fs::read_dir(data("debugger")).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "txt")).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let expected = std::fs::read_to_string(&path).unwrap();
        let first = expected.lines().next().unwrap();
        let commands: Vec<_> = expected.lines().filter_map(|line| line.strip_prefix("> ")).collect();
        // The answer to a question is on the line of its command, after `;;`.
        let input: String = commands.iter().map(|it| format!("~\n{}\n", it.replace(";;", "\n"))).collect();
        let ran = with_input(&Scratch::new(), &["sim", "-i", &first[2..]], &input);
        let mut played = format!("{first}\n{}", without_addresses(&ran.stdout));
        for command in commands {
            played = played.replacen("Unrecognized command '~'", &format!("> {command}"), 1);
        }
        played += &format!("[{}]\n", ran.status);
        if std::env::var_os("OCLAIR_TEST_UPDATE").is_some() {
            std::fs::write(&path, &played).unwrap();
        } else {
            assert!(played == expected, "{} plays as:\n{played}{}", path.display(), ran.stderr);
        }
    }
}

#[test]
fn stepping_changes_no_result_and_no_finding() {
    let scratch = Scratch::new();
    for file in ["tour.sim", "race.sim", "overrun.sim", "unset.sim", "diverge.sim", "far.sim"] {
        let plain = with_input(&scratch, &["sim", file], "");
        for commands in ["quit\n", "next\nnext\nquit\n", "c\nc\nc\n", "wi 3\ngather\nfinish\nc\nc\n"] {
            let debugged = with_input(&scratch, &["sim", "-i", file], commands);
            assert_eq!(
                (debugged.status, &debugged.stderr),
                (plain.status, &plain.stderr),
                "{file}: {commands}"
            );
            assert!(file == "overrun.sim" || debugged.stdout.ends_with(&plain.stdout), "{file}: {commands}");
        }
    }
}

#[test]
fn memory_is_shown_at_the_addresses_that_print_gives() {
    let session = |commands: &str| {
        with_input(&Scratch::new(), &["sim", "-i", "tour.sim"], &format!("b 18\nc\n{commands}\n")).clean()
    };
    for (command, object, bytes) in
        [("gmem", "in[1]", "0B 00 00 00"), ("lm", "tile[1]", "?? ?? ?? ??"), ("pm", "bias", "64 00 00 00")]
    {
        let said = session(&format!("print &{object}"));
        let address = said.split_once("= 0x").unwrap().1.split(' ').next().unwrap().to_uppercase();
        assert!(
            session(&format!("{command} {address} 4")).contains(&format!("{address}: {bytes}\n")),
            "{command}"
        );
    }
    assert!(session("pmem").contains("`later`, 4 bytes"));
}

#[test]
fn breakpoints_hold_through_the_launches_of_a_program() {
    let Some(scratch) = with_pyopencl() else { return };
    let commands = "break twice.py:9 if i == 3\nrun\nprint data[i]\nc\nprint data[i]\nset data[i] = 50\nc\n";
    let said = with_input(&scratch, &["run", "-i", PYTHON, "twice.py"], commands).clean();
    let values: Vec<_> = said.lines().filter(|line| line.starts_with(['d', '['])).collect();
    assert_eq!(values, ["data[i] = 3", "data[i] = 6", "[0, 4, 8, 100]"], "{said}");
}

#[test]
fn a_terminal_has_history_and_ctrl_c_stops_an_endless_loop() {
    let (scratch, pty) = (Scratch::new(), nix::pty::openpty(None, None).unwrap());
    let mut command = in_folder(&scratch, OCLAIR, &["sim", "-i", "endless.sim"]);
    let end = || Stdio::from(pty.slave.try_clone().unwrap());
    command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end());
    // SAFETY: between `fork` and `exec` the closure makes two system calls, to take the terminal as its own.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            setsid()?;
            nix::errno::Errno::result(nix::libc::ioctl(0, nix::libc::TIOCSCTTY, 0))?;
            Ok(())
        })
    };
    let mut child = command.spawn().unwrap();
    drop((command, pty.slave));
    let mut terminal = File::from(pty.master);
    let mut exchange = |keys: &str, awaited: &[&str]| {
        terminal.write_all(keys.as_bytes()).unwrap();
        awaited.iter().for_each(|text| read_until(&mut terminal, text));
    };
    const PROMPT: &str = "(oclair) ";
    exchange("", &[PROMPT]);
    exchange("print 6 * 7\r", &["= 42", PROMPT]);
    exchange("\x1b[A\x7f8\r", &["6 * 8 = 48", PROMPT]);
    exchange("never mind\x03", &["\n", PROMPT]);
    // The line ends once the editor has given the terminal back, so Ctrl-C is a signal again.
    exchange("continue\r", &["continue", "\n"]);
    std::thread::sleep(std::time::Duration::from_secs(2));
    exchange("\x03", &["Interrupted in work-item (700,0,0)", PROMPT]);
    exchange("set step = 1\r", &["\n", PROMPT]);
    exchange("continue\r", &["continue"]);
    assert!(child.wait().unwrap().success());
}

/// The client is `@vscode/debugadapter-testsupport` from npm, found through `NODE_PATH`.
fn drive_adapter(scenario: &str) {
    if has(&["node", "-e", "require('@vscode/debugadapter-testsupport')"]) {
        run(&mut in_folder(&Scratch::new(), "node", &["client.js", OCLAIR, scenario])).ends(0, "");
    }
}

#[test]
fn an_editor_breaks_steps_and_reads_variables() {
    drive_adapter("sim");
}

#[test]
fn an_editor_stops_at_findings_and_pauses() {
    drive_adapter("finding");
    drive_adapter("pause");
}

#[test]
fn an_editor_may_count_from_zero_and_break_at_the_first_statement_and_the_closing_brace() {
    drive_adapter("ends");
}

#[test]
fn a_breakpoint_on_the_first_statement_is_hit_by_each_work_item() {
    for first in ["", "set bias = 1", "watch out[7]", "workitem 5"] {
        let commands = format!("break 12\n{first}\n{}", "continue\n".repeat(10));
        let said = with_input(&Scratch::new(), &["sim", "-i", "tour.sim"], &commands).clean();
        assert_eq!(said.matches("hit at line 12 by work-item (0,0,0)").count(), 1, "{said}");
    }
}

#[test]
fn the_last_statements_effect_is_seen_at_the_closing_brace() {
    let commands =
        "break 24\ncontinue\ndelete 1\nnext\nprint out[i]\nbreak 25 if i == 6\ncontinue\nprint out[i]\n";
    let said = with_input(&Scratch::new(), &["sim", "-i", "tour.sim"], commands).clean();
    assert!(said.contains("25\t}\nout[i] = 284\n"), "{said}");
    assert!(said.contains("hit at line 25 by work-item (6,0,0)\n25\t}\nout[i] = 344\n"), "{said}");
}

#[test]
fn an_editor_debugs_a_whole_program() {
    if with_pyopencl().is_some() {
        drive_adapter("program");
    }
}

#[test]
fn a_program_may_tidy_up_when_the_editor_leaves() {
    let scratch = Scratch::new();
    let script = "trap 'echo done > tidied; exit' TERM; echo ready; while :; do sleep 0.05; done";
    let mut command = scratch.command(OCLAIR);
    let mut adapter = command.arg("dap").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (adapter.stdin.take().unwrap(), adapter.stdout.take().unwrap());
    let launch = json!({ "command": "launch", "arguments": { "program": "sh", "args": ["-c", script] } });
    for request in [launch, json!({ "command": "configurationDone" })].map(|it| it.to_string()) {
        write!(input, "Content-Length: {}\r\n\r\n{request}", request.len()).unwrap();
    }
    read_until(&mut output, "ready");
    drop(input);
    assert!(adapter.wait().unwrap().success());
    assert_eq!(scratch.read("tidied"), "done\n");
}

#[test]
fn the_adapter_names_what_is_wrong_with_its_input() {
    let scratch = Scratch::new();
    with_input(&scratch, &["dap"], "Content-Length: 2\r\n\r\n[]").ends(2, "not a JSON object");
    let launch = r#"{"seq":1,"type":"request","command":"launch","arguments":{"program":"no.sim"}}"#;
    let said =
        with_input(&scratch, &["dap"], &format!("Content-Length: {}\r\n\r\n{launch}", launch.len())).clean();
    assert!(said.contains("there is no file no.sim"), "{said}");
}

#[test]
fn a_request_with_bad_arguments_fails_and_the_adapter_goes_on() {
    let requests = [
        json!({ "seq": 1, "command": "setBreakpoints", "arguments": { "source": {}, "breakpoints": [{}] } }),
        json!({ "seq": 2, "command": "threads" }),
    ];
    let framed =
        requests.map(|it| it.to_string()).map(|it| format!("Content-Length: {}\r\n\r\n{it}", it.len()));
    let said = with_input(&Scratch::new(), &["dap"], &framed.concat()).clean();
    assert!(said.contains(r#"missing field `line`","request_seq":1,"seq":1,"success":false"#), "{said}");
    assert!(said.contains(r#""request_seq":2,"seq":2,"success":true"#), "{said}");
}

#[test]
fn a_breakpoint_can_be_where_a_line_directive_says() {
    let scratch = Scratch::new();
    scratch.write("k.cl", "#line 40 \"src/fill.cl\"\nkernel void k(global int *a) {\n*a = 1;\n*a = 2;\n}\n");
    scratch.write("k.sim", "k.cl k 1 1 1 1 1 1 <size=4 fill=0>");
    let file = scratch.path("k.sim");
    let commands = "break fill.cl:42\ncontinue\nbacktrace\n";
    let said = with_input(&scratch, &["sim", "-i", file.to_str().unwrap()], commands).clean();
    assert!(said.contains("at line 4 (src/fill.cl:42)"), "{said}");
}
