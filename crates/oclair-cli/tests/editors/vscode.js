// Activates the unpacked extension, with its own copy of the language client, in the project that `cli/editors.rs` writes.
// VS Code needs a display, so its API is played here: what is not given below does nothing.
const assert = require('assert').strict;
const fs = require('fs');
const Module = require('module');
const path = require('path');
const { pathToFileURL } = require('url');

const manifest = require(path.resolve('extension/package.json'));
const open = (given = {}) => new Proxy(given, { get: (it, name) => name in it || name === 'then' ? it[name] : (it[name] = nothing()) });
const nothing = () => open(function () { return open(); });
const uri = text => ({ scheme: 'file', toString: () => text });

const text = fs.readFileSync('k.cl', 'utf8').replace('p.tag', 'p.absent');
const document = { uri: uri(pathToFileURL('k.cl').href), languageId: 'opencl', version: 1, getText: () => text };
let show;
const shown = new Promise(resolve => show = resolve);

const vscode = open({
    __esModule: true,
    version: manifest.engines.vscode.slice(1),
    env: { appName: 'test', language: 'en' },
    Uri: { parse: uri },
    EventEmitter: class { event() { return open(); } fire() {} dispose() {} },
    Range: class { constructor(...ends) { this.ends = ends; } },
    Diagnostic: class { constructor(range, message) { Object.assign(this, { range, message }); } },
    CancellationTokenSource: class { token = { isCancellationRequested: false }; cancel() {} },
    window: open({ tabGroups: open({ all: [] }), visibleTextEditors: [], activeTextEditor: undefined }),
    workspace: open({
        textDocuments: [document],
        notebookDocuments: [],
        workspaceFolders: undefined,
        rootPath: undefined,
        getConfiguration: section => ({ get: (name, or) => manifest.contributes.configuration.properties[`${section}.${name}`]?.default ?? or }),
    }),
    languages: open({
        match: (selector, { languageId }) => Number([selector].flat().some(it => it.language === languageId)),
        createDiagnosticCollection: () => open({ set: (_, diagnostics) => show(diagnostics) }),
    }),
});
const load = Module._load;
Module._load = (name, ...rest) => name === 'vscode' ? vscode : load(name, ...rest);

async function test() {
    for (const file of [manifest.contributes.languages[0].configuration, manifest.contributes.grammars[0].path]) {
        require(path.resolve('extension', file));
    }
    const extension = require(path.resolve('extension', manifest.main));
    await extension.activate({ subscriptions: [] });
    const [diagnostic] = await shown;
    assert.match(diagnostic.message, /no member `absent`/);
    assert.deepEqual(diagnostic.range.ends, [3, 22, 3, 30]);
    await extension.deactivate();
}

setTimeout(() => assert.fail('no diagnostics came'), 120000);
test().then(() => process.exit(0));
