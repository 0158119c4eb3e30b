const vscode = require('vscode');

exports.activate = context => {
    const createDebugAdapterDescriptor = session => {
        const command = vscode.workspace.getConfiguration('oclair').get('path');
        return new vscode.DebugAdapterExecutable(command, ['dap'], { cwd: session.workspaceFolder?.uri.fsPath });
    };
    context.subscriptions.push(
        vscode.debug.registerDebugAdapterDescriptorFactory('oclair', { createDebugAdapterDescriptor }));
};
