const vscode = require('vscode');
const { LanguageClient } = require('vscode-languageclient/node');

const command = () => vscode.workspace.getConfiguration('oclair').get('path');
let client;

exports.activate = async context => {
    const createDebugAdapterDescriptor = session =>
        new vscode.DebugAdapterExecutable(command(), ['dap'], { cwd: session.workspaceFolder?.uri.fsPath });
    context.subscriptions.push(
        vscode.debug.registerDebugAdapterDescriptorFactory('oclair', { createDebugAdapterDescriptor }));

    const documentSelector = ['file', 'untitled'].map(scheme => ({ scheme, language: 'opencl' }));
    client = new LanguageClient('oclair', { command: command(), args: ['lsp'] }, { documentSelector });
    await client.start();
};

exports.deactivate = () => client?.stop();
