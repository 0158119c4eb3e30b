//! Answers the editor's requests about a stopped launch. The threads are the work-items of the current group.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::stepping::{Paused, Resume, WorkItem};
use oclair_ir::SourceFile;

use super::Session;
use crate::error::Result;
use crate::protocol::{
    self, Body, EvaluateArguments, Event, KernelRequest, RequestId, SetVariableArguments, Source, StackFrame,
    StackTraceArguments, StepArguments, StopReason, Stopped, Thread, ValueDetails, Variable,
    VariablesArguments, VariablesFilter,
};
use crate::scope::{Scope, VariableKind};
use crate::shell::Shell;
use crate::source::UserFile;
use crate::value::{Value, format_xyz};

/// The most elements in one response, for editors that do not ask for pages.
const MAX_ELEMENTS: usize = 1000;

/// In the debug console, this marks a command of the shell.
const COMMAND_PREFIX: &str = "-exec ";

/// What a frame id or a variables reference stands for.
#[derive(Clone)]
pub(super) struct Handle {
    item: [u64; 3],
    /// The frame, in calls out from the innermost.
    depth: usize,
    kind: HandleKind,
}

#[derive(Clone)]
enum HandleKind {
    Frame,
    Variables(&'static [VariableKind]),
    /// The children of a value, and an expression for that value.
    Children(Value, String),
}

impl Handle {
    fn resolve<'l, 'a>(&self, launch: &'l Paused<'a>) -> Result<(WorkItem<'l, 'a>, Scope<'a>)> {
        let item =
            launch.group().find(|item| item.id() == self.item).ok_or("that work-item is in another group")?;
        Ok((item, Scope::of(launch, item, self.depth)?))
    }
}

/// The protocol's ids are positive and have 31 bits.
fn protocol_id(number: u64) -> u64 {
    number % (i32::MAX as u64) + 1
}

pub(super) fn thread_id(launch: &Paused<'_>, item: WorkItem<'_, '_>) -> u64 {
    let (range, id) = (launch.range(), item.id());
    protocol_id(
        (0..3).rev().fold(0, |linear, axis| linear * range.global[axis] + (id[axis] - range.offset[axis])),
    )
}

fn thread_by_id<'l, 'a>(launch: &'l Paused<'a>, id: u64) -> Result<WorkItem<'l, 'a>> {
    launch.group().find(|&item| thread_id(launch, item) == id).ok_or_else(|| "there is no such thread".into())
}

/// It depends on the text alone, so it stays valid from one launch to the next.
fn source_reference(source: &SourceFile) -> u64 {
    let mut hasher = DefaultHasher::new();
    source.text.hash(&mut hasher);
    protocol_id(hasher.finish())
}

pub(super) fn source_by_reference<'a>(launch: &Paused<'a>, reference: u64) -> Option<&'a SourceFile> {
    launch.kernel().program().module().sources.values().find(|source| source_reference(source) == reference)
}

impl Session<'_> {
    /// Responds to a request, and says how the launch resumes, if it does.
    pub(super) fn serve(
        &mut self,
        launch: &mut Paused<'_>,
        id: RequestId,
        request: KernelRequest,
    ) -> Option<Resume> {
        let mut resume = None;
        let mut step = |StepArguments { thread_id }, how| {
            let item = thread_by_id(launch, thread_id)?.id();
            if item != launch.current().id() {
                launch.select(item)?;
            }
            resume = Some(how);
            Ok(Body::Step {})
        };
        let result = match request {
            KernelRequest::Next(arguments) => step(arguments, Resume::Next),
            KernelRequest::StepIn(arguments) => step(arguments, Resume::Step),
            KernelRequest::StepOut(arguments) => step(arguments, Resume::Finish(0)),
            KernelRequest::Continue => {
                resume = Some(Resume::Continue);
                Ok(Body::Continue { all_threads_continued: true })
            }
            KernelRequest::Threads => Ok(threads(launch)),
            KernelRequest::StackTrace(arguments) => self.stack_trace(launch, arguments),
            KernelRequest::Scopes(arguments) => self.scopes(arguments.frame_id),
            KernelRequest::Variables(arguments) => self.variables(launch, arguments),
            KernelRequest::SetVariable(arguments) => self.set_variable(launch, arguments),
            KernelRequest::Evaluate(arguments) => match arguments.expression.strip_prefix(COMMAND_PREFIX) {
                Some(command) => return self.execute(launch, id, command),
                None => self.evaluate(launch, arguments),
            },
            KernelRequest::Source(arguments) => source_by_reference(launch, arguments.source_reference)
                .map(|source| Body::Source { content: source.text.to_string() })
                .ok_or_else(|| "that source is not in this program".into()),
            KernelRequest::Unsupported => Err(format!("`{}` is not supported", id.command)),
        };
        self.respond(id, result);
        resume
    }

    /// Runs a command of the shell, and tells the editor if it resumed the launch or switched work-items.
    fn execute(&mut self, launch: &mut Paused<'_>, id: RequestId, command: &str) -> Option<Resume> {
        let before = launch.current().id();
        let mut shell = Shell { launch, state: &mut self.state, out: String::new(), confirm: &|_| true };
        let resume = shell.execute(command);
        let body = Body::Evaluate { result: shell.out.trim_end().into(), details: ValueDetails::default() };
        let thread_id = thread_id(launch, launch.current());
        if resume.is_some() {
            self.send_event(Event::Continued { thread_id, all_threads_continued: true });
        }
        self.respond(id, Ok(body));
        if launch.current().id() != before {
            self.send_event(Event::Stopped(Stopped::new(StopReason::Goto, thread_id)));
        }
        resume
    }

    /// Gives the handle's id, which is never 0.
    fn add_handle(&mut self, handle: Handle) -> usize {
        self.handles.push(handle);
        self.handles.len()
    }

    fn handle(&self, id: usize) -> Result<Handle> {
        let handle = id.checked_sub(1).and_then(|index| self.handles.get(index));
        handle.cloned().ok_or_else(|| "that reference is from an earlier stop".into())
    }

    fn stack_trace(&mut self, launch: &Paused<'_>, arguments: StackTraceArguments) -> Result<Body> {
        let (module, item) = (launch.kernel().program().module(), thread_by_id(launch, arguments.thread_id)?);
        let (frames, first) = (item.frames(), arguments.start_frame.unwrap_or(0));
        let count = arguments.levels.filter(|&count| count > 0).unwrap_or(usize::MAX);
        let shown = frames.iter().enumerate().skip(first).take(count).map(|(depth, frame)| {
            let file = &module.sources[frame.span.file];
            let ((source, offset), position) = (self.editor_source(file), file.position(frame.span.start));
            StackFrame {
                id: self.add_handle(Handle { item: item.id(), depth, kind: HandleKind::Frame }),
                name: module.functions[frame.function].name.clone(),
                source,
                line: i64::from(position.line) - offset,
                column: position.column,
            }
        });
        Ok(Body::StackTrace { stack_frames: shown.collect(), total_frames: frames.len() })
    }

    /// What the editor should open for a source, and what to subtract from a line to get the line there.
    fn editor_source(&self, source: &SourceFile) -> (Source, i64) {
        let own = UserFile::on_disk(&std::path::absolute(&source.name).unwrap_or_default());
        match self.files.iter().chain([&own]).find_map(|file| Some((file, file.line_offset_in(source)?))) {
            Some((UserFile { path, .. }, offset)) => {
                let name = Some(path.file_name().unwrap_or_default().to_string_lossy().into());
                (Source { name, path: Some(path.to_string_lossy().into()), source_reference: None }, offset)
            }
            None => {
                let (name, source_reference) = (Some(source.name.clone()), Some(source_reference(source)));
                (Source { name, path: None, source_reference }, 0)
            }
        }
    }

    fn scopes(&mut self, frame_id: usize) -> Result<Body> {
        use VariableKind::{Local, Parameter, ProgramScope};
        let frame = self.handle(frame_id)?;
        let scopes = [("Locals", &[Parameter, Local][..]), ("Program scope", &[ProgramScope])];
        let scopes = scopes.map(|(name, kinds)| protocol::Scope {
            name: name.into(),
            variables_reference: self
                .add_handle(Handle { kind: HandleKind::Variables(kinds), ..frame.clone() }),
            expensive: false,
        });
        Ok(Body::Scopes { scopes: scopes.into() })
    }

    fn variables(&mut self, launch: &Paused<'_>, arguments: VariablesArguments) -> Result<Body> {
        let handle = self.handle(arguments.variables_reference)?;
        let (item, scope) = handle.resolve(launch)?;
        let wants_named = arguments.filter == Some(VariablesFilter::Named);
        let listed: Vec<_> = match &handle.kind {
            HandleKind::Frame => Vec::new(),
            HandleKind::Variables(kinds) => {
                let variables = kinds.iter().flat_map(|&kind| scope.variables(item, kind));
                variables.map(|(name, value)| (name.to_owned(), name.to_owned(), value)).collect()
            }
            HandleKind::Children(parent, _) if wants_named && parent.elements(item).is_some() => Vec::new(),
            HandleKind::Children(parent, expression) => {
                let count = arguments.count.filter(|&count| count > 0).unwrap_or(MAX_ELEMENTS);
                let children = parent.children(item, arguments.start.unwrap_or(0)).take(count);
                children.map(|it| (it.label, format!("{expression}{}", it.suffix), it.value)).collect()
            }
        };
        let variables = listed.into_iter().map(|(name, evaluate_name, value)| {
            let (value, details) = self.describe(item, handle.depth, value, &evaluate_name);
            Variable { name, evaluate_name, value, details }
        });
        Ok(Body::Variables { variables: variables.collect() })
    }

    /// The text of the value of `expression`, and what the editor needs to expand it.
    fn describe(
        &mut self,
        item: WorkItem<'_, '_>,
        depth: usize,
        value: Value,
        expression: &str,
    ) -> (String, ValueDetails) {
        let text = value.show(item);
        let mut details = ValueDetails {
            type_name: Some(value.types.name(value.ty)),
            variables_reference: 0,
            indexed_variables: value.elements(item).map(|(_, count)| count.min(i32::MAX as u64)),
        };
        if value.children(item, 0).next().is_some() {
            let is_postfix = expression.chars().all(|it| it.is_alphanumeric() || "_.[]".contains(it));
            let expression = if is_postfix { expression.into() } else { format!("({expression})") };
            let kind = HandleKind::Children(value, expression);
            details.variables_reference = self.add_handle(Handle { item: item.id(), depth, kind });
        }
        (text, details)
    }

    fn evaluate(&mut self, launch: &Paused<'_>, arguments: EvaluateArguments) -> Result<Body> {
        let frame = match arguments.frame_id {
            None => Handle { item: launch.current().id(), depth: 0, kind: HandleKind::Frame },
            Some(id) => self.handle(id)?,
        };
        let ((item, scope), expression) = (frame.resolve(launch)?, &arguments.expression);
        let (result, details) =
            self.describe(item, frame.depth, scope.evaluate(item, expression)?, expression);
        Ok(Body::Evaluate { result, details })
    }

    fn set_variable(&mut self, launch: &mut Paused<'_>, arguments: SetVariableArguments) -> Result<Body> {
        let (handle, name) = (self.handle(arguments.variables_reference)?, arguments.name);
        let target = match &handle.kind {
            HandleKind::Children(_, parent) if name.starts_with('[') => format!("{parent}{name}"),
            HandleKind::Children(_, parent) => format!("{parent}.{name}"),
            _ => name,
        };
        let (_, scope) = handle.resolve(launch)?;
        scope.assign(launch, handle.item, &format!("{target} = {}", arguments.value))?;
        let (item, _) = handle.resolve(launch)?;
        let (value, details) = self.describe(item, handle.depth, scope.evaluate(item, &target)?, &target);
        Ok(Body::SetVariable { value, details })
    }
}

fn threads(launch: &Paused<'_>) -> Body {
    let is_shown = |item: &WorkItem<'_, '_>| !item.has_finished() || item.id() == launch.current().id();
    let thread = |item: WorkItem<'_, '_>| Thread {
        id: thread_id(launch, item),
        name: format!("work-item {}", format_xyz(item.id())),
    };
    Body::Threads { threads: launch.group().filter(is_shown).map(thread).collect() }
}
