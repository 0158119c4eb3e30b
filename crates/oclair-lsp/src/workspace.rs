//! The open documents, and the units that they belong to. A unit is checked when it is needed, and forgotten when
//! anything that it was made from changes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gen_lsp_types::{Location, Position, TextDocumentContentChangeEvent as Change, Uri};
use oclair_clc::Severity;
use oclair_clc::analysis::Analysis;
use oclair_ir::{FileId, SourceFile, Span};

use crate::files::{self, Watched, identity};
use crate::positions;
use crate::project::{Options, Project, is_source};

/// The most files that are checked for one request, or to find what includes a header.
const MAX_SEARCHED: usize = 500;

pub struct Workspace {
    options: Options,
    /// The folders that the editor has open.
    roots: Vec<PathBuf>,
    /// By the identity of each file.
    documents: BTreeMap<PathBuf, Document>,
    /// By folder.
    projects: HashMap<PathBuf, Rc<Project>>,
    /// By the identity of the main file.
    units: HashMap<PathBuf, Rc<Unit>>,
}

pub struct Document {
    pub uri: Uri,
    pub path: PathBuf,
    pub version: i32,
    pub text: SourceFile,
    /// The file that it is checked as a part of, since it may need what that declares first.
    includer: Option<PathBuf>,
}

/// A main file with all that it includes.
pub struct Unit {
    pub analysis: Analysis,
    pub project: Rc<Project>,
    /// The identity and the URI of each source that is a file, by the compiler's name for it.
    files: HashMap<String, (PathBuf, Uri)>,
    /// The identities of the files that it looked for, whether they exist or not.
    wanted: HashSet<PathBuf>,
    watched: Watched,
}

/// A document within its unit.
pub struct View {
    pub unit: Rc<Unit>,
    pub file: FileId,
}

impl Unit {
    pub fn identity(&self, file: FileId) -> Option<&Path> {
        Some(&self.files.get(&self.analysis.sources().get(file)?.name)?.0)
    }

    /// `None` for a span of no file, as in a macro from the build options.
    pub fn location(&self, span: Span) -> Option<Location> {
        let source = self.analysis.sources().get(span.file)?;
        Some(Location { uri: self.files.get(&source.name)?.1.clone(), range: positions::range(source, span) })
    }

    fn view(self: Rc<Self>, identity: &Path) -> Option<View> {
        let file = self.analysis.sources().ids().find(|&file| self.identity(file) == Some(identity))?;
        Some(View { unit: self, file })
    }
}

impl View {
    pub fn source(&self) -> &SourceFile {
        &self.unit.analysis.sources()[self.file]
    }

    pub fn offset(&self, position: Position) -> u32 {
        positions::offset(self.source(), position)
    }
}

impl Workspace {
    pub fn new(options: Options, roots: Vec<PathBuf>) -> Self {
        Self { options, roots, documents: BTreeMap::new(), projects: HashMap::new(), units: HashMap::new() }
    }

    pub fn documents(&self) -> impl Iterator<Item = &Document> {
        self.documents.values()
    }

    fn key(&self, uri: &Uri) -> Option<PathBuf> {
        self.documents.iter().find(|(_, it)| it.uri == *uri).map(|(key, _)| key.clone())
    }

    pub fn open(&mut self, uri: Uri, version: i32, text: String) {
        let path = files::path_of(&uri);
        let (key, text) = (identity(&path), SourceFile::new("", text));
        self.forget(&key);
        self.documents
            .insert(key.clone(), Document { uri, path: path.clone(), version, text, includer: None });
        let includer = self.find_includer(&path, &key);
        self.documents.entry(key).and_modify(|document| document.includer = includer);
    }

    pub fn change(&mut self, uri: &Uri, version: i32, changes: Vec<Change>) {
        let Some(key) = self.key(uri) else { return };
        self.forget(&key);
        let Some(document) = self.documents.get_mut(&key) else { return };
        document.version = version;
        for change in changes {
            let text = match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let [start, end] = [part.range.start, part.range.end]
                        .map(|position| positions::offset(&document.text, position) as usize);
                    [&document.text.text[..start], &part.text, &document.text.text[end.max(start)..]].concat()
                }
            };
            document.text = SourceFile::new("", text);
        }
    }

    pub fn close(&mut self, uri: &Uri) {
        self.documents.retain(|_, document| document.uri != *uri);
        self.units.clear();
    }

    fn forget(&mut self, identity: &Path) {
        self.units.retain(|_, unit| !unit.wanted.contains(identity));
    }

    /// Forgets what was made from files that have changed on disk, and returns whether there was any.
    pub fn poll(&mut self) -> bool {
        let counts = (self.projects.len(), self.units.len());
        self.projects.retain(|_, project| !project.watched.has_changed());
        let is_current =
            |unit: &Unit| self.projects.values().any(|project| Rc::ptr_eq(project, &unit.project));
        self.units.retain(|_, unit| is_current(unit) && !unit.watched.has_changed());
        counts != (self.projects.len(), self.units.len())
    }

    pub fn view(&mut self, uri: &Uri) -> Option<View> {
        let key = self.key(uri)?;
        let Document { path, includer, .. } = &self.documents[&key];
        let mains = [includer.clone(), Some(path.clone())];
        mains.into_iter().flatten().find_map(|main| {
            let unit = self.unit(&main)?;
            self.units.insert(identity(&main), unit.clone());
            unit.view(&key)
        })
    }

    /// The URI and the text of a file, as the editor has it or else as it is saved.
    pub fn file(&self, path: &Path) -> Option<(Uri, SourceFile)> {
        match self.documents.get(&identity(path)) {
            Some(document) => Some((document.uri.clone(), document.text.clone())),
            None => Some((files::uri_of(path), SourceFile::new("", files::read(path).ok()??))),
        }
    }

    /// The units of the open documents, and then those of their projects' other sources, if their text is wanted.
    pub fn search(&mut self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = Rc<Unit>> {
        let open = Vec::from_iter(
            self.documents.values().map(|it| it.includer.as_ref().unwrap_or(&it.path).clone()),
        );
        let mut projects = Vec::from_iter(open.iter().map(|path| self.project(path)));
        let roots = self.roots.clone();
        projects.extend(roots.iter().map(|root| self.project_in(root)));
        let (mut seen_roots, mut seen) = (HashSet::new(), HashSet::new());
        projects.retain(|project| seen_roots.insert(project.root.clone()));
        let saved = projects.into_iter().flat_map(|project| project.sources());
        let paths = open.into_iter().chain(saved).filter(move |path| seen.insert(identity(path)));
        let unit = move |path: PathBuf| is_wanted(&self.file(&path)?.1.text).then(|| self.unit(&path))?;
        paths.filter_map(unit).take(MAX_SEARCHED)
    }

    /// A file that includes this one, unless this is a program that stands on its own.
    fn find_includer(&mut self, path: &Path, key: &Path) -> Option<PathBuf> {
        let alone = self.unit(path)?;
        self.units.insert(key.into(), alone.clone());
        let has_errors = alone.analysis.diagnostics.iter().any(|it| it.severity == Severity::Error);
        if !path.is_absolute() || is_source(path) && !has_errors {
            return None;
        }
        let (name, main) = (path.file_name()?.to_string_lossy(), FileId::new(0));
        let includer = |unit: Rc<Unit>| {
            let uri = unit.location(Span { file: main, start: 0, end: 0 })?.uri;
            (unit.view(key)?.file != main).then(|| files::path_of(&uri))
        };
        let direct = self.search(|text| text.contains(&*name)).find_map(includer);
        // A header may be included only by other headers.
        let is_needed = has_errors && !is_source(path);
        direct
            .or_else(|| is_needed.then(|| self.search(|text| text.contains("include")).find_map(includer))?)
    }

    fn project(&mut self, file: &Path) -> Rc<Project> {
        let folder =
            file.parent().filter(|_| file.is_absolute()).or(self.roots.first().map(PathBuf::as_path));
        self.project_in(&folder.map_or_else(|| std::env::current_dir().unwrap_or_default(), PathBuf::from))
    }

    fn project_in(&mut self, folder: &Path) -> Rc<Project> {
        let root = self.roots.iter().find(|root| folder.starts_with(root)).map(PathBuf::as_path);
        let load = || Rc::new(Project::load(folder, root, &self.options));
        self.projects.entry(folder.into()).or_insert_with(load).clone()
    }

    /// The unit of a main file, which is checked unless it is known.
    fn unit(&mut self, main: &Path) -> Option<Rc<Unit>> {
        let key = identity(main);
        if let Some(known) = self.units.get(&key) {
            return Some(known.clone());
        }
        let (project, name) = (self.project(main), main.to_string_lossy());
        let (mut found, mut wanted, mut watched) = (HashMap::new(), HashSet::new(), Watched::default());
        let documents = &self.documents;
        let mut read = |name: &str, path: &Path| {
            let key = identity(path);
            wanted.insert(key.clone());
            let (uri, text) = match documents.get(&key) {
                Some(document) => (document.uri.clone(), Some(document.text.text.to_string())),
                None => {
                    watched.add(path);
                    (files::uri_of(path), files::read(path)?)
                }
            };
            found.extend(text.is_some().then(|| (name.to_owned(), (key, uri))));
            Ok(text)
        };
        let text = read(&name, main).ok()??;
        // A host program would find a relative name from its working folder, which is most likely the root.
        let root = &project.root;
        let mut includes = |name: &str| read(name, &root.join(oclair_clc::files::locate(name)?));
        let analysis = Analysis::new(&name, &text, &project.options, &project.target, &mut includes);
        Some(Rc::new(Unit { analysis, project, files: found, wanted, watched }))
    }
}
