// Drives `oclair dap` with the client that VS Code's own adapters are tested with.
// Usage: node client.js OCLAIR SCENARIO, in the folder of this file.
const assert = require('assert').strict;
const path = require('path');
const { DebugClient } = require('@vscode/debugadapter-testsupport');

const [oclair, scenario] = process.argv.slice(2);
const client = new DebugClient(oclair, 'dap', 'oclair');
client.defaultTimeout = 60000;
let output = '';
client.on('output', event => output += event.body.output);

async function start(configuration, file, breakpoints = [], numbering = {}) {
    await client.start();
    await Promise.all([client.waitForEvent('initialized'), client.initializeRequest({ adapterID: 'oclair', ...numbering })]);
    await client.launchRequest(configuration);
    return client.setBreakpointsRequest({ source: { path: path.resolve(file) }, breakpoints });
}

// Sends a request, and gives the stop that follows with its innermost frame.
async function until(reason, request) {
    const [stop] = await Promise.all([client.waitForEvent('stopped'), request()]);
    assert.equal(stop.body.reason, reason);
    const { threadId } = stop.body;
    const frames = (await client.stackTraceRequest({ threadId })).body.stackFrames;
    return { threadId, frames, ...frames[0] };
}

async function variables(variablesReference) {
    const all = (await client.variablesRequest({ variablesReference })).body.variables;
    return Object.fromEntries(all.map(it => [it.name, it]));
}

const scope = async frame => (await client.scopesRequest({ frameId: frame.id })).body.scopes[0].variablesReference;
const evaluate = async (frame, expression) => (await client.evaluateRequest({ frameId: frame.id, expression })).body.result;

async function finish(stop, status) {
    const [exit] = await Promise.all([client.waitForEvent('exited'), client.continueRequest(stop)]);
    assert.equal(exit.body.exitCode, status);
}

const scenarios = {
    async sim() {
        await start({ program: 'tour.sim' }, 'tour.cl', [{ line: 17, condition: 'i == 5' }]);
        let stop = await until('breakpoint', () => client.configurationDoneRequest());
        assert.deepEqual([stop.source.path, stop.line], [path.resolve('tour.cl'), 17]);
        const threads = (await client.threadsRequest()).body.threads;
        assert.deepEqual(threads.map(it => it.name), [4, 5, 6, 7].map(x => `work-item (${x},0,0)`));
        const locals = await variables(await scope(stop));
        assert.deepEqual([locals.i.value, locals.later.value], ['5', '<uninitialised>']);
        assert.equal((await variables(locals.p.variablesReference)).at.value, '(5, 0.5)');
        assert.equal((await variables(locals.mine.variablesReference))['[2]'].value, '17');
        await client.setVariableRequest({ variablesReference: await scope(stop), name: 'bias', value: '1000' });

        stop = await until('step', () => client.stepInRequest(stop));
        assert.deepEqual(stop.frames.map(it => [it.name, it.line]), [['scale', 6], ['tour', 17]]);
        stop = await until('step', () => client.nextRequest(stop));
        assert.equal(await evaluate(stop, 'scaled + p.id'), '35');
        await assert.rejects(evaluate(stop, 'nothing'), /undeclared/);
        stop = await until('step', () => client.stepOutRequest(stop));
        assert.equal(stop.line, 18);
        stop = await until('step', () => client.nextRequest({ threadId: threads[3].id }));
        assert.equal(await evaluate(stop, '-exec print i'), 'i = 7');
        await finish(stop, 0);
        assert.match(output, /out\[4\] = 344\n  out\[5\] = 1244\n/);
    },

    // Line 10 has no statement, so its breakpoint moves to the kernel's first.
    async ends() {
        const numbering = { linesStartAt1: false, columnsStartAt1: false };
        const set = await start({ program: 'tour.sim' }, 'tour.cl', [{ line: 10 }], numbering);
        assert.equal(set.body.breakpoints[0].line, 10);
        const moved = client.waitForEvent('breakpoint');
        let stop = await until('breakpoint', () => client.configurationDoneRequest());
        assert.equal((await moved).body.breakpoint.line, 11);
        assert.deepEqual([stop.line, stop.column, await evaluate(stop, 'get_global_id(0)')], [11, 8, '0']);
        await client.setBreakpointsRequest({ source: stop.source, breakpoints: [{ line: 24, condition: 'i == 7' }] });
        stop = await until('breakpoint', () => client.continueRequest(stop));
        assert.deepEqual([stop.line, stop.column, await evaluate(stop, 'out[i]')], [24, 0, '344']);
        await finish(stop, 0);
    },

    async finding() {
        await start({ program: 'overrun.sim', stopOnEntry: true }, 'faults.cl');
        let stop = await until('entry', () => client.configurationDoneRequest());
        stop = await until('exception', () => client.continueRequest(stop));
        assert.deepEqual([stop.line, await evaluate(stop, 'i')], [3, '2']);
        assert.match(output, /error\[out-of-bounds\]/);
        await finish(stop, 1);
    },

    async pause() {
        await start({ program: 'endless.sim' }, 'faults.cl', [{ line: 26, condition: 'i == 700' }]);
        let stop = await until('breakpoint', () => client.configurationDoneRequest());
        await client.continueRequest(stop);
        stop = await until('pause', () => client.pauseRequest(stop));
        assert.equal(await evaluate(stop, 'i'), '700');
    },

    // The kernel is a string in the program, and the breakpoint is set in that file.
    async program() {
        await start({ program: '/usr/bin/python3', args: ['twice.py'] }, 'twice.py', [{ line: 9, condition: 'i == 3' }]);
        let stop = await until('breakpoint', () => client.configurationDoneRequest());
        assert.deepEqual([stop.source.path, stop.line], [path.resolve('twice.py'), 9]);
        assert.equal(await evaluate(stop, 'data[i]'), '3');
        stop = await until('breakpoint', () => client.continueRequest(stop));
        assert.equal(await evaluate(stop, 'data[i]'), '6');
        await finish(stop, 0);
        assert.match(output, /\[0, 4, 8, 12\]/);
    },
};

scenarios[scenario]().then(() => client.stop(), error => {
    console.error(error, output);
    process.exit(1);
});
