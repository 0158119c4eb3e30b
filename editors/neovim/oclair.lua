-- Lets nvim-dap start `oclair dap`. Copy this file to the `plugin` folder of your configuration.
local dap = require('dap')

vim.filetype.add({ extension = { cl = 'opencl' } })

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
