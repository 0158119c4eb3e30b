-- Starts `oclair lsp` for OpenCL C, and lets nvim-dap start `oclair dap`.
-- Copy this file to the `plugin` folder of your configuration.
vim.api.nvim_create_autocmd({ 'BufRead', 'BufNewFile' }, { pattern = { '*.cl', '*.clh' }, command = 'set filetype=opencl' })

local client
vim.api.nvim_create_autocmd('FileType', {
  pattern = 'opencl',
  callback = function(event)
    local start = vim.lsp.start or vim.lsp.start_client -- The second is for Neovim 0.7.
    client = client or start({
      name = 'oclair',
      cmd = { 'oclair', 'lsp' },
      root_dir = vim.fn.getcwd(),
      on_exit = function() client = nil end,
    })
    if client then vim.lsp.buf_attach_client(event.buf, client) end
  end,
})

local has_dap, dap = pcall(require, 'dap')
if not has_dap then return end

dap.adapters.oclair = { type = 'executable', command = 'oclair', args = { 'dap' } }

dap.configurations.opencl = {
  {
    type = 'oclair',
    request = 'launch',
    name = 'Debug the .sim file beside this kernel',
    program = '${fileDirname}/${fileBasenameNoExtension}.sim',
  },
  {
    type = 'oclair',
    request = 'launch',
    name = 'Debug the kernels of a program',
    program = function() return vim.fn.input('Program: ', '', 'file') end,
  },
}
