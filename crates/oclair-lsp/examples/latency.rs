//! Measures the processor time that the server takes to answer, while a word is typed into a file.
//!
//! ```sh
//! cargo run --release -p oclair-lsp --example latency -- /usr/share/darktable/kernels/basic.cl
//! ```

use std::time::Duration;

use cpu_time::ProcessTime;
use lsp_server::{Connection, Message, Notification, Request};
use serde_json::{Value, json};

const TYPED: &str = "get_global_id(0) + 1;";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::path::absolute(std::env::args().nth(1).ok_or("name a file of OpenCL C")?)?;
    let (uri, source) = (format!("file://{}", path.display()), oclair_clc::files::read_source(&path)?);
    let (editor, server) = Connection::memory();
    let load_target = |_: &str| Ok(oclair_clc::Target::default());
    let options = oclair_lsp::Options { build_options: None, like: None, report: None, load_target };
    std::thread::spawn(move || oclair_lsp::serve(server, options));
    // Every message is also encoded and decoded, as it would be for a pipe.
    let through_text = |message: Message| {
        let mut bytes = Vec::new();
        message.write(&mut bytes)?;
        Message::read(&mut &bytes[..])?.ok_or(std::io::Error::other("no message"))
    };
    let time = |messages: Vec<Message>| -> Result<Duration, Box<dyn std::error::Error>> {
        let (start, is_request) = (ProcessTime::now(), matches!(messages.last(), Some(Message::Request(_))));
        for message in messages {
            editor.sender.send(through_text(message)?)?;
        }
        while matches!(through_text(editor.receiver.recv()?)?, Message::Response(_)) != is_request {}
        Ok(start.elapsed())
    };
    let notification = |method: &str, parameters: Value| Notification::new(method.into(), parameters).into();
    let request = |method: &str, parameters: Value| Request::new(1.into(), method.into(), parameters).into();
    time(vec![request("initialize", json!({ "capabilities": {} }))])?;
    let document = json!({ "uri": uri, "languageId": "opencl", "version": 0, "text": source });
    let opening = time(vec![notification("textDocument/didOpen", json!({ "textDocument": document }))])?;
    println!("{:28} {opening:8.1?}", "opening");

    let (before, after) = source.split_at(source.rfind('}').ok_or("the file has no function")?);
    let (line, column) = (before.matches('\n').count(), before.rsplit('\n').next().unwrap_or_default().len());
    let mut version = 0;
    for method in ["publishDiagnostics", "completion", "hover", "signatureHelp"] {
        let mut times = Vec::new();
        for typed in 0..=TYPED.len() {
            version += 1;
            let document = json!({ "uri": uri, "version": version });
            let changes = json!([{ "text": format!("{before}{}{after}", &TYPED[..typed]) }]);
            let place = json!({ "textDocument": document, "position": { "line": line, "character": column + typed } });
            let change = notification(
                "textDocument/didChange",
                json!({ "textDocument": document, "contentChanges": changes }),
            );
            let question =
                (method != "publishDiagnostics").then(|| request(&format!("textDocument/{method}"), place));
            times.push(time([change].into_iter().chain(question).collect())?);
        }
        times.sort();
        println!(
            "a change, {method:18} {:8.1?} median, {:8.1?} worst",
            times[times.len() / 2],
            times[times.len() - 1]
        );
    }
    Ok(())
}
