//! Plays an editor to a server that runs in this process.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lsp_server::{Connection, Message, Notification, Request};
use oclair_clc::Target;
use serde_json::{Value, json};

pub struct Editor {
    connection: Connection,
    folder: tempfile::TempDir,
    version: i32,
    /// The latest diagnostics of each file, by its name.
    shown: HashMap<String, Value>,
}

/// The only device that the tests pose as has no `double`.
fn load_target(name: &str) -> Result<Target, String> {
    (name == "minimum")
        .then(|| Target { extensions: Vec::new(), ..Target::default() })
        .ok_or("no such device".into())
}

/// Takes the `§` out of a text, and gives its position.
pub fn without_cursor(marked: &str) -> (String, Value) {
    let (before, after) = marked.split_once('§').unwrap_or((marked, ""));
    let lines = before.replace("\r\n", "\n").replace('\r', "\n");
    let column = lines.rsplit('\n').next().unwrap().encode_utf16().count();
    (format!("{before}{after}"), json!({ "line": lines.matches('\n').count(), "character": column }))
}

/// A range as `line:start-end`, counted from 0.
pub fn range(range: &Value) -> String {
    format!("{}:{}-{}", range["start"]["line"], range["start"]["character"], range["end"]["character"])
}

/// A location as `name:line:start-end`.
pub fn location(location: &Value) -> String {
    format!("{}:{}", name_in(&location["uri"]), range(&location["range"]))
}

fn name_in(uri: &Value) -> &str {
    uri.as_str().unwrap().rsplit('/').next().unwrap()
}

pub fn each(list: &Value, show: impl Fn(&Value) -> String) -> Vec<String> {
    list.as_array().into_iter().flatten().map(show).collect()
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

impl Editor {
    pub fn new() -> Self {
        Self::in_folder("t\u{e9}st #folder".as_ref())
    }

    pub fn in_folder(prefix: &Path) -> Self {
        let (connection, server) = Connection::memory();
        let options = oclair_lsp::Options { build_options: None, like: None, report: None, load_target };
        std::thread::spawn(move || oclair_lsp::serve(server, options));
        let folder = tempfile::Builder::new().prefix(prefix).tempdir().unwrap();
        let mut editor = Self { connection, folder, version: 0, shown: HashMap::new() };
        editor.request("initialize", json!({ "capabilities": {}, "rootUri": editor.uri("") }));
        editor.notify("initialized", json!({}));
        editor
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn uri(&self, name: &str) -> String {
        let path = self.path(name);
        let escaped =
            percent_encoding::percent_encode(path.as_os_str().as_encoded_bytes(), percent_encoding::CONTROLS);
        let escaped = escaped.to_string().replace(' ', "%20").replace('#', "%23").replace('\\', "/");
        format!("file:///{}", escaped.trim_start_matches('/'))
    }

    pub fn save(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn notify(&self, method: &str, parameters: Value) {
        self.connection.sender.send(Notification::new(method.into(), parameters).into()).unwrap();
    }

    pub fn open(&mut self, name: &str, text: &str) {
        self.version += 1;
        let document =
            json!({ "uri": self.uri(name), "languageId": "opencl", "version": self.version, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn change(&mut self, name: &str, change: Value) {
        self.version += 1;
        let document = json!({ "uri": self.uri(name), "version": self.version });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        );
    }

    fn receive(&mut self) -> Option<Result<Value, i32>> {
        // Only a hang takes this long.
        match self.connection.receiver.recv_timeout(Duration::from_secs(120)) {
            Ok(Message::Response(response)) => {
                return Some(response.response_result.map_err(|error| error.code));
            }
            Ok(Message::Notification(it)) if it.method == "textDocument/publishDiagnostics" => {
                self.shown.insert(name_in(&it.params["uri"]).into(), it.params)
            }
            other => panic!("{other:?} while showing {:#?}", self.shown),
        };
        None
    }

    pub fn try_request(&mut self, method: &str, parameters: Value) -> Result<Value, i32> {
        self.connection.sender.send(Request::new(1.into(), method.into(), parameters).into()).unwrap();
        std::iter::repeat_with(|| self.receive()).flatten().next().unwrap()
    }

    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        self.try_request(method, parameters).unwrap()
    }

    pub fn try_at(&mut self, method: &str, name: &str, position: &Value) -> Result<Value, i32> {
        let context = json!({ "includeDeclaration": true, "triggerKind": 1 });
        let parameters =
            json!({ "textDocument": { "uri": self.uri(name) }, "position": position, "context": context });
        self.try_request(&format!("textDocument/{method}"), parameters)
    }

    /// Opens `a.cl` with this text, and asks about the place of its `§`.
    pub fn ask(&mut self, method: &str, marked: &str) -> Value {
        let (text, position) = without_cursor(marked);
        self.open("a.cl", &text);
        self.try_at(method, "a.cl", &position).unwrap()
    }

    /// Waits until a file has diagnostics at these ranges, each with this in its message, and gives them.
    pub fn shows(&mut self, name: &str, expected: &[(&str, &str)]) -> Value {
        loop {
            let all = self.shown.get(name).map(|it| it["diagnostics"].as_array().unwrap());
            let agrees = |(it, (at, message)): (&Value, &(&str, &str))| {
                range(&it["range"]) == *at && text(&it["message"]).contains(message)
            };
            if let Some(all) =
                all.filter(|all| all.len() == expected.len() && all.iter().zip(expected).all(agrees))
            {
                return all.clone().into();
            }
            eprintln!("{name} shows {}", self.shown.get(name).unwrap_or(&Value::Null));
            self.receive();
        }
    }
}
