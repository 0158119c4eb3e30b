//! Answers the editor's requests about a stopped launch. The threads are the work-items of the current group.

use std::hash::{DefaultHasher, Hash, Hasher};

use oclair_ir::SourceFile;
use oclair_sim::debug::{Paused, Resume, WorkItem};
use serde_json::{Value, json};

use super::{Link, Session};
use crate::console::Shell;
use crate::scope::{Kind, Scope};
use crate::source::File;
use crate::{Answer, triple, value};

/// The most elements in one response, for editors that do not ask for pages.
const MAX_ELEMENTS: u64 = 1000;

/// In the debug console, this comes before a command of `-i`.
const COMMAND_PREFIX: &str = "-exec ";

/// A frame of a work-item, or something that is seen from there.
#[derive(Clone)]
pub(super) struct Handle {
    item: [u64; 3],
    depth: usize,
    subject: Subject,
}

#[derive(Clone)]
enum Subject {
    Frame,
    Variables(&'static [Kind]),
    /// The parts of a value, and an expression for the whole.
    Parts(value::Value, String),
}

/// The protocol's ids are positive and have 31 bits.
fn small_id(number: u64) -> u64 {
    number % (i32::MAX as u64) + 1
}

pub(super) fn thread_id(launch: &Paused<'_>, item: WorkItem<'_, '_>) -> u64 {
    let (range, id) = (launch.range(), item.id());
    small_id(
        (0..3).rev().fold(0, |linear, axis| linear * range.global[axis] + (id[axis] - range.offset[axis])),
    )
}

/// It depends on the text alone, so it holds from one launch to the next.
fn source_reference(source: &SourceFile) -> u64 {
    let mut hasher = DefaultHasher::new();
    source.text.hash(&mut hasher);
    small_id(hasher.finish())
}

pub(super) fn referenced<'a>(launch: &Paused<'a>, reference: &Value) -> Option<&'a SourceFile> {
    launch.kernel().program().module().sources.values().find(|source| *reference == source_reference(source))
}

fn thread<'l, 'a>(launch: &'l Paused<'a>, arguments: &Value) -> Answer<WorkItem<'l, 'a>> {
    launch
        .group()
        .find(|&item| arguments["threadId"] == thread_id(launch, item))
        .ok_or_else(|| "there is no such thread".into())
}

impl Handle {
    fn open<'l, 'a>(&self, launch: &'l Paused<'a>) -> Answer<(WorkItem<'l, 'a>, Scope<'a>)> {
        let item =
            launch.group().find(|item| item.id() == self.item).ok_or("that work-item is in another group")?;
        Ok((item, Scope::of(launch, item, self.depth)?))
    }
}

impl Session<'_> {
    /// Responds to a request, and says how the launch goes on, if it does.
    pub(super) fn serve(&mut self, launch: &mut Paused<'_>, request: &Value) -> Option<Resume> {
        let (arguments, mut resume) = (&request["arguments"], None);
        let mut step = |how| {
            let id = thread(launch, arguments)?.id();
            if id != launch.current().id() {
                launch.select(id)?;
            }
            resume = Some(how);
            Ok(json!({}))
        };
        let text = arguments["expression"].as_str().unwrap_or_default();
        let answer = match request["command"].as_str().unwrap_or_default() {
            "next" => step(Resume::Next),
            "stepIn" => step(Resume::Step),
            "stepOut" => step(Resume::Finish(0)),
            "continue" => {
                resume = Some(Resume::Continue);
                Ok(json!({ "allThreadsContinued": true }))
            }
            "threads" => Ok(threads(launch)),
            "stackTrace" => self.stack_trace(launch, arguments),
            "scopes" => self.scopes(arguments),
            "variables" => self.variables(launch, arguments),
            "setVariable" => self.set_variable(launch, arguments),
            "evaluate" => match text.strip_prefix(COMMAND_PREFIX) {
                Some(command) => return self.execute(launch, request, command),
                None => self.evaluate(launch, arguments, text),
            },
            "source" => referenced(launch, &arguments["sourceReference"])
                .map(|source| json!({ "content": *source.text }))
                .ok_or_else(|| "that source is not in this program".into()),
            other => Err(format!("`{other}` is not supported")),
        };
        self.link.send(&Link::response(request, answer));
        resume
    }

    fn execute(&mut self, launch: &mut Paused<'_>, request: &Value, command: &str) -> Option<Resume> {
        let before = launch.current().id();
        let mut shell = Shell { launch, state: &mut self.state, out: String::new(), confirm: &|_| true };
        let resume = shell.execute(command);
        let body = json!({ "result": shell.out.trim_end(), "variablesReference": 0 });
        let id = thread_id(launch, launch.current());
        if resume.is_some() {
            self.link.send(&Link::event("continued", json!({ "threadId": id, "allThreadsContinued": true })));
        }
        self.link.send(&Link::response(request, Ok(body)));
        if launch.current().id() != before {
            self.link.send(&Link::event(
                "stopped",
                json!({ "reason": "goto", "threadId": id, "allThreadsStopped": true }),
            ));
        }
        resume
    }

    fn add(&mut self, handle: Handle) -> usize {
        self.handles.push(handle);
        self.handles.len()
    }

    fn handle(&self, id: &Value) -> Answer<Handle> {
        let handle = id.as_u64().and_then(|id| self.handles.get((id as usize).checked_sub(1)?));
        handle.cloned().ok_or_else(|| "that reference is from an earlier stop".into())
    }

    fn stack_trace(&mut self, launch: &Paused<'_>, arguments: &Value) -> Answer<Value> {
        let (module, item) = (launch.kernel().program().module(), thread(launch, arguments)?);
        let frames = item.frames();
        let first = arguments["startFrame"].as_u64().unwrap_or(0) as usize;
        let count = arguments["levels"]
            .as_u64()
            .filter(|&count| count > 0)
            .map_or(usize::MAX, |count| count as usize);
        let shown = frames.iter().enumerate().skip(first).take(count).map(|(depth, frame)| {
            let file = &module.sources[frame.span.file];
            let ((source, shift), position) = (self.source(file), file.position(frame.span.start));
            json!({
                "id": self.add(Handle { item: item.id(), depth, subject: Subject::Frame }),
                "name": module.functions[frame.function].name,
                "source": source,
                "line": i64::from(position.line) - shift,
                "column": position.column,
            })
        });
        Ok(json!({ "stackFrames": shown.collect::<Vec<_>>(), "totalFrames": frames.len() }))
    }

    /// What the editor should open for a source, and how many lines earlier its text stands there.
    fn source(&self, source: &SourceFile) -> (Value, i64) {
        let own = File::on_disk(&std::path::absolute(&source.name).unwrap_or_default());
        match self.files.iter().chain([&own]).find_map(|file| Some((file, file.shift_to(source)?))) {
            Some((File { path, .. }, shift)) => {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                (json!({ "name": name, "path": path.to_string_lossy() }), shift)
            }
            None => (json!({ "name": source.name, "sourceReference": source_reference(source) }), 0),
        }
    }

    fn scopes(&mut self, arguments: &Value) -> Answer<Value> {
        let frame = self.handle(&arguments["frameId"])?;
        let scopes =
            [("Locals", &[Kind::Parameter, Kind::Local][..]), ("Program scope", &[Kind::ProgramScope])];
        let scopes = scopes.map(|(name, kinds)| {
            let reference = self.add(Handle { subject: Subject::Variables(kinds), ..frame.clone() });
            json!({ "name": name, "variablesReference": reference, "expensive": false })
        });
        Ok(json!({ "scopes": scopes }))
    }

    fn variables(&mut self, launch: &Paused<'_>, arguments: &Value) -> Answer<Value> {
        let handle = self.handle(&arguments["variablesReference"])?;
        let (item, scope) = handle.open(launch)?;
        let named: Vec<_> = match &handle.subject {
            Subject::Frame => Vec::new(),
            Subject::Variables(kinds) => {
                let variables = kinds.iter().flat_map(|&kind| scope.variables(item, kind));
                variables.map(|(name, value)| (name.to_owned(), name.to_owned(), value)).collect()
            }
            Subject::Parts(whole, _) if arguments["filter"] == "named" && whole.elements(item).is_some() => {
                Vec::new()
            }
            Subject::Parts(whole, text) => {
                let count = arguments["count"].as_u64().filter(|&count| count > 0).unwrap_or(MAX_ELEMENTS);
                let parts = whole.parts(item, arguments["start"].as_u64().unwrap_or(0)).take(count as usize);
                parts.map(|part| (part.label, format!("{text}{}", part.suffix), part.value)).collect()
            }
        };
        let variables = named.into_iter().map(|(name, text, value)| {
            let mut variable = self.present(item, handle.depth, value, &text, "value");
            (variable["name"], variable["evaluateName"]) = (name.into(), text.into());
            variable
        });
        Ok(json!({ "variables": variables.collect::<Vec<_>>() }))
    }

    /// The fields that describe a value. Responses differ in the `key` of its text.
    fn present(
        &mut self,
        item: WorkItem<'_, '_>,
        depth: usize,
        value: value::Value,
        text: &str,
        key: &str,
    ) -> Value {
        let mut fields =
            json!({ key: value.show(item), "type": value.types.name(value.ty), "variablesReference": 0 });
        if let Some((_, count)) = value.elements(item) {
            fields["indexedVariables"] = count.min(i32::MAX as u64).into();
        }
        if value.parts(item, 0).next().is_some() {
            let is_postfix = text.chars().all(|it| it.is_alphanumeric() || "_.[]".contains(it));
            let text = if is_postfix { text.into() } else { format!("({text})") };
            fields["variablesReference"] =
                self.add(Handle { item: item.id(), depth, subject: Subject::Parts(value, text) }).into();
        }
        fields
    }

    fn evaluate(&mut self, launch: &Paused<'_>, arguments: &Value, text: &str) -> Answer<Value> {
        let frame = match &arguments["frameId"] {
            Value::Null => Handle { item: launch.current().id(), depth: 0, subject: Subject::Frame },
            id => self.handle(id)?,
        };
        let (item, scope) = frame.open(launch)?;
        Ok(self.present(item, frame.depth, scope.evaluate(item, text)?, text, "result"))
    }

    fn set_variable(&mut self, launch: &mut Paused<'_>, arguments: &Value) -> Answer<Value> {
        let handle = self.handle(&arguments["variablesReference"])?;
        let [name, new] = ["name", "value"].map(|key| arguments[key].as_str().unwrap_or_default());
        let target = match &handle.subject {
            Subject::Parts(_, whole) if name.starts_with('[') => format!("{whole}{name}"),
            Subject::Parts(_, whole) => format!("{whole}.{name}"),
            _ => name.into(),
        };
        let (_, scope) = handle.open(launch)?;
        scope.assign(launch, handle.item, &format!("{target} = {new}"))?;
        let (item, _) = handle.open(launch)?;
        Ok(self.present(item, handle.depth, scope.evaluate(item, &target)?, &target, "value"))
    }
}

fn threads(launch: &Paused<'_>) -> Value {
    let is_shown = |item: &WorkItem<'_, '_>| !item.has_finished() || item.id() == launch.current().id();
    let thread = |item: WorkItem<'_, '_>| {
        let name = format!("work-item {}", triple(item.id()));
        json!({ "id": thread_id(launch, item), "name": name })
    };
    json!({ "threads": launch.group().filter(is_shown).map(thread).collect::<Vec<_>>() })
}
