-- Drives `oclair lsp` with Neovim's own client, in the project that `cli/editors.rs` writes.
local PATIENCE = 120000

local function same(found, expected)
  assert(vim.deep_equal(found, expected), vim.inspect(found) .. ' is not ' .. vim.inspect(expected))
end

-- The text under each diagnostic, which Neovim has found from the server's UTF-16 columns.
local function marked()
  return vim.tbl_map(function(it)
    return vim.fn.getline(it.lnum + 1):sub(it.col + 1, it.end_col) .. ': ' .. (it.code or it.message)
  end, vim.diagnostic.get(0))
end

local function shows(expected)
  vim.wait(PATIENCE, function() return vim.deep_equal(marked(), expected) end, 20)
  same(marked(), expected)
end

-- Asks about the place where a pattern is first found.
local function ask(method, pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern, 'c') > 0, pattern)
  local parameters = vim.lsp.util.make_position_params(0, 'utf-16')
  parameters.context = { includeDeclaration = true, triggerKind = 1 }
  local _, response = next(vim.lsp.buf_request_sync(0, 'textDocument/' .. method, parameters, PATIENCE))
  return assert(response.result, vim.inspect(response))
end

local function field(name, list)
  return vim.tbl_map(function(it) return it[name] end, list)
end

local function test()
  vim.cmd('edit k.cl')
  same({ vim.bo.filetype, vim.bo.fileformat }, { 'opencl', 'dos' })
  vim.fn.append(3, '    /* \240\159\152\128 */ p.at = nothing;')
  shows({ 'nothing: use of undeclared identifier `nothing`' })

  vim.fn.setline(4, '    p.at = fmax(p.at, p.);')
  same(field('label', ask('completion', 'p\\.\\zs)').items), { 'tag', 'at' })
  same(ask('signatureHelp', 'p\\.\\zs)').activeParameter, 1)
  assert(ask('hover', 'Point').contents.value:find('float2 at; // offset 8, size 8', 1, true))
  same(vim.uri_to_fname(ask('definition', 'tag').uri), vim.fn.getcwd() .. '/include/point.h')
  same(field('name', ask('documentSymbol', 'kernel')), { 'k' })
  local columns = field('col', vim.lsp.util.locations_to_items(ask('references', 'out'), 'utf-16'))
  same(columns, { vim.fn.getline(2):find('out'), (vim.fn.getline(5):find('out')) })

  vim.cmd('4delete')
  shows({})
  local said = vim.fn.system({ 'oclair', 'sim', 'k.sim', '--report=findings.jsonl', '--build-options=-I include -D N=9' })
  assert(vim.v.shell_error == 1, said)
  shows({ 'out[N]: out-of-bounds' })
  vim.fn.append(0, '// The finding moves with its line.')
  same(ask('hover', 'out').range.start.line, 2)
  shows({ 'out[N]: out-of-bounds' })
  vim.cmd('%substitute/out\\[N/out[0/')
  shows({})
end

local passed, problem = xpcall(test, debug.traceback)
io.stderr:write(passed and 'all passed' or problem, '\n')
vim.cmd(passed and 'qall!' or 'cquit')
