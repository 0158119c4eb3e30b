//! The main loop: takes the editor's messages in order, and publishes diagnostics when none is waiting.

use std::collections::HashMap;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use gen_lsp_types::{
    CompletionParams, Diagnostic, DidChangeTextDocumentParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, DocumentSymbolParams, LspNotificationMethod as Event,
    LspRequestMethod as Method, Position, PublishDiagnosticsParams, ReferenceParams,
    TextDocumentPositionParams, Uri, WorkspaceSymbolParams,
};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde::Serialize;
use serde_json::{Value, from_value, json, to_value};

use crate::project::Options;
use crate::workspace::{View, Workspace};
use crate::{completion, diagnostics, files, hover, navigation, signatures, symbols};

type Failure = Box<dyn Error + Send + Sync>;

/// How long to wait for another message, before diagnostics are made that it might outdate.
const SETTLING_TIME: Duration = Duration::from_millis(1);

/// How often files on disk are checked for changes.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

const BUG: &str = "internal error in the language server; this is a bug in oclair";

/// Talks to an editor on standard input and output, until it says to exit or goes away.
pub fn serve_stdio(options: Options) -> Result<(), Failure> {
    let (connection, threads) = Connection::stdio();
    let outcome = serve(connection, options);
    // Input that cannot be read looks like an editor that has left, and only the thread knows the cause.
    if outcome.as_ref().is_err_and(|error| !error.is::<EditorLeft>()) {
        return outcome;
    }
    threads.join()?;
    outcome
}

/// Serves one editor. As the protocol has it, an end without a `shutdown` request is an error.
pub fn serve(connection: Connection, options: Options) -> Result<(), Failure> {
    oclair_clc::on_deep_stack(move || {
        let (id, parameters) = connection.initialize_start().map_err(|error| -> Failure {
            if error.channel_is_disconnected() { EditorLeft.into() } else { error.into() }
        })?;
        connection.sender.send(Response::new_ok(id, introduction()).into())?;
        let folders = parameters["workspaceFolders"].as_array().into_iter().flatten().map(|it| &it["uri"]);
        let roots = folders.chain([&parameters["rootUri"]]).filter_map(Value::as_str);
        let roots = roots.map(|uri| files::path_of(&uri.into())).filter(|path| path.is_absolute()).collect();
        Server { connection, workspace: Workspace::new(options, roots), published: HashMap::new() }.run()
    })?
}

#[derive(Debug, thiserror::Error)]
#[error("the editor left without asking the server to shut down")]
struct EditorLeft;

fn introduction() -> Value {
    json!({
        "serverInfo": { "name": "oclair", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "change": 1, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "documentHighlightProvider": true,
            "completionProvider": { "triggerCharacters": [".", ">", "#"] },
            "signatureHelpProvider": { "triggerCharacters": ["(", ","], "retriggerCharacters": [")"] },
            "documentSymbolProvider": true,
            "workspaceSymbolProvider": true,
        },
    })
}

struct Server {
    connection: Connection,
    workspace: Workspace,
    /// What the editor shows for each file, and for which version of it.
    published: HashMap<Uri, (Option<i32>, Vec<Diagnostic>)>,
}

impl Server {
    fn run(mut self) -> Result<(), Failure> {
        let (mut is_outdated, mut is_shut_down) = (false, false);
        loop {
            match self.connection.receiver.recv_timeout(if is_outdated {
                SETTLING_TIME
            } else {
                POLL_INTERVAL
            }) {
                Ok(Message::Request(request)) if is_shut_down => self.send(Response::new_err(
                    request.id,
                    ErrorCode::InvalidRequest as i32,
                    "the server has shut down".into(),
                ))?,
                Ok(Message::Request(request)) => {
                    is_shut_down = Method::from(&*request.method) == Method::Shutdown;
                    is_outdated |= self.workspace.poll();
                    self.respond(request)?;
                }
                Ok(Message::Notification(it)) if Event::from(&*it.method) == Event::Exit => break,
                Ok(Message::Notification(notification)) => {
                    is_outdated = true;
                    self.attempt(|workspace| apply(workspace, notification))?;
                }
                Ok(Message::Response(_)) => {}
                Err(error) if error.is_disconnected() => break,
                Err(_) => {
                    if (std::mem::take(&mut is_outdated) | self.workspace.poll()) && !is_shut_down {
                        self.publish()?;
                    }
                }
            }
        }
        if is_shut_down { Ok(()) } else { Err(EditorLeft.into()) }
    }

    fn send(&self, message: impl Into<Message>) -> Result<(), Failure> {
        self.connection.sender.send(message.into()).map_err(|_| EditorLeft.into())
    }

    fn notify(&self, event: Event<'_>, parameters: impl Serialize) -> Result<(), Failure> {
        self.send(Notification::new(event.as_str().into(), parameters))
    }

    /// Does work that has no response, and logs its failure in the editor. A bug must not end the session.
    fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut Workspace) -> serde_json::Result<T>,
    ) -> Result<Option<T>, Failure> {
        let message = match catch_unwind(AssertUnwindSafe(|| work(&mut self.workspace))) {
            Ok(Ok(result)) => return Ok(Some(result)),
            Ok(Err(error)) => format!("a notification's parameters are wrong: {error}"),
            Err(_) => BUG.into(),
        };
        self.notify(Event::WindowLogMessage, json!({ "type": 1, "message": message })).map(|()| None)
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Result<(), Failure> {
        let (code, message) =
            match catch_unwind(AssertUnwindSafe(|| answer(&mut self.workspace, &method, params))) {
                Ok(Ok(Some(result))) => return self.send(Response { id, response_result: Ok(result) }),
                Ok(Ok(None)) => (ErrorCode::MethodNotFound, format!("`{method}` is not supported")),
                Ok(Err(error)) => (ErrorCode::InvalidParams, error.to_string()),
                Err(_) => (ErrorCode::InternalError, BUG.into()),
            };
        self.send(Response::new_err(id, code as i32, message))
    }

    /// Sends the diagnostics of each file that has other ones now, or a new version.
    fn publish(&mut self) -> Result<(), Failure> {
        let Some(current) = self.attempt(|workspace| Ok(diagnostics::all(workspace)))? else { return Ok(()) };
        let version = |uri: &Uri| self.workspace.documents().find(|it| it.uri == *uri).map(|it| it.version);
        let current: HashMap<_, _> =
            current.into_iter().map(|(uri, all)| (uri.clone(), (version(&uri), all))).collect();
        let cleared =
            self.published.keys().filter(|uri| !current.contains_key(uri)).map(|uri| (uri, None, Vec::new()));
        let changed = current.iter().filter(|(uri, now)| self.published.get(uri) != Some(now));
        for (uri, version, diagnostics) in
            cleared.chain(changed.map(|(uri, (version, all))| (uri, *version, all.clone())))
        {
            self.notify(
                Event::TextDocumentPublishDiagnostics,
                PublishDiagnosticsParams { uri: uri.clone(), version, diagnostics },
            )?;
        }
        self.published = current;
        Ok(())
    }
}

fn apply(workspace: &mut Workspace, Notification { method, params }: Notification) -> serde_json::Result<()> {
    match Event::from(&*method) {
        Event::TextDocumentDidOpen => {
            let document = from_value::<DidOpenTextDocumentParams>(params)?.text_document;
            workspace.open(document.uri, document.version, document.text);
        }
        Event::TextDocumentDidChange => {
            let DidChangeTextDocumentParams { text_document: document, content_changes } =
                from_value(params)?;
            workspace.change(&document.text_document_identifier.uri, document.version, content_changes);
        }
        Event::TextDocumentDidClose => {
            workspace.close(&from_value::<DidCloseTextDocumentParams>(params)?.text_document.uri)
        }
        _ => {}
    }
    Ok(())
}

/// The result of a request, unless its method is unknown. It is null for a document that is not open.
fn answer(workspace: &mut Workspace, method: &str, params: Value) -> serde_json::Result<Option<Value>> {
    fn at<T: Serialize>(
        workspace: &mut Workspace,
        place: TextDocumentPositionParams,
        answer: impl FnOnce(&View, Position) -> Option<T>,
    ) -> serde_json::Result<Value> {
        to_value(workspace.view(&place.text_document.uri).and_then(|view| answer(&view, place.position)))
    }
    let result = match Method::from(method) {
        Method::Shutdown => Ok(Value::Null),
        Method::TextDocumentHover => at(workspace, from_value(params)?, hover::hover),
        Method::TextDocumentDefinition => at(workspace, from_value(params)?, navigation::definition),
        Method::TextDocumentDocumentHighlight => at(workspace, from_value(params)?, navigation::highlights),
        Method::TextDocumentSignatureHelp => at(workspace, from_value(params)?, signatures::help),
        Method::TextDocumentCompletion => {
            let CompletionParams { context, text_document_position_params: place, .. } = from_value(params)?;
            let is_automatic = context.is_some_and(|it| it.trigger_character.is_some());
            at(workspace, place, |view, position| completion::complete(view, position, is_automatic))
        }
        Method::TextDocumentReferences => {
            let ReferenceParams { context, text_document_position_params: place, .. } = from_value(params)?;
            let view = workspace.view(&place.text_document.uri);
            to_value(view.and_then(|view| {
                navigation::references(workspace, &view, place.position, context.include_declaration)
            }))
        }
        Method::TextDocumentDocumentSymbol => {
            let view = workspace.view(&from_value::<DocumentSymbolParams>(params)?.text_document.uri);
            to_value(view.as_ref().map(symbols::outline))
        }
        Method::WorkspaceSymbol => {
            to_value(symbols::search(workspace, &from_value::<WorkspaceSymbolParams>(params)?.query))
        }
        _ => return Ok(None),
    };
    result.map(Some)
}
